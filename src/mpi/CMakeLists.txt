# A failed search is repeated each time that CMake configures, as it does for every `pip install`.
# A successful one is cached, and must be forgotten if MPI has since been removed.
if(MPI_C_HEADER_DIR AND NOT EXISTS "${MPI_C_HEADER_DIR}/mpi.h")
  get_cmake_property(cached CACHE_VARIABLES)
  list(FILTER cached INCLUDE REGEX "^MPI_")
  foreach(variable IN LISTS cached)
    unset(${variable} CACHE)
  endforeach()
endif()
find_package(MPI QUIET COMPONENTS C)
if(NOT MPI_C_FOUND)
  message(STATUS "MPI was not found (libopenmpi-dev), so `jouleflow map` will use only threads.")
  return()
endif()

add_library(jouleflow_mpi MODULE plugin.c)
target_include_directories(jouleflow_mpi PRIVATE ..)
target_link_libraries(jouleflow_mpi PRIVATE MPI::MPI_C)
set_target_properties(jouleflow_mpi PROPERTIES
  LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}"
  INSTALL_RPATH_USE_LINK_PATH ON)
install(TARGETS jouleflow_mpi LIBRARY DESTINATION "${CMAKE_INSTALL_LIBDIR}")
