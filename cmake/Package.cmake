# Installs the library, its headers, and the files by which CMake and pkg-config find them. Every
# path in those is relative, so the prefix can be moved.
include(CMakePackageConfigHelpers)

install(TARGETS jouleflow EXPORT jouleflow INCLUDES DESTINATION "${CMAKE_INSTALL_INCLUDEDIR}")
install(DIRECTORY include/jouleflow TYPE INCLUDE)

set(package_folder "${CMAKE_INSTALL_LIBDIR}/cmake/jouleflow")
install(EXPORT jouleflow NAMESPACE jouleflow:: FILE jouleflow-config.cmake
  DESTINATION "${package_folder}")
write_basic_package_version_file(jouleflow-config-version.cmake COMPATIBILITY SameMajorVersion)
install(FILES "${PROJECT_BINARY_DIR}/jouleflow-config-version.cmake" DESTINATION "${package_folder}")

file(RELATIVE_PATH includes_from_libraries
  "${CMAKE_INSTALL_FULL_LIBDIR}" "${CMAKE_INSTALL_FULL_INCLUDEDIR}")
configure_file(cmake/jouleflow.pc.in jouleflow.pc @ONLY)
install(FILES "${PROJECT_BINARY_DIR}/jouleflow.pc" DESTINATION "${CMAKE_INSTALL_LIBDIR}/pkgconfig")

if(SKBUILD)
  # For `python -m jouleflow.build_mpi`.
  install(FILES src/mpi/plugin.c src/mpi/plugin.h DESTINATION src/mpi)
  if(JF_BUNDLED_LICENSES)
    install(DIRECTORY "${JF_BUNDLED_LICENSES}/" DESTINATION "${SKBUILD_METADATA_DIR}/licenses/bundled")
  endif()
endif()
