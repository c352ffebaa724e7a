add_library(jouleflow_injection MODULE injection.c)
target_include_directories(jouleflow_injection PRIVATE ..)
target_link_libraries(jouleflow_injection PRIVATE jouleflow)
set_target_properties(jouleflow_injection PROPERTIES
  LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}"
  INSTALL_RPATH "$ORIGIN")
install(TARGETS jouleflow_injection LIBRARY DESTINATION "${CMAKE_INSTALL_LIBDIR}")
