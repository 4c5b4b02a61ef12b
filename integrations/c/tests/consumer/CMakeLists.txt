# A game's project, in LANGUAGE alone. It gets bandolier from SOURCES, from REPOSITORY at TAG, or else installed.
cmake_minimum_required(VERSION 3.21)
project(game LANGUAGES ${LANGUAGE})

if(SOURCES)
    add_subdirectory("${SOURCES}" bandolier)
elseif(REPOSITORY)
    include(FetchContent)
    FetchContent_Declare(bandolier GIT_REPOSITORY "${REPOSITORY}" GIT_TAG "${TAG}" SOURCE_SUBDIR integrations/c)
    FetchContent_MakeAvailable(bandolier)
else()
    find_package(bandolier 0.3 REQUIRED)
endif()

# The package is to raise it.
set(CMAKE_CXX_STANDARD 11)
set(source_in_C minimal.c)
set(source_in_CXX bullets.cpp)
foreach(library bandolier shared)
    add_executable(with_${library} "../../examples/${source_in_${LANGUAGE}}")
    target_link_libraries(with_${library} PRIVATE bandolier::${library})
endforeach()

add_library(plugin MODULE plugin.c)
set_source_files_properties(plugin.c PROPERTIES LANGUAGE ${LANGUAGE})
target_link_libraries(plugin PRIVATE bandolier::bandolier)
