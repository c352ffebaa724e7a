target_sources(jouleflow_core PRIVATE
  alerts.c budget.c drift.c history.c meter_link.c monitor.c peak.c watch.c watch_steps.c)
target_sources(jouleflow_core PRIVATE trade_off.c)
