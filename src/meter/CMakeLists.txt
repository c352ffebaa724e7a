target_sources(jouleflow_core PRIVATE channel.c emit.c)
