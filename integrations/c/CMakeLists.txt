# Gives bandolier::bandolier (static) and bandolier::shared, through add_subdirectory(), FetchContent,
# or `cmake --install` and then find_package(bandolier).
cmake_minimum_required(VERSION 3.21)
file(STRINGS "${CMAKE_CURRENT_SOURCE_DIR}/../../Cargo.toml" version REGEX "^version = ")
string(REGEX MATCH "[0-9]+\\.[0-9]+\\.[0-9]+" version "${version}")
project(bandolier VERSION "${version}" LANGUAGES C)

set(BANDOLIER_CARGO_PROFILE release CACHE STRING "Cargo profile of the library: release or dev")
set(BANDOLIER_CARGO_TARGET_DIR "${CMAKE_CURRENT_BINARY_DIR}/cargo" CACHE PATH "Where Cargo builds")
set(BANDOLIER_RUST_TARGET "" CACHE STRING "Rust target triple, when cross-compiling")
option(BANDOLIER_EXAMPLES "Build the examples and the benchmark" ${PROJECT_IS_TOP_LEVEL})
option(BANDOLIER_INSTALL "Install the headers, libraries and package files" ${PROJECT_IS_TOP_LEVEL})

find_program(BANDOLIER_CARGO cargo HINTS "$ENV{HOME}/.cargo/bin" REQUIRED)
find_package(Threads REQUIRED)
include(cmake/cargo_settings.cmake)
include(cmake/check_target.cmake)
include(cmake/targets.cmake)

set(cargo_flags --profile "${BANDOLIER_CARGO_PROFILE}" --target-dir "${BANDOLIER_CARGO_TARGET_DIR}")
set(out "${BANDOLIER_CARGO_TARGET_DIR}")
if(BANDOLIER_RUST_TARGET)
    list(APPEND cargo_flags --target "${BANDOLIER_RUST_TARGET}")
    string(APPEND out "/${BANDOLIER_RUST_TARGET}")
endif()
if(BANDOLIER_CARGO_PROFILE STREQUAL "dev")
    string(APPEND out "/debug")
else()
    string(APPEND out "/${BANDOLIER_CARGO_PROFILE}")
endif()

bandolier_file_names(static shared versioned import)
bandolier_cargo_settings(environment rustc_flags "${versioned}")
set(built "${static}" "${shared}" "${versioned}" ${import})
list(REMOVE_DUPLICATES built)
list(TRANSFORM built PREPEND "${out}/")

# Where the tools for that exist, the archive is sealed, so that it shares no symbol with another Rust library.
set(archive_dir "${out}")
set(seal "")
if(CMAKE_HOST_UNIX AND CMAKE_EXECUTABLE_FORMAT STREQUAL "ELF" AND CMAKE_LINKER AND CMAKE_OBJCOPY)
    set(archive_dir "${out}/sealed")
    set(seal COMMAND "${CMAKE_COMMAND}" -E env "LD=${CMAKE_LINKER}" "OBJCOPY=${CMAKE_OBJCOPY}" "AR=${CMAKE_AR}"
                     sh ./seal "${out}/${static}" "${archive_dir}/${static}")
    list(APPEND built "${archive_dir}/${static}")
endif()

# Runs in every build; Cargo decides whether there is anything to do.
add_custom_target(bandolier_cargo
    COMMAND "${CMAKE_COMMAND}" -E env ${environment}
            "${BANDOLIER_CARGO}" rustc --package bandolier-c --lib ${cargo_flags} -- ${rustc_flags}
    COMMAND "${CMAKE_COMMAND}" "-DSHARED=${out}/${shared}" "-DVERSIONED=${out}/${versioned}"
            -P cmake/name_shared.cmake
    ${seal}
    WORKING_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}"
    BYPRODUCTS ${built}
    USES_TERMINAL VERBATIM)

bandolier_import("${CMAKE_CURRENT_SOURCE_DIR}/include" "${archive_dir}" "${out}" "${out}" GLOBAL)
add_dependencies(bandolier::bandolier bandolier_cargo)
add_dependencies(bandolier::shared bandolier_cargo)

if(BANDOLIER_INSTALL)
    add_custom_target(bandolier_libraries ALL)
    add_dependencies(bandolier_libraries bandolier_cargo)
    include(cmake/install.cmake)
endif()

if(BANDOLIER_EXAMPLES)
    enable_language(CXX)
    add_executable(bullets examples/bullets.cpp)
    target_link_libraries(bullets PRIVATE bandolier::bandolier)
    add_executable(cost benches/cost.cpp)
    target_link_libraries(cost PRIVATE bandolier::bandolier)
    add_executable(minimal examples/minimal.c)
    target_link_libraries(minimal PRIVATE bandolier::bandolier)
endif()
