#include "analysis/fit/sensor_fit.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "analysis/fit/update_clock.h"
#include "analysis/gpu/coverage.h"
#include "analysis/gpu/timeline.h"
#include "analysis/statistics.h"

/* A first look at the timing needs no more than a rough fit. */
enum { ROUGH_ROUNDS = 1, FULL_ROUNDS = 4 };

/* The sensors in the total share this many cells, which bounds the time of a long job's report. */
static const double ALL_CELLS = 1.2e6, LEAST_CELLS = 2e5;

/* Sensors that update this slowly have been seen to answer up to about one update late. */
static const double SLOW_UPDATE_S = 0.02;
static const double LAG_STEP_UPDATES = 0.25, LONGEST_LAG_UPDATES = 2;
enum { LAG_HALVINGS = 2, LEAST_LAG_READINGS = 50, MOST_LAG_CELLS = 200000 };

/* Timing that a sensor does not state takes more trials, so long recordings go without. */
enum { MOST_GUESSED_READINGS = 20000, MOST_THOROUGH_CELLS = 400000 };
static const double WINDOW_STEP_S = 0.25, LONGEST_WINDOW_S = 2.5;

/* The standard error of a guessed timing, as a share of the time between readings. */
static const double TIMING_DOUBT_SHARE = 0.125;

/* A lag is believed only if it takes away this share of the squared residuals. */
static const double LEAST_LAG_GAIN = 0.15;

/* The doubt about a context's power that the whole run gave, as a share of it. */
static const double KEPT_HELD_SPREAD = 0.1;

typedef struct {
    const jf_recording *recording;
    const jf_timeline *timeline;
    const jf_series *series;
    jf_readings *readings;
    jf_sensor_fit *result;
    /* For the search for the timing. */
    jf_reading *stated;
    double update_s;
    bool is_guess;    /* Neither its description nor its readings say when the sensor updated. */
    bool is_thorough; /* It is, and the table is small enough to try every timing. */
} fitter;

static jf_found_idle kept_idle(const fitter *f) {
    const jf_recorded_series *recorded =
        jf_recording_find(f->recording, f->series->sensor.name, f->series->quantity);
    return recorded ? recorded->kept_idle : (jf_found_idle){0};
}

/* A stretch of a job may never show an open context alone, and a tail that outlasts it belongs to
 * the next stretch. */
static bool find_gpu_background(const fitter *f, jf_background *background) {
    if (!jf_find_gpu_states(f->recording, f->series, f->readings, f->timeline, background))
        return false;
    const double held_watts = kept_idle(f).held_watts;
    for (uint32_t i = 0; held_watts > 0 && i < background->load_count; i++)
        if (background->loads[i].node == JF_NODE_GPU_HELD)
            background->loads[i] =
                (jf_load){JF_NODE_GPU_HELD, held_watts, KEPT_HELD_SPREAD * held_watts};
    if (f->recording->run.ends_early)
        background->tail_ns = 0;
    return true;
}

static bool find_background(const fitter *f, jf_background *background) {
    if (f->series->sensor.kind == JF_KIND_GPU)
        return find_gpu_background(f, background);
    /* The estimate is of the job's own CPU time. */
    return f->series->quantity == JF_JOB_CPU || jf_find_other_processes(f->recording, background);
}

static bool find_baseline(const fitter *f, jf_baseline *baseline) {
    const jf_run_info *run = &f->recording->run;
    const jf_calibrated_idle *idle = &f->series->idle;
    const jf_found_idle kept = kept_idle(f);
    if (kept.is_known)
        *baseline = (jf_baseline){true, kept.watts, kept.error_watts, kept.noise_j2_per_s};
    else if (f->series->quantity == JF_JOB_CPU)
        *baseline =
            (jf_baseline){true, (double)run->cpu.cpu_count * run->cpu.idle_watts_per_cpu, 0, 0};
    else if (jf_uses_calibration(f->series, run))
        *baseline = (jf_baseline){true, idle->watts, idle->error_watts, idle->noise_j2_per_s};
    else
        return jf_baseline_find(&f->result->design, baseline);
    return true;
}

static void free_model(jf_sensor_fit *result) {
    jf_fit_free(&result->fit);
    jf_design_free(&result->design);
}

void jf_sensor_fit_free(jf_sensor_fit *result) {
    free_model(result);
    jf_timeline_free(&result->of_gpu);
}

static const jf_timeline *timeline_for(const jf_sensor_fit *result, const jf_timeline *of_threads) {
    return result->of_gpu.is_of_gpu ? &result->of_gpu : of_threads;
}

static bool needs_rows(const jf_series *series) {
    return series->sensor.in_total || series->quantity == JF_JOB_CPU;
}

static double most_cells(const fitter *f) {
    double sharers = 0;
    for (size_t i = 0; i < f->recording->series.count; i++) {
        const jf_series *other = &f->recording->series.items[i].series;
        sharers += other->sensor.in_total && other->quantity == f->series->quantity;
    }
    return needs_rows(f->series) ? fmax(ALL_CELLS / fmax(sharers, 2), LEAST_CELLS)
                                 : LEAST_CELLS / 10;
}

static bool fit_anew(const fitter *f, int rounds) {
    jf_sensor_fit *result = f->result;
    free_model(result);
    jf_background background = {0};
    jf_baseline baseline;
    const bool ok = find_background(f, &background) &&
                    jf_design_make(f->readings, f->timeline, &background, &f->recording->run,
                                   most_cells(f), &result->design) &&
                    find_baseline(f, &baseline) &&
                    jf_fit_make(&result->design, baseline, rounds, &result->fit);
    jf_background_free(&background);
    return ok;
}

/* A guess at when the readings were taken, against what the sensor states. */
typedef struct {
    double lag_s;
    double window_s; /* Of a gauge; 0 keeps the stated one. */
    bool in_step;    /* Every read is equally stale, so the edges are sharp. */
    double misfit_j2;
} timing;

static void set_timing(const fitter *f, timing t) {
    const int64_t lag_ns = llround(t.lag_s * 1e9), window_ns = llround(t.window_s * 1e9);
    for (size_t i = 0; i < f->readings->list.count; i++) {
        jf_reading *reading = &f->readings->list.items[i];
        *reading = f->stated[i];
        if (window_ns > 0 && !reading->missing && !reading->is_sum)
            reading->start.time_ns = reading->end.time_ns - window_ns;
        if (t.in_step && !reading->missing)
            reading->start.blur_ns = reading->end.blur_ns = 0;
        reading->start.time_ns -= lag_ns;
        reading->end.time_ns -= lag_ns;
    }
    f->result->lag_s = t.lag_s;
    f->result->window_s = t.window_s;
}

/* Replaces the best timing if this one fits better. */
static bool try_timing(const fitter *f, timing t, timing *best) {
    set_timing(f, t);
    if (!fit_anew(f, ROUGH_ROUNDS))
        return false;
    t.misfit_j2 = 0;
    const jf_design *design = &f->result->design;
    for (size_t i = 0; i < design->observations.count; i++) {
        /* A long call's own deviation says nothing of the timing. */
        const double updates = design->observations.items[i].reading.seconds / f->update_s;
        t.misfit_j2 += jf_square(f->result->fit.observations[i].residual_j / fmax(updates, 1));
    }
    if (t.misfit_j2 < best->misfit_j2)
        *best = t;
    return true;
}

/* Steps one field on, then narrows in on the best. Calls that take turns make false minima, which
 * only a good first guess avoids. */
static bool search(const fitter *f, bool of_window, double step_s, double most_s, timing *best) {
    const double *best_s = of_window ? &best->window_s : &best->lag_s;
    timing t = *best;
    double *tried_s = of_window ? &t.window_s : &t.lag_s;
    while ((f->is_thorough || *best_s == *tried_s) && *tried_s + step_s / 2 < most_s) {
        *tried_s += step_s;
        if (!try_timing(f, t, best))
            return false;
    }
    for (int trial = 0; trial < 2 * (LAG_HALVINGS + f->is_thorough); trial++) {
        step_s /= trial % 2 ? -1 : 2;
        *tried_s = *best_s + step_s;
        if (*tried_s > 0 && !try_timing(f, t, best))
            return false;
    }
    return true;
}

static bool search_lag(const fitter *f, timing *best) {
    return search(f, false, LAG_STEP_UPDATES * f->update_s, LONGEST_LAG_UPDATES * f->update_s,
                  best);
}

static void keep_if_clearly_better(timing t, timing *best) {
    if (t.misfit_j2 < (1 - LEAST_LAG_GAIN) * best->misfit_j2)
        *best = t;
}

static bool search_timing(fitter *f, timing *best) {
    if (!try_timing(f, *best, best))
        return false;
    if (f->result->design.observations.count < LEAST_LAG_READINGS ||
        f->result->design.cells.count > MOST_LAG_CELLS)
        return true;
    /* A wide window can put every column into every reading. */
    const jf_design *design = &f->result->design;
    f->is_thorough =
        f->is_guess &&
        (double)design->observations.count * (double)design->columns.count <= MOST_THOROUGH_CELLS;
    timing late = *best, other = *best;
    if (!search_lag(f, &late))
        return false;
    keep_if_clearly_better(late, best);
    if (!f->is_thorough || !f->readings->is_gauge)
        return true;
    if (f->series->update_s > 0) {
        other = (timing){.in_step = true, .misfit_j2 = INFINITY};
        if (!try_timing(f, other, &other) || !search_lag(f, &other))
            return false;
    } else if (f->series->averaging_s == 0) {
        /* With no stated window a value is centred on its read, but a mean ends there. */
        other.window_s = f->update_s;
        other.lag_s = f->update_s / 2;
        if (!search(f, true, fmax(f->update_s, WINDOW_STEP_S), LONGEST_WINDOW_S, &other) ||
            !search_lag(f, &other))
            return false;
    }
    keep_if_clearly_better(other, best);
    return true;
}

static bool find_timing(fitter *f) {
    const size_t count = f->readings->list.count;
    f->update_s = f->series->update_s;
    if (f->update_s == 0 && count <= MOST_GUESSED_READINGS)
        f->update_s = f->readings->period_s;
    if (f->update_s < SLOW_UPDATE_S || f->series->quantity == JF_JOB_CPU)
        return true;
    f->is_guess = !f->readings->shows_updates && count <= MOST_GUESSED_READINGS &&
                  (f->readings->is_gauge || f->series->update_s == 0);
    f->stated = reallocarray(NULL, count, sizeof *f->stated);
    if (!f->stated)
        return false;
    memcpy(f->stated, f->readings->list.items, count * sizeof *f->stated);
    timing best = {.misfit_j2 = INFINITY};
    const bool ok = search_timing(f, &best);
    set_timing(f, best);
    if (f->is_guess)
        f->result->timing_doubt_s = TIMING_DOUBT_SHARE * fmax(f->update_s, best.window_s / 2);
    free(f->stated);
    return ok;
}

/* Reads can be in step with a sensor's updates, and every edge is then off by the same part of its
 * blur. A traced GPU's loops are brief and regular enough for that to move their rows. */
static double doubt_of_edges_s(const jf_readings *readings) {
    double blur_s = 0, count = 0;
    for (size_t i = 0; i < readings->list.count; i++) {
        const jf_reading *reading = &readings->list.items[i];
        blur_s += reading->missing ? 0 : jf_seconds(reading->end.blur_ns);
        count += !reading->missing;
    }
    return blur_s / fmax(count, 1) / sqrt(12);
}

bool jf_sensor_fit_shift(const jf_recording *recording, const jf_timeline *timeline,
                         const jf_series *series, jf_readings *readings, double shift_s,
                         jf_sensor_fit *result) {
    const int64_t shift_ns = llround(shift_s * 1e9);
    for (size_t i = 0; i < readings->list.count; i++) {
        readings->list.items[i].start.time_ns += shift_ns;
        readings->list.items[i].end.time_ns += shift_ns;
    }
    return fit_anew(
        &(fitter){recording, timeline_for(result, timeline), series, readings, .result = result},
        FULL_ROUNDS);
}

bool jf_sensor_fit_make(const jf_recording *recording, const jf_timeline *timeline,
                        const jf_series *series, jf_readings *readings, jf_sensor_fit *result) {
    *result = (jf_sensor_fit){0};
    if (jf_gpu_is_traced(recording, &series->sensor) &&
        !jf_gpu_timeline_make(recording, timeline, &series->sensor, &result->of_gpu))
        return false;
    fitter f = {recording, timeline_for(result, timeline), series, readings, .result = result};
    if (!needs_rows(series))
        return fit_anew(&f, ROUGH_ROUNDS);
    if (!find_timing(&f))
        return false;
    if (result->of_gpu.is_of_gpu)
        result->timing_doubt_s = fmax(result->timing_doubt_s, doubt_of_edges_s(readings));
    if (series->quantity == JF_ENERGY &&
        jf_could_lock_to_updates(readings, (int64_t)(series->update_s * 1e9))) {
        if (!fit_anew(&f, ROUGH_ROUNDS))
            return false;
        jf_fit_follow_drift(&result->fit);
        jf_lock_to_updates(&result->fit, series->update_s, readings);
    }
    return fit_anew(&f, FULL_ROUNDS);
}
