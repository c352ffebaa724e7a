target_sources(jouleflow_core PRIVATE
  # The job's side of the channel.
  channel.c emit.c gpu_emit.c isolate.c phase.c series.c
  cuda/buffers.c cuda/libraries.c cuda/records.c cuda/sync.c cuda/tracer.c
  # The recorder's side.
  collector.c gpu_collector.c keeper.c meter.c open_spans.c pauses.c peers.c rank_finder.c sampler.c
  size_limit.c start.c study.c tail.c timing.c
  # What the recorder tells the job.
  board.c bulletin.c follower.c odometer.c
  # The machine, with no job.
  calibrate.c calibration_file.c check.c check_loads.c settle.c watch.c)
