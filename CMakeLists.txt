cmake_minimum_required(VERSION 3.20)
project(jouleflow VERSION 0.1.0 LANGUAGES C
  DESCRIPTION "Energy per call and per operator, and a dataflow graph engine")

option(JF_TESTS "Build the C tests" OFF)
option(JF_BENCH "Build the C benchmarks" OFF)
option(JF_PYTHON "Build the C parts of the Python package, as pip does" OFF)
option(JF_CUDA "Build the CUDA plug-in, which needs the CUDA toolkit and cuDNN 9" OFF)
option(JF_FUZZ "Build the tests' fuzz targets with libFuzzer, which needs Clang" OFF)
option(JF_WERROR "Treat warnings as errors" OFF)
set(JF_SANITIZE "" CACHE STRING "Sanitizers to build with, such as address,undefined")
set(JF_BUNDLED_LICENSES "" CACHE PATH "Licences of statically linked libraries, to put in the wheel")

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()
set(CMAKE_C_STANDARD 11)
set(CMAKE_C_STANDARD_REQUIRED ON)
set(CMAKE_C_EXTENSIONS OFF)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

add_compile_definitions(_GNU_SOURCE)
add_compile_options(-Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes -Wvla)
if(JF_WERROR)
  add_compile_options(-Werror)
endif()
if(JF_SANITIZE)
  add_compile_options(-fsanitize=${JF_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer)
  add_link_options(-fsanitize=${JF_SANITIZE})
endif()
if(JF_FUZZ)
  # Clang takes NULL + 0, the end of an empty array, for an overflow.
  add_compile_options(-fsanitize=fuzzer-no-link -fno-sanitize=pointer-overflow)
  add_link_options(-fsanitize=fuzzer-no-link)
endif()

if(SKBUILD)
  set(CMAKE_INSTALL_LIBDIR lib)
endif()
include(GNUInstallDirs)
include(cmake/Dependencies.cmake)
find_package(Threads REQUIRED)

# Every folder of the library adds its files to this target. The tests link it directly, so they
# can reach what the shared library hides.
add_library(jouleflow_core OBJECT)
target_include_directories(jouleflow_core PUBLIC include src)
target_link_libraries(jouleflow_core PUBLIC Threads::Threads m rt)

add_subdirectory(src/base)

# The measuring side.
add_subdirectory(src/sensor)
add_subdirectory(src/meter)
add_subdirectory(src/record)
add_subdirectory(src/analysis)
add_subdirectory(src/report)
add_subdirectory(src/live)

# The engine.
add_subdirectory(src/graph)
add_subdirectory(src/kernels)
add_subdirectory(src/ops)
add_subdirectory(src/plan)
add_subdirectory(src/device)
add_subdirectory(src/runtime)
add_subdirectory(src/tune)
add_subdirectory(src/map)

add_library(jouleflow SHARED)
target_link_libraries(jouleflow PRIVATE jouleflow_core)
target_include_directories(jouleflow PUBLIC "$<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>")
set(exports "${PROJECT_SOURCE_DIR}/cmake/jouleflow.map")
set_target_properties(jouleflow PROPERTIES LINK_DEPENDS "${exports}")
# CUPTI keeps pointers to our functions, so the library is never unloaded.
target_link_options(jouleflow PRIVATE "LINKER:--version-script=${exports}" LINKER:-z,nodelete)
if(NOT JF_SANITIZE AND NOT JF_FUZZ)
  target_link_options(jouleflow PRIVATE LINKER:--no-undefined)
endif()
if(SKBUILD)
  # A wheel cannot hold the links of a versioned library. Its parts must find its own copy, even
  # where LD_LIBRARY_PATH leads to another.
  target_link_options(jouleflow INTERFACE "$<BUILD_INTERFACE:LINKER:--disable-new-dtags>")
else()
  set_target_properties(jouleflow PROPERTIES
    VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR})
endif()
include(cmake/Package.cmake)

add_subdirectory(src/cli)
add_subdirectory(src/injection)
add_subdirectory(src/mpi)
if(JF_CUDA)
  add_subdirectory(src/cuda)
endif()
if(JF_PYTHON OR SKBUILD)
  add_subdirectory(python/hook)
  add_subdirectory(python/runs)
endif()

if(JF_BENCH)
  add_subdirectory(bench)
endif()
if(JF_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
