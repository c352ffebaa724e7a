#include "analysis/sensor_fit.h"

#include <math.h>

#include "analysis/statistics.h"
#include "analysis/update_clock.h"

/* A first look at the timing needs no more than a rough fit. */
enum { ROUGH_ROUNDS = 1, FULL_ROUNDS = 4 };

/* The sensors in the total share this many cells, which bounds the time of a long job's report. */
static const double ALL_CELLS = 1.2e6, LEAST_CELLS = 2e5;

/* Sensors that update this slowly have been seen to answer up to about one update late. */
static const double SLOW_UPDATE_S = 0.02;
static const double LAG_STEP_UPDATES = 0.25, LONGEST_LAG_UPDATES = 2;
enum { LAG_HALVINGS = 2, LEAST_LAG_READINGS = 50, MOST_LAG_CELLS = 200000 };

/* A lag is believed only if it takes away this share of the squared residuals. */
static const double LEAST_LAG_GAIN = 0.15;

typedef struct {
    const jf_recording *recording;
    const jf_timeline *timeline;
    const jf_series *series;
    jf_readings *readings;
    jf_sensor_fit *result;
} fitter;

static bool find_background(const fitter *f, jf_background *background) {
    if (f->series->sensor.kind == JF_KIND_GPU)
        return jf_find_gpu_states(f->recording, f->series, f->readings, f->timeline, background);
    /* The estimate is of the job's own CPU time. */
    return f->series->quantity == JF_JOB_CPU || jf_find_other_processes(f->recording, background);
}

static bool find_baseline(const fitter *f, jf_baseline *baseline) {
    const jf_run_info *run = &f->recording->run;
    const jf_calibrated_idle *idle = &f->series->idle;
    if (f->series->quantity == JF_JOB_CPU)
        *baseline =
            (jf_baseline){true, (double)run->cpu.cpu_count * run->cpu.idle_watts_per_cpu, 0, 0};
    else if (jf_uses_calibration(f->series, run))
        *baseline = (jf_baseline){true, idle->watts, idle->error_watts, idle->noise_j2_per_s};
    else
        return jf_baseline_find(&f->result->design, baseline);
    return true;
}

void jf_sensor_fit_free(jf_sensor_fit *result) {
    jf_fit_free(&result->fit);
    jf_design_free(&result->design);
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
    jf_sensor_fit_free(result);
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

static void set_lag(const fitter *f, double lag_s) {
    const int64_t shift_ns = llround(lag_s * 1e9) - llround(f->result->lag_s * 1e9);
    for (size_t i = 0; i < f->readings->list.count; i++) {
        f->readings->list.items[i].start.time_ns -= shift_ns;
        f->readings->list.items[i].end.time_ns -= shift_ns;
    }
    f->result->lag_s = lag_s;
}

static bool try_lag(const fitter *f, double lag_s, double *misfit_j2) {
    set_lag(f, lag_s);
    if (!fit_anew(f, ROUGH_ROUNDS))
        return false;
    *misfit_j2 = 0;
    const jf_design *design = &f->result->design;
    for (size_t i = 0; i < design->observations.count; i++) {
        /* A long call's own deviation says nothing of the timing. */
        const double updates = design->observations.items[i].reading.seconds / f->series->update_s;
        *misfit_j2 += jf_square(f->result->fit.observations[i].residual_j / fmax(updates, 1));
    }
    return true;
}

/* Steps on while the fit improves, then narrows in on the best. */
static bool find_lag(const fitter *f) {
    double step_s = LAG_STEP_UPDATES * f->series->update_s, best_s = 0, at_zero_j2, misfit_j2;
    if (!try_lag(f, 0, &at_zero_j2))
        return false;
    if (f->result->design.observations.count < LEAST_LAG_READINGS ||
        f->result->design.cells.count > MOST_LAG_CELLS)
        return true;
    double best_j2 = at_zero_j2;
    while (best_s + step_s / 2 < LONGEST_LAG_UPDATES * f->series->update_s) {
        if (!try_lag(f, best_s + step_s, &misfit_j2))
            return false;
        if (!(misfit_j2 < best_j2))
            break;
        best_j2 = misfit_j2;
        best_s += step_s;
    }
    for (int trial = 0; trial < 2 * LAG_HALVINGS; trial++) {
        step_s /= trial % 2 ? -1 : 2;
        const double lag_s = best_s + step_s;
        if (lag_s <= 0)
            continue;
        if (!try_lag(f, lag_s, &misfit_j2))
            return false;
        if (misfit_j2 < best_j2) {
            best_j2 = misfit_j2;
            best_s = lag_s;
        }
    }
    set_lag(f, best_j2 < (1 - LEAST_LAG_GAIN) * at_zero_j2 ? best_s : 0);
    return true;
}

bool jf_sensor_fit_make(const jf_recording *recording, const jf_timeline *timeline,
                        const jf_series *series, jf_readings *readings, jf_sensor_fit *result) {
    *result = (jf_sensor_fit){0};
    const fitter f = {recording, timeline, series, readings, result};
    if (!needs_rows(series))
        return fit_anew(&f, ROUGH_ROUNDS);
    if (series->update_s >= SLOW_UPDATE_S && !find_lag(&f))
        return false;
    if (series->quantity == JF_ENERGY &&
        jf_could_lock_to_updates(readings, (int64_t)(series->update_s * 1e9))) {
        if (!fit_anew(&f, ROUGH_ROUNDS))
            return false;
        jf_fit_follow_drift(&result->fit);
        jf_lock_to_updates(&result->fit, series->update_s, readings);
    }
    return fit_anew(&f, FULL_ROUNDS);
}
