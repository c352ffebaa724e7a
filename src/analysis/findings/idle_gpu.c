/* A GPU that has nothing to do while the job waits for data. */
#include <math.h>
#include <stdlib.h>

#include "analysis/findings/data_waits.h"
#include "analysis/findings/rules.h"
#include "analysis/gpu/coverage.h"

static const double LEAST_IDLE_S = 0.5, LEAST_IDLE_SHARE = 0.1;

/* Where the readings are too coarse to place the idle time within the waits, it takes more. */
static const double LEAST_UNSURE_SHARE = 0.25, LEAST_SURE_PART = 0.8;

/* A card that worked for less of the run is not one that the job means to keep fed. */
static const double LEAST_WORK_SHARE = 0.02;

/* Judged by power alone, a card rests within this part of the way from its lowest to its peak. It
 * worked at all only if that peak is so many times its idle power. */
static const double RESTING_PART = 0.15, PEAK_QUANTILE = 0.98, LEAST_PEAK_FACTOR = 1.5;

static const double NEARLY_ALL = 0.9;

typedef struct {
    const char *source;
    double most_s, least_s; /* The bounds on its idle time within the waits. */
    double work_s;          /* In the whole run. */
} idleness;

/* Time that the trace may lack counts as work. */
static bool judge_by_trace(const jf_inspection *run, const jf_sensor_info *gpu,
                           const jf_data_waits *waits, idleness *idle) {
    const jf_gpu_trace *trace = &run->recording->gpu;
    jf_stretches busy = {0};
    bool ok = jf_find_untraced_time(run->recording, gpu, &busy);
    for (size_t q = 0; q < trace->queues.count; q++) {
        const jf_gpu_queue *queue = &trace->queues.items[q];
        const size_t count = jf_queue_is_on(queue, gpu) ? queue->work.count : 0;
        for (size_t i = 0; ok && i < count; i++)
            ok = jf_add_stretch(run, &busy, queue->work.items[i].start_ns,
                                queue->work.items[i].end_ns);
    }
    *idle = (idleness){"its trace", waits->seconds, .work_s = jf_join_stretches(&busy)};
    for (size_t i = 0; i < waits->stretches.count; i++)
        idle->most_s -= jf_covered_seconds(&busy, waits->stretches.items[i].start_ns,
                                           waits->stretches.items[i].end_ns);
    idle->least_s = idle->most_s;
    free(busy.items);
    return ok;
}

/* A reading gives the busy share of a window that ended about half an update earlier. */
static idleness judge_by_use(const jf_inspection *run, const jf_recorded_series *use,
                             const jf_data_waits *waits) {
    idleness idle = {.source = "its utilisation"};
    const int64_t age_ns = llround(use->series.update_s / 2 * 1e9);
    for (size_t i = 1; i < use->samples.count; i++) {
        const jf_sample sample = use->samples.items[i];
        const double step_s = jf_seconds(sample.time_ns - use->samples.items[i - 1].time_ns);
        const double window_s = fmax(use->series.averaging_s, step_s);
        const int64_t end_ns = sample.time_ns - age_ns;
        if (step_s <= 0 || end_ns <= run->start_ns || end_ns > run->end_ns)
            continue;
        const double busy = fmin(fmax((double)sample.raw * use->series.unit, 0), 1);
        const double waiting =
            jf_covered_seconds(&waits->stretches, end_ns - llround(window_s * 1e9), end_ns) /
            window_s;
        idle.most_s += step_s * fmin(waiting, 1 - busy);
        idle.least_s += step_s * fmax(waiting - busy, 0);
        idle.work_s += step_s * busy;
    }
    return idle;
}

static bool judge_by_power(const jf_inspection *run, const jf_inspected_sensor *gpu,
                           const jf_data_waits *waits, idleness *idle) {
    double peak_watts;
    *idle = (idleness){.source = "its power"};
    if (!jf_power_quantile(run, &gpu->curve, PEAK_QUANTILE, &peak_watts))
        return false;
    if (!(peak_watts > LEAST_PEAK_FACTOR * gpu->idle_watts))
        return true;
    const double resting_watts = gpu->idle_watts + RESTING_PART * (peak_watts - gpu->idle_watts);
    for (size_t i = 0; i < gpu->curve.pieces.count; i++) {
        const jf_curve_piece *piece = &gpu->curve.pieces.items[i];
        if (fmax(piece->start_watts, piece->end_watts) <= resting_watts)
            idle->most_s += jf_covered_seconds(&waits->stretches, piece->start_ns, piece->end_ns);
        else if (piece->end_ns > run->start_ns && piece->start_ns < run->end_ns)
            idle->work_s += jf_seconds(piece->end_ns - piece->start_ns);
    }
    idle->least_s = idle->most_s;
    return true;
}

/* An open context keeps a card above its idle power. That shows only in waits that outlast the
 * sensor's lag, and in which the card does little else. */
static double resting_watts(const jf_inspected_sensor *gpu, const jf_data_waits *waits,
                            const idleness *idle) {
    double joules = 0, seconds = 0;
    const int64_t margin_ns = llround(2 * gpu->curve.resolution_s * 1e9);
    for (size_t i = 0; i < waits->stretches.count; i++) {
        const jf_segment wait = waits->stretches.items[i];
        if (wait.end_ns - wait.start_ns <= 2 * margin_ns)
            continue;
        const jf_integral middle =
            jf_curve_between(&gpu->curve, wait.start_ns + margin_ns, wait.end_ns - margin_ns);
        joules += middle.joules;
        seconds += jf_seconds(middle.covered_ns);
    }
    return seconds > 0 && idle->most_s >= NEARLY_ALL * waits->seconds ? joules / seconds
                                                                      : gpu->idle_watts;
}

static bool judge(const jf_inspection *run, const jf_inspected_sensor *gpu,
                  const jf_data_waits *waits, jf_report *summary) {
    const jf_recorded_series *use = jf_recording_find(run->recording, gpu->info->name, JF_GPU_BUSY);
    idleness idle;
    if (jf_gpu_is_traced(run->recording, gpu->info)) {
        if (!judge_by_trace(run, gpu->info, waits, &idle))
            return false;
    } else if (use) {
        idle = judge_by_use(run, use, waits);
    } else if (!judge_by_power(run, gpu, waits, &idle)) {
        return false;
    }
    const bool is_sure = idle.least_s >= LEAST_SURE_PART * idle.most_s;
    const double share = idle.most_s / run->seconds;
    const double watts = resting_watts(gpu, waits, &idle), joules = watts * idle.most_s;
    if (idle.most_s < LEAST_IDLE_S || idle.work_s < LEAST_WORK_SHARE * run->seconds ||
        (idle.least_s < LEAST_IDLE_SHARE * run->seconds && share < LEAST_UNSURE_SHARE) ||
        !(joules > JF_LEAST_STAKE_SHARE * run->joules))
        return true;
    jf_arena *texts = &summary->arena;
    return jf_add_finding(
        summary,
        (jf_finding){
            "idle_gpu", jf_arena_printf(texts, "%s is idle while data loads", gpu->info->name),
            jf_arena_printf(
                texts,
                "The job spent %.2f s of %.2f s in \"%s\". By %s, the card was idle for "
                "%s%.2f s of that (%.0f%% of the run), at %.3g W.",
                waits->seconds, run->seconds, waits->name, idle.source, is_sure ? "" : "up to ",
                idle.most_s, 100 * share, watts),
            "Load the next batch while the GPU works: more loader workers, pinned memory and "
            "prefetching. Or decode and cache the data once.",
            joules, .estimated = gpu->info->estimated || !is_sure, .row = waits->name});
}

static bool has_gpu(const jf_recording *recording) {
    for (size_t i = 0; i < recording->series.count; i++)
        if (recording->series.items[i].series.sensor.kind == JF_KIND_GPU)
            return true;
    return false;
}

bool jf_find_idle_gpus(jf_inspection *run, jf_report *summary) {
    if (!has_gpu(run->recording))
        return true;
    jf_data_waits waits;
    bool ok = jf_find_data_waits(run, &waits);
    if (ok && waits.seconds >= LEAST_IDLE_SHARE * run->seconds) {
        ok = jf_inspect_sensors(run);
        for (size_t i = 0; ok && i < run->sensors.count; i++)
            ok = run->sensors.items[i].info->kind != JF_KIND_GPU ||
                 judge(run, &run->sensors.items[i], &waits, summary);
    }
    free(waits.stretches.items);
    return ok;
}
