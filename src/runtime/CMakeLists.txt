target_sources(jouleflow_core PRIVATE execute.c feeds.c session.c)
