# The program uses the public API only. It has its own copy of the helper that words errors.
add_executable(jouleflow_cli
  calibrate.c cli.c compare.c experiment.c gpu_environment.c grid.c import.c job.c launch.c main.c
  model_inputs.c model_job.c progress.c python_environment.c cluster.c recorder.c report.c run.c run_options.c
  sensors.c study_id.c sweep.c tune.c ../base/error.c)
target_include_directories(jouleflow_cli PRIVATE ..)
target_link_libraries(jouleflow_cli PRIVATE jouleflow m)
set_target_properties(jouleflow_cli PROPERTIES
  OUTPUT_NAME jouleflow
  RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}"
  INSTALL_RPATH "$ORIGIN/../${CMAKE_INSTALL_LIBDIR}")
install(TARGETS jouleflow_cli)
target_sources(jouleflow_cli PRIVATE against.c attach.c)
target_sources(jouleflow_cli PRIVATE contender.c gate.c)
target_sources(jouleflow_cli PRIVATE plot.c selection.c)
target_sources(jouleflow_cli PRIVATE screen.c)
target_sources(jouleflow_cli PRIVATE map.c tune_page.c)
jf_require(jf::microhttpd microhttpd.h microhttpd libmicrohttpd-dev)
target_link_libraries(jouleflow_cli PRIVATE jf::microhttpd Threads::Threads)
target_sources(jouleflow_cli PRIVATE metrics_server.c watch.c)
target_sources(jouleflow_cli PRIVATE busy.c commands.c completion.c manual.c)
include(${PROJECT_SOURCE_DIR}/cmake/Manual.cmake)
