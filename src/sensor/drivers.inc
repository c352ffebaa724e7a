/* The sensor drivers, in order of preference: each can see what the earlier ones have covered.
 * JF_DRIVER(x, source) stands for the jf_x_open that x.c defines. JOULEFLOW_SKIP_SENSORS skips a
 * driver by its source, so one with NULL is always opened. */
JF_DRIVER(rapl, "rapl")
JF_DRIVER(perf, "perf")
JF_DRIVER(grace, "hwmon")
JF_DRIVER(jetson, "hwmon")
JF_DRIVER(nvml, "nvml")
JF_DRIVER(amd_smi, "amdsmi")
JF_DRIVER(amdgpu, "hwmon")
JF_DRIVER(intel_gpu, "hwmon")
/* A driver that gives joules goes above, since the estimate stands in for what those lack. */
JF_DRIVER(cpu_time, NULL)
JF_DRIVER(machine_cpu, NULL)
JF_DRIVER(cpu_heat, "hwmon")
JF_DRIVER(spin, "spin")
