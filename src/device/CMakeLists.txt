target_sources(jouleflow_core PRIVATE backend.c)
