target_sources(jouleflow_core PRIVATE epilogues.c layout.c memory.c patterns.c plan.c planner.c stages.c
  attention.c quantized.c waves.c)
target_sources(jouleflow_core PRIVATE builder.c probe.c)
target_sources(jouleflow_core PRIVATE compose.c opsets.c)
target_sources(jouleflow_core PRIVATE choices.c twins.c)
