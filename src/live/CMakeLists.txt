target_sources(jouleflow_core PRIVATE jobs.c live.c machine.c prometheus.c text.c)
