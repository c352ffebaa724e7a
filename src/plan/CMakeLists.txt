target_sources(jouleflow_core PRIVATE
  attention.c builder.c choices.c compose.c epilogues.c layout.c memory.c offsets.c opsets.c
  patterns.c plan.c planner.c probe.c quantized.c stages.c twins.c waves.c)
