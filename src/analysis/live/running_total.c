#include "analysis/live/running_total.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "analysis/machine/trend.h"
#include "analysis/running_process.h"

/* A counter is taken to be losing energy once it is this far behind its gauge, beyond what their
 * timing explains. */
static const double LEAST_COUNTER_SHARE = 0.9, TIMING_SLACK_S = 0.5;

/* A counter that has stood still for this long, ever since it was opened, is dead. */
static const double DEAD_S = 0.25, DEAD_UPDATES = 3;

/* A value that makes no sense for this many updates, or 0.1 s, is a restart and not a glitch. */
static const double GLITCH_S = 0.1, GLITCH_UPDATES = 2;

typedef struct {
    double amount, seconds; /* Joules, or CPU seconds. */
} sum;

typedef struct {
    jf_series series;
    bool has_sample, has_moved;
    jf_sample last; /* Of a counter, the latest change that made sense. */
    int64_t odd_since_ns;
    sum all; /* Between a counter's changes, and so of known timing. */
    double job_amount;
    double idle_watts;
} tally;

struct jf_running_total {
    bool has_begun, gpu_was_busy;
    double joules_by_kind[JF_KIND_COUNT];
    size_t count;
    tally tallies[];
};

jf_running_total *jf_running_total_create(const jf_recording *recording) {
    const size_t count = recording->series.count;
    jf_running_total *total = calloc(1, sizeof *total + count * sizeof(tally));
    for (size_t i = 0; total && i < count; i++) {
        const jf_recorded_series *series = &recording->series.items[i];
        total->tallies[total->count++].series = series->series;
        for (size_t s = 0; s < series->samples.count; s++)
            jf_running_total_add(total, i, series->samples.items[s]);
    }
    return total;
}

static double rate_of(sum s) {
    return s.seconds > 0 ? s.amount / s.seconds : NAN;
}

static void advance(tally *t, jf_sample sample, double amount, bool is_timed) {
    if (is_timed)
        t->all = (sum){t->all.amount + amount,
                       t->all.seconds + jf_seconds(sample.time_ns - t->last.time_ns)};
    t->job_amount += amount;
    t->last = sample;
    t->odd_since_ns = 0;
    t->has_moved = true;
}

static void add_to_counter(tally *t, jf_sample sample) {
    if (sample.raw == t->last.raw)
        return;
    const int64_t elapsed_ns = sample.time_ns - t->last.time_ns;
    const double joules = jf_counter_step(&t->series, t->last.raw, sample.raw, elapsed_ns);
    if (!isnan(joules))
        advance(t, sample, joules, t->has_moved);
    else if (!t->odd_since_ns)
        t->odd_since_ns = sample.time_ns;
    else if (jf_seconds(sample.time_ns - t->odd_since_ns) >
             fmax(GLITCH_S, GLITCH_UPDATES * t->series.update_s))
        advance(t, sample, fmax(rate_of(t->all), 0) * jf_seconds(elapsed_ns), false);
}

void jf_running_total_add(jf_running_total *total, size_t series, jf_sample sample) {
    tally *t = &total->tallies[series];
    const jf_quantity quantity = t->series.quantity;
    const double value = (double)sample.raw * t->series.unit;
    const double last_value = (double)t->last.raw * t->series.unit;
    if (quantity == JF_GPU_BUSY && !total->has_begun && t->series.sensor.in_total)
        total->gpu_was_busy |= value > JF_QUIET_GPU_SHARE;
    if (quantity == JF_POWER &&
        (value < 0 || (t->series.max_watts > 0 && value > t->series.max_watts)))
        return;
    if (!t->has_sample)
        t->last = sample;
    else if (quantity == JF_ENERGY)
        add_to_counter(t, sample);
    else if (quantity == JF_POWER)
        advance(t, sample, (last_value + value) / 2 * jf_seconds(sample.time_ns - t->last.time_ns),
                true);
    else if (quantity == JF_JOB_CPU)
        advance(t, sample, value - last_value, true);
    t->has_sample = true;
}

static const tally *find(const jf_running_total *total, const char *name, jf_quantity quantity) {
    for (const tally *t = total->tallies; t < total->tallies + total->count; t++)
        if (t->series.quantity == quantity && (!name || strcmp(t->series.sensor.name, name) == 0))
            return t;
    return NULL;
}

void jf_running_total_begin(jf_running_total *total, const jf_run_info *run) {
    const tally *cpu_time = find(total, NULL, JF_JOB_CPU);
    const bool was_busy = run->process_id && (total->gpu_was_busy ||
                                              (cpu_time && rate_of(cpu_time->all) > JF_QUIET_CPUS));
    for (tally *t = total->tallies; t < total->tallies + total->count; t++) {
        const bool is_calibrated = t->series.idle.error_watts > 0;
        t->idle_watts = jf_uses_calibration(&t->series, run) || (was_busy && is_calibrated)
                            ? t->series.idle.watts
                        : was_busy ? NAN
                                   : rate_of(t->all);
        t->job_amount = 0;
    }
    total->has_begun = true;
}

static bool is_dead(const tally *t, const jf_run_info *run) {
    return !t->has_moved && jf_seconds(run->end_ns - run->idle_start_ns) >
                                fmax(DEAD_S, DEAD_UPDATES * t->series.update_s);
}

/* The series that gives a sensor's joules, if this is the one that leads it; or NULL. */
static const tally *source_of(const jf_running_total *total, const tally *t,
                              const jf_run_info *run) {
    const jf_sensor_info *sensor = &t->series.sensor;
    if (!jf_series_gives_watts(&t->series))
        return NULL;
    const tally *counter = find(total, sensor->name, JF_ENERGY);
    const tally *gauge = find(total, sensor->name, JF_POWER);
    if (counter && t != counter)
        return NULL;
    if (!gauge || is_dead(gauge, run))
        return is_dead(t, run) ? NULL : t;
    const double slack_joules =
        fmax(rate_of(gauge->all), 0) * (TIMING_SLACK_S + gauge->series.averaging_s);
    return is_dead(t, run) || t->job_amount < LEAST_COUNTER_SHARE * gauge->job_amount - slack_joules
               ? gauge
               : t;
}

bool jf_running_total_of(const jf_running_total *total, const char *sensor, const jf_run_info *run,
                         jf_sensor_total *sums) {
    const tally *counter = find(total, sensor, JF_ENERGY);
    const tally *lead = counter ? counter : find(total, sensor, JF_POWER);
    const tally *t = lead ? source_of(total, lead, run) : NULL;
    if (t)
        *sums = (jf_sensor_total){&t->series, t->job_amount, t->all.amount, t->all.seconds,
                                  t->last.time_ns};
    return t;
}

typedef struct {
    double joules[JF_KIND_COUNT], idle_watts;
    bool has_kind[JF_KIND_COUNT];
} parts;

static void add_part(parts *all, jf_sensor_kind kind, double joules, double idle_watts) {
    all->joules[kind] += joules;
    all->idle_watts += idle_watts;
    all->has_kind[kind] = true;
}

jf_energy_so_far jf_running_total_get(jf_running_total *total, const jf_run_info *run) {
    if (!total->has_begun)
        return (jf_energy_so_far){.joules = NAN};
    jf_energy_so_far energy = {.seconds = jf_seconds(run->end_ns - run->start_ns)};
    parts all = {0};
    for (const tally *t = total->tallies; t < total->tallies + total->count; t++) {
        const tally *source = source_of(total, t, run);
        if (source && t->series.sensor.in_total)
            add_part(&all, t->series.sensor.kind, source->job_amount, source->idle_watts);
    }
    const tally *cpu_time = find(total, NULL, JF_JOB_CPU);
    if (!all.has_kind[JF_KIND_CPU] && cpu_time) {
        const jf_cpu_model *cpu = &run->cpu;
        const double idle_watts = (double)cpu->cpu_count * cpu->idle_watts_per_cpu;
        const double watts_per_cpu = cpu->busy_watts_per_cpu - cpu->idle_watts_per_cpu;
        add_part(&all, JF_KIND_CPU,
                 idle_watts * energy.seconds + watts_per_cpu * cpu_time->job_amount, idle_watts);
        energy.estimated = true;
    }
    for (int kind = 0; kind < JF_KIND_COUNT; kind++) {
        double *highest = &total->joules_by_kind[kind];
        *highest = fmax(*highest, all.joules[kind]);
        energy.joules_by_kind[kind] = all.has_kind[kind] || *highest > 0 ? *highest : NAN;
        energy.joules += *highest;
    }
    energy.net_joules = energy.joules - all.idle_watts * energy.seconds;
    return energy;
}
