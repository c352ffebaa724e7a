add_executable(bench_overhead overhead.c)
target_link_libraries(bench_overhead PRIVATE jouleflow_core)

add_library(bench_peak MODULE peak.c)
target_compile_options(bench_peak PRIVATE -O3 -march=native -ffp-contract=fast)

add_executable(bench_week week.c ../tests/support/long_job.c)
target_include_directories(bench_week PRIVATE ../tests)
target_link_libraries(bench_week PRIVATE jouleflow_core)
