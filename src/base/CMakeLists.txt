target_sources(jouleflow_core PRIVATE arena.c array.c error.c options.c text_set.c version.c)
target_sources(jouleflow_core PRIVATE cpus.c pool.c)
target_compile_definitions(jouleflow_core PRIVATE JF_VERSION="${PROJECT_VERSION}")
