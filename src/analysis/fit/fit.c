#include "analysis/fit/fit.h"

#include <math.h>
#include <string.h>

#include "analysis/statistics.h"

enum { VARIANCE_STEPS = 6, MOST_SIGN_ROUNDS = 5 };

/* Spreads of the prior, as shares of the typical power. They are wide, so that where the readings
 * cannot tell two names apart the interval covers any sensible split. */
static const double FAMILY_SPREAD = 0.7, OWN_SPREAD = 0.35, PINNED_SPREAD = 1e-6;

/* Many names that turn out alike narrow them. The wide spreads count for this many names. */
enum { SPREAD_PRIOR_WEIGHT = 10 };
static const double LEAST_SPREAD_FACTOR = 0.25;

/* Drift is followed in stretches of this many observations, each expected within this of the mean.
 */
enum { DRIFT_OBSERVATIONS = 128 };
static const double DRIFT_SPREAD = 0.1;

/* -1 would mean that threads take turns, and 0 that their powers add up. */
static const double OVERLAP_SPREAD = 0.5;

/* A traced GPU can pause for most of a job, well above idle. That is not its kernels' doing. */
static double joules_of_pauses(const jf_fit *fit) {
    const jf_design *design = fit->design;
    double pause_j = 0, pause_s = 0, all_s = 0;
    for (size_t i = 0; design->is_of_gpu && i < design->observations.count; i++) {
        const jf_observation *observation = &design->observations.items[i];
        const jf_reading *reading = &observation->reading;
        if (reading->missing || jf_observation_is_quiet(observation))
            continue;
        bool is_pause = true;
        for (size_t c = JF_FIRST_ACTIVE_CELL; c < observation->cell_count; c++) {
            const jf_cell *cell = &design->cells.items[observation->first_cell + c];
            is_pause &= design->columns.items[cell->column].role == JF_ROLE_BACKGROUND;
        }
        all_s += reading->seconds;
        pause_s += is_pause ? reading->seconds : 0;
        pause_j += is_pause ? reading->joules - fit->baseline.watts * reading->seconds : 0;
    }
    return pause_s > 0 ? fmax(pause_j, 0) / pause_s * all_s : 0;
}

static void find_scale(jf_fit *fit) {
    const jf_design *design = fit->design;
    double net_j = -joules_of_pauses(fit), busy_s = 0, positive_j = 0, power_weighted = 0;
    for (size_t i = 0; i < design->observations.count; i++) {
        const jf_observation *observation = &design->observations.items[i];
        const jf_reading *reading = &observation->reading;
        if (reading->missing || jf_observation_is_quiet(observation))
            continue;
        const double joules = reading->joules - fit->baseline.watts * reading->seconds;
        net_j += joules;
        positive_j += fmax(joules, 0);
        power_weighted += jf_square(fmax(joules, 0)) / reading->seconds;
        for (size_t c = JF_FIRST_ACTIVE_CELL; c < observation->cell_count; c++) {
            const jf_cell *cell = &design->cells.items[observation->first_cell + c];
            busy_s +=
                design->columns.items[cell->column].role == JF_ROLE_BACKGROUND ? 0 : cell->seconds;
        }
    }
    fit->mean_watts = net_j > 0 && busy_s > 0 ? net_j / busy_s : 0;
    /* The power at which the energy was spent says more than its mean over a mostly idle job. */
    const double spending_watts = positive_j > 0 ? power_weighted / positive_j : 0;
    fit->typical_watts =
        fmax(fmax(spending_watts, fit->mean_watts), fmax(fit->baseline.watts / 2, 1e-3));
}

static jf_prior pinned(const jf_fit *fit, double watts) {
    return (jf_prior){watts, jf_square(PINNED_SPREAD * fit->typical_watts), JF_NONE};
}

static jf_prior prior_of(const jf_fit *fit, size_t index) {
    const jf_column *column = &fit->design->columns.items[index];
    if (index == fit->design->idle_column && !fit->baseline.measured)
        return (jf_prior){fit->baseline.watts,
                          jf_square(fit->baseline.error_watts + 1e-3 * fit->typical_watts),
                          JF_NONE};
    if (column->role == JF_ROLE_IDLE)
        return pinned(fit, fit->baseline.watts);
    if (column->role == JF_ROLE_OVERLAP)
        return (jf_prior){-fit->overlap_effect, jf_square(OVERLAP_SPREAD), JF_NONE};
    if (column->prior_spread_watts > 0)
        return (jf_prior){column->prior_watts, jf_square(column->prior_spread_watts), JF_NONE};
    /* A column that has turned out far from the rest is let go further, as under a heavy tail. */
    const double spread2 = column->family == JF_NONE
                               ? jf_square(OWN_SPREAD) + jf_square(FAMILY_SPREAD)
                               : jf_square(OWN_SPREAD) * fit->spread_factor2;
    const bool is_pause = fit->design->is_of_gpu && column->role == JF_ROLE_BACKGROUND;
    const double mean_watts = is_pause ? 0 : fit->mean_watts;
    const double variance = spread2 * jf_square(fit->typical_watts) +
                            jf_square((fit->columns[index].watts - mean_watts) / 2);
    return (jf_prior){mean_watts, variance, column->family};
}

static void predict(jf_fit *fit) {
    const jf_design *design = fit->design;
    for (size_t i = 0; i < design->columns.count; i++) {
        const jf_role role = design->columns.items[i].role;
        const bool scales = role == JF_ROLE_ACTIVITY || role == JF_ROLE_OUTSIDE;
        fit->columns[i].scaling_watts = scales ? fmax(fit->columns[i].watts, 0) : 0;
    }
    for (size_t i = 0; i < design->observations.count; i++) {
        const jf_observation *observation = &design->observations.items[i];
        const jf_cell *cells = &design->cells.items[observation->first_cell];
        double predicted_j = 0, active_j = 0;
        for (size_t c = 0; c < observation->cell_count; c++) {
            predicted_j += cells[c].seconds * fit->columns[cells[c].column].watts;
            active_j += cells[c].seconds * fit->columns[cells[c].column].scaling_watts;
        }
        fit->observations[i].active_j = active_j;
        fit->observations[i].residual_j =
            observation->reading.missing ? 0 : observation->reading.joules - predicted_j;
    }
}

static void solve(jf_fit *fit) {
    const jf_design *design = fit->design;
    for (size_t i = 0; i < design->observations.count; i++) {
        const jf_observation *observation = &design->observations.items[i];
        const jf_cell *cells = &design->cells.items[observation->first_cell];
        double joules = observation->reading.joules;
        for (size_t c = 0; c < observation->cell_count; c++)
            joules -= cells[c].seconds * fit->priors[cells[c].column].mean;
        fit->joules[i] = (jf_lanes){joules};
    }
    for (size_t i = 0; i < design->columns.count; i++) {
        const bool is_pinned = fit->priors[i].variance <= pinned(fit, 0).variance;
        fit->watts[i] = (jf_lanes){is_pinned ? 0 : fit->columns[i].watts - fit->priors[i].mean};
    }
    jf_solver_set_priors(fit->solver, fit->priors, fit->family_variance_w2);
    jf_solver_solve(fit->solver, false, fit->joules, fit->watts);
    for (size_t i = 0; i < design->columns.count; i++)
        fit->columns[i].watts = fit->priors[i].mean + fit->watts[i][0];
    predict(fit);
}

static void scale_cell(jf_design *design, jf_cell *cell, double factor) {
    design->columns.items[cell->column].seconds += cell->seconds * (factor - 1);
    cell->seconds = (float)(cell->seconds * factor);
    cell->spread_s = (float)(cell->spread_s * factor);
}

void jf_fit_follow_drift(jf_fit *fit) {
    jf_design *design = fit->design;
    const size_t total = design->observations.count;
    for (size_t first = 0, end; total >= 2 * DRIFT_OBSERVATIONS && first < total; first = end) {
        end = total - first < 2 * DRIFT_OBSERVATIONS ? total : first + DRIFT_OBSERVATIONS;
        double excess = 0, precision = 1 / jf_square(DRIFT_SPREAD);
        for (size_t i = first; i < end; i++) {
            const jf_fitted_observation *fitted = &fit->observations[i];
            excess += fit->weights[i] * fitted->active_j * fitted->residual_j;
            precision += fit->weights[i] * jf_square(fitted->active_j);
        }
        const double factor = fmin(fmax(1 + excess / precision, 0.5), 2);
        for (size_t i = first; i < end; i++) {
            const jf_observation *observation = &design->observations.items[i];
            for (size_t c = JF_FIRST_ACTIVE_CELL; c < observation->cell_count; c++) {
                jf_cell *cell = &design->cells.items[observation->first_cell + c];
                if (design->columns.items[cell->column].role == JF_ROLE_ACTIVITY)
                    scale_cell(design, cell, factor);
            }
        }
    }
    predict(fit);
}

/* Power is scaled by 1 + effect * overlap. That is not linear in the unknowns, so each round folds
 * the last step into the cells, and the overlap cells then give the slope for the next step. */
static void step_overlap(jf_fit *fit) {
    jf_design *design = fit->design;
    const double earlier = fit->overlap_effect;
    fit->overlap_effect = fmin(fmax(earlier + fit->columns[design->overlap_column].watts, -1), 1);
    fit->columns[design->overlap_column].watts = 0;
    for (size_t i = 0; i < design->observations.count; i++) {
        const jf_observation *observation = &design->observations.items[i];
        if (!observation->overlaps)
            continue;
        jf_cell *cells = &design->cells.items[observation->first_cell];
        double slope_j = 0;
        for (size_t c = JF_FIRST_ACTIVE_CELL; c < observation->cell_count; c++) {
            jf_cell *cell = &cells[c];
            const double earlier_gain = 1 + earlier * cell->overlap;
            const double change = (1 + fit->overlap_effect * cell->overlap) / earlier_gain;
            slope_j += cell->seconds / earlier_gain * cell->overlap *
                       fit->columns[cell->column].scaling_watts;
            scale_cell(design, cell, change);
        }
        cells[JF_OVERLAP_CELL].seconds = (float)slope_j;
    }
    predict(fit);
}

/* The share of an observation's error that stays in its residual. A call that happens once has
 * none: the fit matches it exactly, and its residual says nothing of the error's size. */
static void find_freedom(jf_fit *fit) {
    const jf_design *design = fit->design;
    for (uint32_t i = 0; i < design->columns.count; i++)
        fit->watts[i][0] = 1 / jf_solver_precision(fit->solver, i);
    for (size_t i = 0; i < design->observations.count; i++) {
        const jf_observation *observation = &design->observations.items[i];
        const jf_cell *cells = &design->cells.items[observation->first_cell];
        double leverage = 0;
        for (size_t c = 0; c < observation->cell_count; c++)
            leverage += jf_square(cells[c].seconds) * fit->watts[cells[c].column][0];
        fit->observations[i].freedom = fmax(1 - leverage * fit->weights[i], 0);
    }
}

void jf_fit_draw_watts(jf_fit *fit, uint64_t seed) {
    for (uint64_t i = 0; i < fit->design->columns.count; i++) {
        const jf_prior *prior = &fit->priors[i];
        const bool is_measured_idle = i == fit->design->idle_column && fit->baseline.measured;
        jf_lanes own, shared = {0};
        jf_random_signs(seed + 2 * i, &own);
        if (prior->family != JF_NONE)
            jf_random_signs(seed + 2 * (uint64_t)prior->family + 1, &shared);
        fit->drawn_watts[i] =
            own * (is_measured_idle ? fit->baseline.error_watts : sqrt(prior->variance)) +
            shared * sqrt(fit->family_variance_w2);
    }
}

size_t jf_fit_solve_afresh(jf_fit *fit) {
    memset(fit->watts, 0, fit->design->columns.count * sizeof *fit->watts);
    return jf_solver_solve(fit->solver, true, fit->joules, fit->watts);
}

/* Sets how far the powers have moved from their prior against how many of them the readings are
 * able to move (MacKay's evidence rule). That number comes from fitting made-up powers. */
static void update_spread(jf_fit *fit) {
    const jf_design *design = fit->design;
    jf_lanes moved, movable;
    jf_solver_prior_dot(fit->solver, fit->watts, fit->watts, &moved);
    jf_fit_draw_watts(fit, 0);
    for (size_t i = 0; i < design->observations.count; i++) {
        const jf_observation *observation = &design->observations.items[i];
        const jf_cell *cells = &design->cells.items[observation->first_cell];
        fit->joules[i] = (jf_lanes){0};
        for (size_t c = JF_FIRST_ACTIVE_CELL; c < observation->cell_count; c++)
            fit->joules[i] += (double)cells[c].seconds * fit->drawn_watts[cells[c].column];
    }
    jf_fit_solve_afresh(fit);
    jf_solver_prior_dot(fit->solver, fit->drawn_watts, fit->watts, &movable);
    double count = 0;
    for (int lane = 0; lane < JF_LANES; lane++)
        count += fmax(movable[lane], 0) / JF_LANES;
    const double factor2 =
        (fit->spread_factor2 * moved[0] + SPREAD_PRIOR_WEIGHT) / (count + SPREAD_PRIOR_WEIGHT);
    fit->spread_factor2 = fmin(fmax(factor2, jf_square(LEAST_SPREAD_FACTOR)), 1);
}

static void refit(jf_fit *fit) {
    const jf_design *design = fit->design;
    step_overlap(fit);
    fit->family_variance_w2 = jf_square(FAMILY_SPREAD * fit->typical_watts) * fit->spread_factor2;
    for (size_t i = 0; i < design->columns.count; i++)
        fit->priors[i] = prior_of(fit, i);
    jf_fit_apply_variances(fit);
    for (size_t i = 0; i < design->observations.count; i++) {
        const jf_observation *observation = &design->observations.items[i];
        const double variance_j2 =
            fit->observations[i].variance_j2 * jf_observation_redundancy(observation);
        fit->weights[i] = observation->reading.missing ? 0 : 1 / variance_j2;
    }
    jf_solver_set_weights(fit->solver, fit->weights);
    solve(fit);
}

bool jf_fit_make(jf_design *design, jf_baseline baseline, int rounds, jf_fit *fit) {
    *fit = (jf_fit){.design = design,
                    .baseline = baseline,
                    .solver = jf_solver_create(design),
                    .deviation_share2 = jf_square(0.2),
                    .common_share2 = jf_square(0.03),
                    .timing_factor = 1,
                    .spread_factor2 = 1};
    const size_t columns = design->columns.count, observations = design->observations.count;
    if (!fit->solver || !JF_ARENA_FILL(&fit->arena, fit->priors, columns) ||
        !JF_ARENA_FILL(&fit->arena, fit->columns, columns) ||
        !JF_ARENA_FILL(&fit->arena, fit->watts, columns) ||
        !JF_ARENA_FILL(&fit->arena, fit->drawn_watts, columns) ||
        !JF_ARENA_FILL(&fit->arena, fit->observations, observations + 1) ||
        !JF_ARENA_FILL(&fit->arena, fit->weights, observations) ||
        !JF_ARENA_FILL(&fit->arena, fit->joules, observations))
        return false;
    find_scale(fit);
    fit->noise_j2_per_s = baseline.noise_j2_per_s + jf_square(1e-4 * fit->typical_watts);
    for (size_t i = 0; i < columns; i++)
        fit->columns[i] = (jf_fitted_column){prior_of(fit, i).mean, .deviation_factor = 1};
    predict(fit);
    for (int round = 1; round < rounds; round++) {
        refit(fit);
        if (round > 1 && design->family_count > SPREAD_PRIOR_WEIGHT)
            update_spread(fit);
        jf_fit_follow_drift(fit);
        find_freedom(fit);
        for (int step = 0; step < VARIANCE_STEPS; step++) {
            jf_fit_apply_variances(fit);
            jf_fit_update_variances(fit);
        }
    }
    refit(fit);
    return true;
}

void jf_fit_forbid_negative(jf_fit *fit) {
    const jf_design *design = fit->design;
    for (int round = 0; round < MOST_SIGN_ROUNDS; round++) {
        bool any_pinned = false;
        for (size_t i = 0; i < design->columns.count; i++) {
            const bool is_power =
                design->columns.items[i].node != JF_NONE || i == design->idle_column;
            if (is_power && fit->columns[i].watts < -1e-4 * fit->typical_watts) {
                fit->priors[i] = pinned(fit, 0);
                any_pinned = true;
            }
        }
        if (!any_pinned)
            return;
        solve(fit);
    }
}

void jf_fit_free(jf_fit *fit) {
    jf_solver_free(fit->solver);
    jf_arena_free(&fit->arena);
    *fit = (jf_fit){0};
}
