target_sources(jouleflow_core PRIVATE channel.c collector.c emit.c meter.c sampler.c)
