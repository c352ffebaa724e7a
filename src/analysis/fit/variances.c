/* How large each kind of error is, learnt from the residuals. Each size is multiplied by the
 * variance that the residuals show over the variance that was expected, in the observations where
 * that kind matters. The fixed point is the most likely size. */
#include <math.h>

#include "analysis/fit/fit.h"
#include "analysis/statistics.h"

/* Even a call of no power may deviate as if it had this share of the typical power. */
static const double LEAST_POWER_SHARE = 0.1;

/* Until the residuals say otherwise, calls of one activity differ by about this share. */
static const double USUAL_DEVIATION = 0.3, LEAST_DEVIATION = 0.02;

/* How many observations a column needs before its own deviation outweighs the common figure. */
static const double COLUMN_PRIOR_WEIGHT = 2;

static double predicted_watts(const jf_fit *fit, size_t index) {
    return fit->columns[fit->design->idle_column].watts +
           fit->observations[index].active_j /
               fit->design->observations.items[index].reading.seconds;
}

double jf_fit_edge_watts(const jf_fit *fit, size_t edge) {
    const size_t before = edge - (edge > 0),
                 after = edge - (edge == fit->design->observations.count);
    return sqrt((jf_square(predicted_watts(fit, before)) + jf_square(predicted_watts(fit, after))) /
                2);
}

/* An edge that falls anywhere in its blur moves energy between the readings on either side. */
static void apply_timing(jf_fit *fit) {
    const jf_design *design = fit->design;
    const size_t count = design->observations.count;
    for (size_t edge = 0; edge <= count && count > 0 && !design->is_gauge; edge++) {
        const jf_reading *reading = &design->observations.items[edge - (edge == count)].reading;
        const int64_t blur_ns = edge < count ? reading->start.blur_ns : reading->end.blur_ns;
        fit->observations[edge].start_timing_j2 =
            fit->timing_factor * jf_square(jf_fit_edge_watts(fit, edge) * jf_seconds(blur_ns)) / 12;
    }
}

void jf_fit_apply_variances(jf_fit *fit) {
    const jf_design *design = fit->design;
    for (size_t i = 0; i < design->columns.count; i++) {
        jf_fitted_column *column = &fit->columns[i];
        column->deviation_w2 =
            fit->deviation_share2 * column->deviation_factor *
            jf_square(fmax(column->watts, 0) + LEAST_POWER_SHARE * fit->typical_watts);
    }
    apply_timing(fit);
    for (size_t i = 0; i < design->observations.count; i++) {
        const jf_observation *observation = &design->observations.items[i];
        const jf_reading *reading = &observation->reading;
        const jf_cell *cells = &design->cells.items[observation->first_cell];
        jf_fitted_observation *fitted = &fit->observations[i];
        fitted->noise_j2 = fit->noise_j2_per_s * jf_square(reading->seconds) /
                           jf_edges_apart_s(reading->start, reading->end);
        fitted->common_j2 = fit->common_share2 * jf_square(fitted->active_j);
        double variance_j2 = fitted->noise_j2 + fitted->common_j2 + fitted[0].start_timing_j2 +
                             fitted[1].start_timing_j2;
        for (size_t c = JF_FIRST_ACTIVE_CELL; c < observation->cell_count; c++)
            variance_j2 +=
                fit->columns[cells[c].column].deviation_w2 * jf_square(cells[c].spread_s);
        fitted->variance_j2 = variance_j2;
    }
}

typedef struct {
    double shown, expected;
} evidence;

/* Only timing errors pull neighbouring residuals in opposite directions, so that is how they are
 * told from the rest. A sensor may be staler than it claims, but is never taken to be fresher. */
static void update_timing(jf_fit *fit) {
    evidence opposition = {0};
    for (size_t i = 1; i < fit->design->observations.count; i++) {
        const jf_fitted_observation *a = &fit->observations[i - 1], *b = a + 1;
        if (fit->weights[i - 1] == 0 || fit->weights[i] == 0)
            continue;
        const double weight = b->start_timing_j2 / (a->variance_j2 * b->variance_j2);
        opposition.shown -= weight * a->residual_j * b->residual_j;
        opposition.expected += weight * b->start_timing_j2 * sqrt(a->freedom * b->freedom);
    }
    const double ratio = (opposition.shown + 0.1) / (opposition.expected + 0.1);
    fit->timing_factor = fmax(fit->timing_factor * fmin(fmax(ratio, 0.5), 4), 1);
}

void jf_fit_update_variances(jf_fit *fit) {
    const jf_design *design = fit->design;
    evidence noise = {0}, common = {0}, deviation = {0};
    for (size_t i = 0; i < design->columns.count; i++)
        fit->columns[i].shown = fit->columns[i].expected = 0;
    for (size_t i = 0; i < design->observations.count; i++) {
        const jf_observation *observation = &design->observations.items[i];
        const jf_fitted_observation *fitted = &fit->observations[i];
        if (observation->reading.missing)
            continue;
        const double per_j2 = 1 / (fitted->variance_j2 * jf_observation_redundancy(observation));
        const double shown = jf_square(fitted->residual_j) / fitted->variance_j2 * per_j2;
        const double expected = fitted->freedom * per_j2;
        noise.shown += shown * fitted->noise_j2;
        noise.expected += expected * fitted->noise_j2;
        common.shown += shown * fitted->common_j2;
        common.expected += expected * fitted->common_j2;
        const jf_cell *cells = &design->cells.items[observation->first_cell];
        for (size_t c = JF_FIRST_ACTIVE_CELL; c < observation->cell_count; c++) {
            jf_fitted_column *column = &fit->columns[cells[c].column];
            const double variance_j2 = column->deviation_w2 * jf_square(cells[c].spread_s);
            column->shown += shown * variance_j2;
            column->expected += expected * variance_j2;
        }
    }

    /* The common deviation takes the step that the columns ask for, each counted once. */
    for (size_t i = 0; i < design->columns.count; i++) {
        const jf_fitted_column *column = &fit->columns[i];
        const double weight = 1 / (column->expected + COLUMN_PRIOR_WEIGHT);
        deviation.shown += weight * column->shown * column->deviation_factor;
        deviation.expected += weight * column->expected;
    }
    const double earlier_share2 = fit->deviation_share2;
    fit->deviation_share2 =
        fmax((earlier_share2 * deviation.shown + 0.1 * jf_square(USUAL_DEVIATION)) /
                 (deviation.expected + 0.1),
             jf_square(LEAST_DEVIATION));
    for (size_t i = 0; i < design->columns.count; i++) {
        jf_fitted_column *column = &fit->columns[i];
        const double factor = column->deviation_factor * earlier_share2 / fit->deviation_share2;
        column->deviation_factor = (factor * column->shown + COLUMN_PRIOR_WEIGHT) /
                                   (column->expected + COLUMN_PRIOR_WEIGHT);
    }
    fit->common_share2 *= (common.shown + 1) / (common.expected + 1);
    fit->noise_j2_per_s = fmax(fit->noise_j2_per_s * (noise.shown + 1) / (noise.expected + 1),
                               fit->baseline.noise_j2_per_s + jf_square(1e-4 * fit->typical_watts));
    update_timing(fit);
}
