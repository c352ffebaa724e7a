target_sources(jouleflow_core PRIVATE
  calibrate.c calibration_file.c channel.c check.c check_loads.c collector.c emit.c isolate.c
  meter.c sampler.c tail.c settle.c study.c timing.c watch.c)
