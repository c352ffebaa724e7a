/* The CPU time of the job's process tree, from which the CPU's energy is estimated where no sensor
 * can be read. It is recorded beside real sensors too, in case they turn out to be dead. */
#include "base/clock.h"
#include "base/size.h"
#include "sensor/process_tree.h"

typedef struct {
    jf_sensors *sensors;
    int64_t reported_ns;
} job_clock;

static bool read_job_cpu(void *state, int64_t *used_ns) {
    job_clock *clock = state;
    const int64_t all_ns = jf_process_tree_update(clock->sensors->job);
    const int64_t recorder_ns =
        clock->sensors->env.job_is_children ? 0 : clock->sensors->recorder_cpu_ns;
    *used_ns = clock->reported_ns = JF_MAX(clock->reported_ns, all_ns - recorder_ns);
    return true;
}

/* The kernel brings a running thread's time up to date once per scheduler tick. */
static double scheduler_tick_s(void) {
    struct timespec tick = {0};
    clock_getres(CLOCK_MONOTONIC_COARSE, &tick);
    return jf_seconds(jf_timespec_ns(tick));
}

void jf_cpu_time_open(jf_sensors *sensors) {
    job_clock *clock = jf_sensors_alloc(sensors, sizeof *clock);
    if (!clock)
        return;
    clock->sensors = sensors;
    const jf_cpu_model *cpu = &sensors->cpu;
    const jf_sensor_info estimate = {
        .name = "cpu",
        .source = "cpu-time",
        .detail = jf_sensors_text(sensors, "%s: %lld CPUs at %.2f W idle and %.2f W busy",
                                  cpu->name, (long long)cpu->cpu_count, cpu->idle_watts_per_cpu,
                                  cpu->busy_watts_per_cpu),
        .kind = JF_KIND_CPU,
        .estimated = true,
        .in_total = !jf_sensors_measure(sensors, JF_KIND_CPU),
    };
    const jf_series series = {
        .sensor = estimate, .quantity = JF_JOB_CPU, .unit = 1e-9, .update_s = scheduler_tick_s()};
    /* Beside a real sensor it serves to find other processes, which needs no fine detail. */
    jf_sensors_add(sensors, (jf_probe){series, read_job_cpu, clock, estimate.in_total ? 0 : 0.1});
}
