# Stops if Cargo would build for this machine while CMake builds for another.
if(BANDOLIER_RUST_TARGET)
    return()
endif()

set(other "")
if(CMAKE_CROSSCOMPILING AND NOT "${CMAKE_SYSTEM_NAME} ${CMAKE_SYSTEM_PROCESSOR}" STREQUAL
                                "${CMAKE_HOST_SYSTEM_NAME} ${CMAKE_HOST_SYSTEM_PROCESSOR}")
    set(other "${CMAKE_SYSTEM_NAME} ${CMAKE_SYSTEM_PROCESSOR}")
elseif(APPLE AND CMAKE_OSX_ARCHITECTURES AND NOT CMAKE_OSX_ARCHITECTURES STREQUAL CMAKE_HOST_SYSTEM_PROCESSOR)
    set(other "${CMAKE_OSX_ARCHITECTURES}")
elseif(CMAKE_SIZEOF_VOID_P EQUAL 4)
    # Flags such as -m32 do not count as cross-compiling.
    execute_process(COMMAND "${BANDOLIER_CARGO}" --version --verbose OUTPUT_VARIABLE about)
    if(about MATCHES "host: [a-z_]*64")
        set(other "32 bits")
    endif()
endif()
if(other)
    message(FATAL_ERROR "CMake is building for ${other}, and Cargo would build bandolier for this machine. "
                        "Set BANDOLIER_RUST_TARGET to one of `rustc --print target-list`.")
endif()
