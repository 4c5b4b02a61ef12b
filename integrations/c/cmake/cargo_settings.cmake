# The settings of the game's build that Cargo's must agree with.

# Sets `environment` to a list of NAME=VALUE for Cargo, and `flags` to a list for rustc. `versioned` is the
# name under which the shared library is loaded.
function(bandolier_cargo_settings environment flags versioned)
    set(variables "")
    set(for_rustc "")
    if(APPLE)
        set(for_rustc "-Clink-arg=-Wl,-install_name,@rpath/${versioned}")
        set(prefix_Darwin MACOSX)
        set(prefix_iOS IPHONEOS)
        set(prefix_tvOS TVOS)
        set(prefix_visionOS XROS)
        set(prefix_watchOS WATCHOS)
        if(CMAKE_OSX_DEPLOYMENT_TARGET)
            list(APPEND variables "${prefix_${CMAKE_SYSTEM_NAME}}_DEPLOYMENT_TARGET=${CMAKE_OSX_DEPLOYMENT_TARGET}")
        endif()
        if(IS_ABSOLUTE "${CMAKE_OSX_SYSROOT}")
            list(APPEND variables "SDKROOT=${CMAKE_OSX_SYSROOT}")
        endif()
    elseif(MSVC OR CMAKE_C_SIMULATE_ID STREQUAL "MSVC")
        # The value may be a generator expression, but only the names of the shared runtimes have DLL in them.
        string(TOUPPER "${CMAKE_BUILD_TYPE}" type)
        if((CMAKE_MSVC_RUNTIME_LIBRARY AND NOT CMAKE_MSVC_RUNTIME_LIBRARY MATCHES "DLL") OR
           " ${CMAKE_C_FLAGS} ${CMAKE_C_FLAGS_${type}} ${CMAKE_CXX_FLAGS} ${CMAKE_CXX_FLAGS_${type}} " MATCHES " [-/]MTd? ")
            set(for_rustc "-Ctarget-feature=+crt-static")
        endif()
    elseif(NOT WIN32)
        set(for_rustc "-Clink-arg=-Wl,-soname,${versioned}")
    endif()
    set(${environment} "${variables}" PARENT_SCOPE)
    set(${flags} "${for_rustc}" PARENT_SCOPE)
endfunction()
