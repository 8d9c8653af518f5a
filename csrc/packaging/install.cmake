# The header, both libraries, a pkg-config file and a CMake package. The folder may be moved.
include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/fasttf)
install(FILES include/fasttf.h TYPE INCLUDE)
install(TARGETS fasttf fasttf_static EXPORT fasttf-targets
        INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(EXPORT fasttf-targets NAMESPACE fasttf:: DESTINATION ${package_folder})

file(RELATIVE_PATH prefix_from_pkgconfig ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig
     ${CMAKE_INSTALL_PREFIX})
file(RELATIVE_PATH includedir_from_prefix ${CMAKE_INSTALL_PREFIX} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(packaging/fasttf.pc.in fasttf.pc @ONLY)
configure_file(packaging/fasttf-config.cmake.in fasttf-config.cmake @ONLY)
write_basic_package_version_file(fasttf-config-version.cmake COMPATIBILITY SameMajorVersion)
install(FILES ${PROJECT_BINARY_DIR}/fasttf.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
install(FILES ${PROJECT_BINARY_DIR}/fasttf-config.cmake
              ${PROJECT_BINARY_DIR}/fasttf-config-version.cmake DESTINATION ${package_folder})
