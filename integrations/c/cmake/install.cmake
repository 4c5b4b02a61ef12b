# What `cmake --install` gives. The installed tree can be moved.
include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

install(DIRECTORY include/ TYPE INCLUDE)
install(FILES ../../LICENSE-APACHE ../../LICENSE-MIT TYPE DOC)
install(FILES "${archive_dir}/${static}" TYPE LIB)
# Cargo makes no shared library where the C runtime is linked statically.
if(WIN32)
    install(PROGRAMS "${out}/${shared}" TYPE BIN OPTIONAL)
    install(FILES "${out}/${import}" TYPE LIB OPTIONAL)
else()
    install(PROGRAMS "${out}/${versioned}" TYPE LIB OPTIONAL)
    if(NOT versioned STREQUAL shared)
        set(link "${CMAKE_CURRENT_BINARY_DIR}/${shared}")
        install(CODE "file(REMOVE \"${link}\")
                      if(EXISTS \"${out}/${versioned}\")
                          file(CREATE_LINK \"${versioned}\" \"${link}\" SYMBOLIC)
                      endif()")
        install(FILES "${link}" TYPE LIB OPTIONAL)
    endif()
endif()

set(package_dir "${CMAKE_INSTALL_LIBDIR}/cmake/bandolier")
configure_package_config_file(cmake/bandolierConfig.cmake.in bandolierConfig.cmake
    INSTALL_DESTINATION "${package_dir}"
    PATH_VARS CMAKE_INSTALL_INCLUDEDIR CMAKE_INSTALL_LIBDIR CMAKE_INSTALL_BINDIR
    NO_SET_AND_CHECK_MACRO)
write_basic_package_version_file(bandolierConfigVersion.cmake COMPATIBILITY AnyNewerVersion)
install(FILES cmake/targets.cmake
              "${CMAKE_CURRENT_BINARY_DIR}/bandolierConfig.cmake"
              "${CMAKE_CURRENT_BINARY_DIR}/bandolierConfigVersion.cmake"
        DESTINATION "${package_dir}")

file(RELATIVE_PATH to_headers "${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig" "${CMAKE_INSTALL_FULL_INCLUDEDIR}")
bandolier_system_libraries(private_libraries)
list(TRANSFORM private_libraries PREPEND -l)
list(APPEND private_libraries ${CMAKE_THREAD_LIBS_INIT})
list(JOIN private_libraries " " private_libraries)
bandolier_hiding_flag(hide "\${libdir}/${static}")
# pkg-config escapes the spaces neither in a bare path, nor in one that another -Wl follows.
set(link_static "-L\${libdir} -l:${static} ${hide}")
if(WIN32)
    set(link_shared "-L\${libdir} -lbandolier_c")
    if(NOT MINGW)
        set(link_static "")
    endif()
elseif(APPLE)
    set(link_shared "-Wl,-rpath,\${libdir} -L\${libdir} -lbandolier_c")
    set(link_static "${hide}")
else()
    set(link_shared "-Wl,-rpath,\${libdir} -L\${libdir} -Wl,--push-state,--as-needed,-lbandolier_c,--pop-state")
endif()
foreach(name bandolier bandolier-shared)
    configure_file(cmake/${name}.pc.in ${name}.pc @ONLY)
    install(FILES "${CMAKE_CURRENT_BINARY_DIR}/${name}.pc" DESTINATION "${CMAKE_INSTALL_LIBDIR}/pkgconfig")
endforeach()
