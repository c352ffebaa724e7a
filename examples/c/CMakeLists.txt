# A project of its own, which uses an installed Jouleflow:
#   cmake -S examples/c -B build/example -DCMAKE_PREFIX_PATH=PREFIX && cmake --build build/example
cmake_minimum_required(VERSION 3.20)
project(measure LANGUAGES C)

find_package(jouleflow 0.1 REQUIRED)
add_executable(measure measure.c)
target_link_libraries(measure PRIVATE jouleflow::jouleflow)
