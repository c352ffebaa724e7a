target_sources(jouleflow_core PRIVATE
  amd_cards.c amd_smi.c amdgpu.c cpu_heat.c cpu_model.c cpu_time.c grace.c hwmon.c intel_gpu.c
  jetson.c machine_cpu.c nvml.c nvml_cards.c perf.c rapl.c rapl_zone.c sensors.c series.c sysfs.c
  vendor.c visible_gpus.c)
target_link_libraries(jouleflow_core PUBLIC ${CMAKE_DL_LIBS})

# Whose work it is: the job's processes, and its cards.
target_sources(jouleflow_core PRIVATE gpu_choice.c nvml_users.c process.c process_tree.c)

# What tells a thread that spins from one that works.
target_sources(jouleflow_core PRIVATE spin.c spin_code.c spinners.c)
