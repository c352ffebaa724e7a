target_sources(jouleflow_core PRIVATE
  # One run, from its spans to its rows.
  call_statistics.c counts.c footprint.c grouping.c histories.c idle_statistics.c isolation.c
  job_figures.c metrics.c mixes.c open_tasks.c phases.c power_timeline.c provenance.c
  report_memory.c run_notes.c running_process.c statistics.c stretch.c summary.c summing.c sweep.c
  timeline.c trade_off.c warnings.c
  # From a sensor's samples to joules over time.
  readings/cross_check.c readings/energy_curve.c readings/readings.c readings/sensor_curve.c
  readings/sensor_readings.c readings/summed_readings.c
  # Dividing those among the calls.
  fit/attribution.c fit/background.c fit/baseline.c fit/design.c fit/direct.c fit/direct_baseline.c
  fit/fit.c fit/other_processes.c fit/sensor_fit.c fit/solver.c fit/update_clock.c fit/variances.c
  # Charging GPU work to the calls that launched it.
  gpu/coverage.c gpu/launchers.c gpu/states.c gpu/timeline.c gpu/warnings.c
  # Merging the recordings of a job's ranks and nodes.
  cluster/balance.c cluster/clocks.c cluster/job_layout.c cluster/jobs.c cluster/node.c
  cluster/node_series.c cluster/rank_ranges.c cluster/ranks.c cluster/sum.c
  # Several runs: means, variants, growth and comparisons.
  runs/comparable.c runs/comparison.c runs/conclusion.c
  runs/energy_mean.c runs/growth.c runs/parameters.c
  runs/parts.c runs/per_unit.c runs/repeats.c runs/run_means.c runs/shared_warnings.c
  runs/significance.c runs/tree_order.c runs/variants.c runs/views.c
  # What to try next.
  findings/data_waits.c findings/findings.c findings/idle_gpu.c findings/inspection.c
  findings/spinning.c findings/steep_growth.c findings/straggler.c findings/throttling.c
  # What charts show of a run.
  charts/call_lanes.c charts/tracks.c
  # A job that is still being recorded.
  live/costliest.c live/recent.c live/running_total.c
  # The state of the machine, before any job.
  machine/agreement.c machine/idle_profile.c machine/steadiness.c machine/trend.c
  machine/update_period.c)
