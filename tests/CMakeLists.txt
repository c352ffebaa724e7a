jf_require(jf::cmocka cmocka.h cmocka libcmocka-dev)

# jf_add_test(NAME [EXTRA_SOURCE...]) builds test_NAME.c of the current folder.
function(jf_add_test name)
  add_executable(test_${name} test_${name}.c ${ARGN})
  target_include_directories(test_${name} PRIVATE "${PROJECT_SOURCE_DIR}/tests")
  target_link_libraries(test_${name} PRIVATE jouleflow_core jf::cmocka)
  add_test(NAME ${name} COMMAND test_${name})
  # The library must report a request that is too large, so ASan may not stop at one.
  set_tests_properties(${name} PROPERTIES ENVIRONMENT ASAN_OPTIONS=allocator_may_return_null=1)
endfunction()

add_subdirectory(base)

# The measuring side.
add_subdirectory(analysis)
add_subdirectory(meter)
add_subdirectory(record)
add_subdirectory(sensor)

# The engine.
include(support/engine.cmake)
add_subdirectory(cli)
add_subdirectory(graph)
add_subdirectory(kernels)
add_subdirectory(plan)
add_subdirectory(runtime)
add_subdirectory(tune)
add_subdirectory(device)
