target_sources(jouleflow_core PRIVATE
  execute.c feeds.c map.c options.c own_constants.c plan_cache.c program.c runner.c session.c
  tuned_plan.c tuned_plan_file.c)
add_subdirectory(monitor)
