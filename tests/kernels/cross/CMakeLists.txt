# The kernels and their tests alone, for another processor. See test-neon in the Makefile.
cmake_minimum_required(VERSION 3.20)
project(jouleflow_kernels LANGUAGES C)
set(root "${PROJECT_SOURCE_DIR}/../../..")
set(CMAKE_C_STANDARD 11)
set(CMAKE_C_EXTENSIONS OFF)
add_compile_definitions(_GNU_SOURCE JF_NO_EMULATION)
add_compile_options(-O2 -Wall -Wextra -Werror)

add_library(jouleflow_core STATIC "${root}/src/base/error.c")
target_include_directories(jouleflow_core PUBLIC . "${root}/include" "${root}/src" "${root}/tests")
add_subdirectory("${root}/src/kernels" kernels)

enable_testing()
foreach(name kernels narrow)
  add_executable(test_${name} ../test_${name}.c)
  target_link_libraries(test_${name} PRIVATE jouleflow_core m -static)
  # The first has neither the dot product nor bfloat16, and the second has both.
  foreach(cpu cortex-a72 max)
    add_test(NAME ${name}-${cpu} COMMAND qemu-aarch64 -cpu ${cpu} $<TARGET_FILE:test_${name}>)
  endforeach()
endforeach()
