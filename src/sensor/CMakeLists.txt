target_sources(jouleflow_core PRIVATE cpu_model.c cpu_time.c rapl.c sensors.c series.c sysfs.c)
