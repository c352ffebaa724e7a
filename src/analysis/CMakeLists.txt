target_sources(jouleflow_core PRIVATE
  attribution.c background.c baseline.c cross_check.c design.c fit.c gpu_states.c grouping.c
  other_processes.c readings.c sensor_fit.c solver.c statistics.c summary.c timeline.c
  update_clock.c variances.c warnings.c)
