add_test(NAME installed_prefix
  COMMAND "${CMAKE_CURRENT_SOURCE_DIR}/check-prefix" "${PROJECT_BINARY_DIR}" "${CMAKE_INSTALL_LIBDIR}"
    ${PROJECT_VERSION})
if(JF_SANITIZE)
  set(sanitizers -fsanitize=${JF_SANITIZE})
endif()
set_tests_properties(installed_prefix PROPERTIES
  ENVIRONMENT "CC=${CMAKE_C_COMPILER};CFLAGS=-Wall -Wextra -Werror ${sanitizers}")
