jf_add_test(spans_at_once)
jf_add_engine_test(runs_at_once)

# What `make test-tsan` builds and runs: the tests of everything that has threads.
set(threaded meter monitor pool runs_at_once series spans_at_once tune)
list(TRANSFORM threaded PREPEND test_ OUTPUT_VARIABLE programs)
list(JOIN threaded | names)
add_custom_target(test-threads
  COMMAND "${CMAKE_CTEST_COMMAND}" --test-dir "${PROJECT_BINARY_DIR}" --output-on-failure
    --no-tests=error -R "^(${names})$"
  USES_TERMINAL VERBATIM)
add_dependencies(test-threads ${programs})
