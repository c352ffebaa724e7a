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

# jf_add_fuzzer(NAME [EXTRA_SOURCE...]) builds fuzz_NAME.c, whose inputs are in corpus/NAME.
# Without JF_FUZZ, it is a test that runs each of them once.
add_custom_target(fuzzers)
function(jf_add_fuzzer name)
  add_executable(fuzz_${name} fuzz_${name}.c ${ARGN})
  target_include_directories(fuzz_${name} PRIVATE "${PROJECT_SOURCE_DIR}/tests")
  target_link_libraries(fuzz_${name} PRIVATE jouleflow_core)
  add_dependencies(fuzzers fuzz_${name})
  set(corpus "${CMAKE_CURRENT_SOURCE_DIR}/corpus/${name}")
  if(JF_FUZZ)
    target_link_options(fuzz_${name} PRIVATE -fsanitize=fuzzer)
    add_test(NAME fuzz_${name} COMMAND "${PROJECT_SOURCE_DIR}/tests/support/fuzz"
      $<TARGET_FILE:fuzz_${name}> "${corpus}")
  else()
    target_link_libraries(fuzz_${name} PRIVATE replay)
    add_test(NAME fuzz_${name} COMMAND fuzz_${name} "${corpus}")
  endif()
  set_tests_properties(fuzz_${name} PROPERTIES LABELS fuzz
    ENVIRONMENT ASAN_OPTIONS=allocator_may_return_null=1:max_allocation_size_mb=512)
endfunction()

add_library(replay OBJECT support/replay.c)
target_include_directories(replay PRIVATE . ../include ../src)

add_library(scarce_memory OBJECT support/scarce_memory.c)
target_include_directories(scarce_memory PRIVATE . ../include)
target_link_libraries(scarce_memory PRIVATE jf::cmocka jf::jansson jf::sqlite)
foreach(name asprintf calloc malloc mmap open_memstream posix_memalign realloc reallocarray strdup
    vasprintf)
  target_link_options(scarce_memory INTERFACE "LINKER:--wrap=${name}")
endforeach()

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
add_subdirectory(map)
add_subdirectory(ops/text)
add_subdirectory(plan)
add_subdirectory(runtime)
add_subdirectory(tune)
add_subdirectory(device)

add_subdirectory(install)
add_subdirectory(threads)
