#include "live/machine.h"

#include <math.h>
#include <stdlib.h>
#include <unistd.h>

/* Often enough for any counter's wrap and for a gauge's mean, and seldom enough to cost little. */
static const int64_t PERIOD_NS = 50 * JF_NS_PER_MS;

/* A slow sensor keeps its last figure for this many of its updates. */
enum { UPDATES_KEPT = 3 };

static void take_samples(jf_live_machine *machine) {
    for (size_t i = 0; i < machine->watch.seen.series.count; i++) {
        jf_recorded_series *series = &machine->watch.seen.series.items[i];
        for (size_t s = 0; s < series->samples.count; s++) {
            const jf_sample sample = series->samples.items[s];
            jf_running_total_add(machine->total, i, sample);
            if (series->series.quantity == JF_MACHINE_CPU)
                machine->busy = (jf_sample){
                    sample.time_ns, llround((double)sample.raw * series->series.unit * 1e9)};
        }
        series->samples.count = 0;
    }
}

jf_status jf_live_machine_read(jf_live_machine *machine, int64_t duration_ns, jf_error *err) {
    JF_TRY(jf_watch_read(&machine->watch, duration_ns, err));
    take_samples(machine);
    return JF_OK;
}

jf_status jf_live_machine_open(jf_live_machine *machine, jf_error *err) {
    JF_TRY(jf_sensors_open(&machine->opened, err));
    const jf_sensor_info *info;
    for (size_t i = 0; (info = jf_sensors_get(machine->opened, i)); i++)
        if (!info->estimated &&
            !jf_array_push(&machine->sensors, (jf_live_sensor){info, true, NAN, .joules = NAN}))
            return jf_fail_memory(err);
    static const jf_sensor_info estimate = {"cpu",       "cpu-time", "busy time of all CPUs",
                                            JF_KIND_CPU, true,       true};
    jf_recording listed = {0};
    if (jf_array_push(&machine->sensors, (jf_live_sensor){&estimate, false, NAN, .joules = NAN}) &&
        jf_list_series(machine->opened, &listed))
        machine->total = jf_running_total_create(&listed);
    jf_recording_free(&listed);
    if (!machine->total)
        return jf_fail_memory(err);
    machine->watch = (jf_watch){.sensors = machine->opened, .period_ns = PERIOD_NS};
    JF_TRY(jf_live_machine_read(machine, 0, err));
    machine->watch.seen.run.idle_start_ns = machine->watch.seen.run.start_ns;
    machine->busy_before = machine->busy;
    return JF_OK;
}

static void add_joules(jf_live_sensor *sensor, double joules) {
    sensor->joules = fmax(sensor->joules, 0) + fmax(joules, 0);
}

/* False if the sensor is dead. */
static bool conclude_measured(const jf_live_machine *machine, jf_live_sensor *sensor) {
    const jf_run_info *run = &machine->watch.seen.run;
    jf_sensor_total now;
    if (!jf_running_total_of(machine->total, sensor->info->name, run, &now)) {
        sensor->watts = NAN;
        return false;
    }
    const jf_sensor_total before = sensor->before;
    sensor->before = now;
    /* When a gauge takes over from its counter, or the reverse, their sums differ. */
    const bool is_same = !before.series || before.series == now.series;
    const double seconds = now.timed_seconds - before.timed_seconds;
    if (is_same && seconds > 0)
        sensor->watts = (now.timed_joules - before.timed_joules) / seconds;
    else if (jf_seconds(run->end_ns - now.until_ns) > UPDATES_KEPT * now.series->update_s)
        sensor->watts = NAN;
    if (is_same && now.joules > before.joules)
        add_joules(sensor, now.joules - before.joules);
    return true;
}

static void conclude_estimate(jf_live_machine *machine, jf_live_sensor *estimate) {
    const jf_cpu_model *cpu = &machine->opened->cpu;
    const jf_sample now = machine->busy, before = machine->busy_before;
    machine->busy_before = now;
    estimate->watts = NAN;
    if (!estimate->is_shown || !before.time_ns || now.time_ns == before.time_ns)
        return;
    const double cpus = (double)sysconf(_SC_NPROCESSORS_ONLN);
    const double busy_cpus =
        (double)(now.raw - before.raw) / (double)(now.time_ns - before.time_ns);
    estimate->watts =
        cpus * cpu->idle_watts_per_cpu +
        fmin(fmax(busy_cpus, 0), cpus) * (cpu->busy_watts_per_cpu - cpu->idle_watts_per_cpu);
    add_joules(estimate, estimate->watts * jf_seconds(now.time_ns - before.time_ns));
}

void jf_live_machine_conclude(jf_live_machine *machine) {
    jf_live_sensor *estimate = &machine->sensors.items[machine->sensors.count - 1];
    estimate->is_shown = true;
    for (jf_live_sensor *sensor = machine->sensors.items; sensor < estimate; sensor++)
        if (conclude_measured(machine, sensor) && sensor->info->kind == JF_KIND_CPU &&
            sensor->info->in_total)
            estimate->is_shown = false;
    conclude_estimate(machine, estimate);
}

void jf_live_machine_free(jf_live_machine *machine) {
    free(machine->sensors.items);
    free(machine->total);
    jf_watch_free(&machine->watch);
    jf_sensors_free(machine->opened);
}
