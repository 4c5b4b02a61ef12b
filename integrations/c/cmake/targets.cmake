# The imported targets, for a build tree and for an installed package alike.

# Sets the four variables to the names of the files. `versioned` is what programs ask the loader for: its
# number rises when programs must be rebuilt. `import` is empty except on Windows.
function(bandolier_file_names static shared versioned import)
    set(${static} "${CMAKE_STATIC_LIBRARY_PREFIX}bandolier_c${CMAKE_STATIC_LIBRARY_SUFFIX}" PARENT_SCOPE)
    set(${import} "" PARENT_SCOPE)
    if(WIN32)
        set(names bandolier_c.dll bandolier_c.dll)
        set(${import} "${CMAKE_IMPORT_LIBRARY_PREFIX}bandolier_c.dll${CMAKE_STATIC_LIBRARY_SUFFIX}" PARENT_SCOPE)
    elseif(APPLE)
        set(names libbandolier_c.dylib libbandolier_c.2.dylib)
    elseif(ANDROID)
        set(names libbandolier_c.so libbandolier_c.so)
    else()
        set(names libbandolier_c.so libbandolier_c.so.2)
    endif()
    list(GET names 0 name)
    set(${shared} "${name}" PARENT_SCOPE)
    list(GET names 1 name)
    set(${versioned} "${name}" PARENT_SCOPE)
endfunction()

# Sets the variable to the libraries that the static one needs, threads aside.
function(bandolier_system_libraries variable)
    if(WIN32)
        set(${variable} kernel32 ntdll userenv ws2_32 dbghelp PARENT_SCOPE)
    else()
        set(${variable} ${CMAKE_DL_LIBS} m PARENT_SCOPE)
    endif()
endfunction()

# Sets the variable to the linker's flag that keeps the archive's symbols, Rust's standard library among them,
# out of what a plug-in exports. MSVC needs none, since it exports nothing that is not asked for.
function(bandolier_hiding_flag variable archive)
    get_filename_component(name "${archive}" NAME)
    if(APPLE)
        set(${variable} "-Wl,-load_hidden,${archive}" PARENT_SCOPE)
    elseif(MSVC OR EMSCRIPTEN OR CMAKE_C_SIMULATE_ID STREQUAL "MSVC" OR CMAKE_CXX_SIMULATE_ID STREQUAL "MSVC")
        set(${variable} "" PARENT_SCOPE)
    else()
        set(${variable} "-Wl,--exclude-libs,${name}" PARENT_SCOPE)
    endif()
endfunction()

# Further arguments go to add_library.
function(bandolier_import include_dir archive_dir library_dir dll_dir)
    bandolier_file_names(static shared versioned import)
    bandolier_system_libraries(system)
    bandolier_hiding_flag(hide "${archive_dir}/${static}")

    add_library(bandolier::bandolier STATIC IMPORTED ${ARGN})
    set_target_properties(bandolier::bandolier PROPERTIES
        IMPORTED_LOCATION "${archive_dir}/${static}"
        INTERFACE_LINK_LIBRARIES "Threads::Threads;${system}"
        # A program may be exporting the library to its own plug-ins.
        INTERFACE_LINK_OPTIONS "$<$<NOT:$<STREQUAL:$<TARGET_PROPERTY:TYPE>,EXECUTABLE>>:${hide}>")

    add_library(bandolier::shared SHARED IMPORTED ${ARGN})
    if(WIN32)
        set_target_properties(bandolier::shared PROPERTIES
            IMPORTED_LOCATION "${dll_dir}/${shared}"
            IMPORTED_IMPLIB "${library_dir}/${import}")
    else()
        set(soname "${versioned}")
        if(APPLE)
            string(PREPEND soname "@rpath/")
        endif()
        set_target_properties(bandolier::shared PROPERTIES
            IMPORTED_LOCATION "${library_dir}/${versioned}"
            IMPORTED_SONAME "${soname}")
    endif()

    set_target_properties(bandolier::bandolier bandolier::shared PROPERTIES
        INTERFACE_INCLUDE_DIRECTORIES "${include_dir}"
        # A project in C has no C++ compiler to ask this of.
        INTERFACE_COMPILE_FEATURES "$<$<BOOL:$<CXX_COMPILER_ID>>:cxx_std_17>")
endfunction()
