target_sources(jouleflow_core PRIVATE
  attribution.c baseline.c design.c fit.c grouping.c readings.c solver.c statistics.c summary.c
  timeline.c variances.c)
