# The program uses the public API only. It has its own copy of the helper that words errors.
file(GLOB sources CONFIGURE_DEPENDS *.c)
add_executable(jouleflow_cli ${sources} ../base/error.c)
jf_require(jf::microhttpd microhttpd.h microhttpd libmicrohttpd-dev)
target_include_directories(jouleflow_cli PRIVATE ..)
target_link_libraries(jouleflow_cli PRIVATE jouleflow jf::microhttpd Threads::Threads m ${CMAKE_DL_LIBS})
set_target_properties(jouleflow_cli PROPERTIES
  OUTPUT_NAME jouleflow
  RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}"
  INSTALL_RPATH "$ORIGIN/../${CMAKE_INSTALL_LIBDIR}")
install(TARGETS jouleflow_cli)

include(${PROJECT_SOURCE_DIR}/cmake/Manual.cmake)
