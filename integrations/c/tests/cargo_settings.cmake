# A script that checks what Cargo would be told on platforms that are not at hand.
cmake_minimum_required(VERSION 3.21)
include("${CMAKE_CURRENT_LIST_DIR}/../cmake/cargo_settings.cmake")

# Further arguments are the platform's variables, as NAME=VALUE.
function(expect expected)
    set(APPLE OFF)
    set(WIN32 OFF)
    foreach(setting ${ARGN})
        string(REGEX MATCH "^([^=]*)=(.*)" whole "${setting}")
        set(${CMAKE_MATCH_1} "${CMAKE_MATCH_2}")
    endforeach()
    bandolier_cargo_settings(environment flags name)
    string(JOIN " " got ${environment} ${flags})
    if(NOT got STREQUAL expected)
        message(SEND_ERROR "${ARGN} gave '${got}', not '${expected}'")
    endif()
endfunction()

set(msvc WIN32=ON MSVC=ON)
set(static -Ctarget-feature=+crt-static)
expect("" ${msvc})
expect("" ${msvc} "CMAKE_MSVC_RUNTIME_LIBRARY=MultiThreaded$<$<CONFIG:Debug>:Debug>DLL")
expect(${static} ${msvc} "CMAKE_MSVC_RUNTIME_LIBRARY=MultiThreaded$<$<CONFIG:Debug>:Debug>")
expect(${static} ${msvc} CMAKE_BUILD_TYPE=Release "CMAKE_CXX_FLAGS_RELEASE=/O2 /MT")
expect("" WIN32=ON CMAKE_MSVC_RUNTIME_LIBRARY=MultiThreaded)

set(named -Clink-arg=-Wl,-install_name,@rpath/name)
expect(${named} APPLE=ON CMAKE_SYSTEM_NAME=Darwin)
expect("MACOSX_DEPLOYMENT_TARGET=12.0 SDKROOT=/sdk ${named}"
       APPLE=ON CMAKE_SYSTEM_NAME=Darwin CMAKE_OSX_DEPLOYMENT_TARGET=12.0 CMAKE_OSX_SYSROOT=/sdk)
expect("IPHONEOS_DEPLOYMENT_TARGET=15 ${named}"
       APPLE=ON CMAKE_SYSTEM_NAME=iOS CMAKE_OSX_DEPLOYMENT_TARGET=15 CMAKE_OSX_SYSROOT=iphoneos)
