target_sources(jouleflow_core PRIVATE export.c export_int8.c export_rewrite.c)
