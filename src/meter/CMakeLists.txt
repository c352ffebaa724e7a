target_sources(jouleflow_core PRIVATE
  calibrate.c calibration_file.c channel.c check.c check_loads.c collector.c open_spans.c emit.c isolate.c
  meter.c sampler.c tail.c settle.c study.c timing.c watch.c)

# What a job records and learns while it runs.
target_sources(jouleflow_core PRIVATE board.c bulletin.c follower.c odometer.c phase.c series.c)

# Recording under a launcher, and around one.
target_sources(jouleflow_core PRIVATE peers.c rank_finder.c)

# Tracing GPU work, and waiting for it. The driver and CUPTI are opened at run time.
target_sources(jouleflow_core PRIVATE
  cuda/buffers.c cuda/libraries.c cuda/records.c cuda/sync.c cuda/tracer.c gpu_collector.c
  gpu_emit.c)
