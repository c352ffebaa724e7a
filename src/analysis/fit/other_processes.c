/* The CPU time of the machine, less the job's; and that of the job's other ranks. */
#include <math.h>
#include <stdlib.h>

#include "analysis/fit/background.h"
#include "analysis/statistics.h"
#include "base/size.h"

/* The kernel counts the machine's time in ticks, so a short look at it is rough. Other processes
 * count only where this many samples on either side show at least this many more busy CPUs. */
enum { SMOOTHING_SAMPLES = 2 };
static const double LEAST_CPUS = 0.3;

/* One busy CPU costs a few times the average of a fully loaded machine. */
static const double PRIOR_FACTOR = 3;

typedef struct {
    const jf_recorded_series *machine, *job;
    const jf_recorded_series *ranks; /* NULL if there are none. */
    bool is_of_ranks;                /* They, and not other processes, are what is asked about. */
} cpu_series;

static bool find_series(const jf_recording *recording, cpu_series *found) {
    *found = (cpu_series){.ranks = jf_recording_find(recording, NULL, JF_OTHER_RANKS_CPU)};
    found->machine = jf_recording_find(recording, NULL, JF_MACHINE_CPU);
    found->job = jf_recording_find(recording, NULL, JF_JOB_CPU);
    return found->machine && found->job && found->machine->samples.count > 1;
}

static double others_s(cpu_series from, int64_t time_ns) {
    const double ranks_s = from.ranks ? jf_series_value_at(from.ranks, time_ns) : 0;
    return from.is_of_ranks ? ranks_s
                            : jf_series_value_at(from.machine, time_ns) -
                                  jf_series_value_at(from.job, time_ns) - ranks_s;
}

static double cpus_between(cpu_series from, int64_t start_ns, int64_t end_ns) {
    return start_ns < end_ns
               ? (others_s(from, end_ns) - others_s(from, start_ns)) / jf_seconds(end_ns - start_ns)
               : 0;
}

double jf_other_cpus(const jf_recording *recording) {
    cpu_series from;
    return find_series(recording, &from)
               ? cpus_between(from, recording->run.start_ns, recording->run.end_ns)
               : NAN;
}

/* Around the stretch that ends at this sample. */
static double smoothed_cpus(cpu_series from, size_t index) {
    const jf_sample *samples = from.machine->samples.items;
    const size_t first = index > SMOOTHING_SAMPLES ? index - SMOOTHING_SAMPLES - 1 : 0;
    const size_t last = JF_MIN(index + SMOOTHING_SAMPLES, from.machine->samples.count - 1);
    return cpus_between(from, samples[first].time_ns, samples[last].time_ns);
}

/* What others use all the time is part of the idle power. */
static bool find_usual_cpus(cpu_series from, const jf_run_info *run, double *usual_cpus) {
    if (jf_run_has_idle_stretch(run)) {
        *usual_cpus = fmax(cpus_between(from, run->idle_start_ns, run->idle_end_ns), 0);
        return true;
    }
    const size_t count = from.machine->samples.count - 1;
    double *cpus = calloc(count, sizeof *cpus);
    if (!cpus)
        return false;
    for (size_t i = 0; i < count; i++)
        cpus[i] = smoothed_cpus(from, i + 1);
    *usual_cpus = fmax(jf_quantile(cpus, count, 0.05), 0);
    free(cpus);
    return true;
}

static bool add_load(cpu_series from, const jf_run_info *run, jf_background *background) {
    double usual_cpus;
    if (!find_usual_cpus(from, run, &usual_cpus))
        return false;
    jf_load_track *track = &background->tracks[from.is_of_ranks ? JF_TRACK_RANKS : JF_TRACK_OTHERS];
    const jf_sample *samples = from.machine->samples.items;
    for (size_t i = 1; i < from.machine->samples.count; i++) {
        const jf_segment segment = {JF_MAX(samples[i - 1].time_ns, run->start_ns),
                                    JF_MIN(samples[i].time_ns, run->end_ns),
                                    background->load_count};
        const double cpus = cpus_between(from, samples[i - 1].time_ns, samples[i].time_ns);
        if (segment.start_ns < segment.end_ns && cpus > usual_cpus &&
            smoothed_cpus(from, i) - usual_cpus >= LEAST_CPUS &&
            !(jf_array_push(&track->segments, segment) &&
              jf_array_push(&track->weights, (float)(cpus - usual_cpus))))
            return false;
    }
    const double watts = PRIOR_FACTOR * (run->cpu.busy_watts_per_cpu - run->cpu.idle_watts_per_cpu);
    background->loads[background->load_count++] =
        (jf_load){from.is_of_ranks ? JF_NODE_OTHER_RANKS : JF_NODE_OTHER_PROCESSES, watts, watts};
    return true;
}

bool jf_find_other_processes(const jf_recording *recording, jf_background *background) {
    cpu_series from;
    if (!find_series(recording, &from))
        return true;
    if (!add_load(from, &recording->run, background))
        return false;
    from.is_of_ranks = true;
    return !from.ranks || add_load(from, &recording->run, background);
}
