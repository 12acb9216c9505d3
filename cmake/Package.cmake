# What `cmake --install` puts in place, and the Debian package that `cpack` makes of it.

include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

# Libraries outside the system's folders, such as those of a conda environment, stay in reach.
set_target_properties(rankex rankex_library PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
install(TARGETS rankex)
install(TARGETS rankex_library EXPORT rankex FILE_SET HEADERS
        INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(FILES LICENSE DESTINATION ${CMAKE_INSTALL_DATAROOTDIR}/doc/rankex RENAME copyright)
install(FILES NOTICE DESTINATION ${CMAKE_INSTALL_DATAROOTDIR}/doc/rankex)

set(config_folder ${CMAKE_INSTALL_LIBDIR}/cmake/rankex)
install(EXPORT rankex NAMESPACE rankex:: FILE rankexConfig.cmake DESTINATION ${config_folder})
write_basic_package_version_file(rankexConfigVersion.cmake COMPATIBILITY SameMajorVersion)
install(FILES ${PROJECT_BINARY_DIR}/rankexConfigVersion.cmake DESTINATION ${config_folder})

# Relative to the file itself, so that it holds under any prefix.
file(RELATIVE_PATH to_include ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
file(CONFIGURE OUTPUT rankex.pc @ONLY CONTENT [[
libdir=${pcfiledir}/..
includedir=${libdir}/@to_include@

Name: rankex
Description: @PROJECT_DESCRIPTION@
Version: @PROJECT_VERSION@
Cflags: -I${includedir}
Libs: -L${libdir} -lrankex
]])
install(FILES ${PROJECT_BINARY_DIR}/rankex.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

if(PROJECT_IS_TOP_LEVEL)
  set(CPACK_GENERATOR DEB)
  set(CPACK_STRIP_FILES ON)
  set(CPACK_PACKAGE_CONTACT "The rankex project" CACHE STRING "The package's maintainer")
  set(CPACK_PACKAGE_DESCRIPTION
      "Imports trained models into Vespa's ranking expressions and scores documents with them.")
  set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
  set(CPACK_DEBIAN_PACKAGE_SECTION devel)
  set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
  set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON)
  include(CPack)
endif()
