target_sources(jouleflow_core PRIVATE
  attribution.c background.c baseline.c cross_check.c design.c fit.c gpu_states.c grouping.c
  other_processes.c readings.c sensor_fit.c solver.c statistics.c summary.c timeline.c
  update_clock.c variances.c warnings.c)

# The state of the machine, before any job.
target_sources(jouleflow_core PRIVATE
  agreement.c idle_profile.c steadiness.c trend.c update_period.c)

# Studies: what the calls of a run have in common, and what several runs show.
target_sources(jouleflow_core PRIVATE
  call_statistics.c comparable.c comparison.c energy_mean.c growth.c idle_statistics.c isolation.c
  job_figures.c parameters.c points.c repeats.c shared_warnings.c significance.c tree_order.c)

# Parts of a job: kinds of hardware, units of work, and stretches of time.
target_sources(jouleflow_core PRIVATE parts.c per_unit.c stretch.c)

# Setting labelled runs and the points of a sweep against each other.
target_sources(jouleflow_core PRIVATE conclusion.c metrics.c run_means.c variants.c)

# Tasks that overlap on one thread.
target_sources(jouleflow_core PRIVATE open_tasks.c)

# Dividing a run by phase or by epoch.
target_sources(jouleflow_core PRIVATE phases.c)

# Integrals between the bounds of calls, with no fit.
target_sources(jouleflow_core PRIVATE direct.c direct_baseline.c energy_curve.c sensor_readings.c)

# Charging GPU work to the calls that launched it.
target_sources(jouleflow_core PRIVATE gpu_coverage.c gpu_timeline.c gpu_warnings.c launchers.c)

# What a job records and learns while it runs.
target_sources(jouleflow_core PRIVATE histories.c provenance.c recent.c run_notes.c)

# A process that was already running, and the joules of a job so far.
target_sources(jouleflow_core PRIVATE power_timeline.c running_process.c running_total.c)

# Carbon and cost.
target_sources(jouleflow_core PRIVATE footprint.c)

# What charts show of a run.
target_sources(jouleflow_core PRIVATE call_lanes.c sensor_curve.c tracks.c views.c)
target_sources(jouleflow_core PRIVATE trade_off.c)
target_sources(jouleflow_core PRIVATE costliest.c)


# What to try next.
target_sources(jouleflow_core PRIVATE
  findings/data_waits.c findings/findings.c findings/idle_gpu.c findings/inspection.c
  findings/spinning.c findings/steep_growth.c findings/throttling.c)
target_sources(jouleflow_core PRIVATE findings/straggler.c)

# Merging the recordings of a job's ranks and nodes.
target_sources(jouleflow_core PRIVATE
  cluster/balance.c cluster/clocks.c cluster/jobs.c cluster/node.c cluster/node_series.c
  cluster/job_layout.c cluster/rank_ranges.c cluster/ranks.c cluster/sum.c)
