/* A node gets its fitted power times its time, and a part of each residual that it may have caused.
 * So a long call gets what the sensor saw during it, and a short one what the fit gives.
 *
 * The errors come from trials: readings are made up from the fitted model with a known truth, split
 * in the same way, and compared with that truth. */
#include "analysis/fit/attribution.h"

#include <math.h>
#include <string.h>

#include "analysis/statistics.h"
#include "base/hash.h"

/* Trials stop early, but not before the least number, once they have visited this many cells. */
enum { LEAST_TRIALS = 32, MOST_TRIALS = 256 };
static const double CELL_BUDGET = 4e7;

/* The other split of untraced energy lies this many standard errors away: inside the interval, with
 * room for an error of its own. */
static const double OTHER_SPLIT_ERRORS = 1.5;

typedef enum { OF_CALL, OF_COMMON, OF_NOISE, OF_EDGE } error_kind;

typedef struct {
    jf_fit *fit;
    const jf_grouping *grouping;
    jf_lanes *nodes, *own, *inclusive;
    jf_lanes total;
    jf_lanes
        signs[1 << JF_LANES]; /* Every pattern, as a look-up is quicker than jf_random_signs. */
    uint64_t seed;
} splitter;

static inline const jf_lanes *signs_of(const splitter *s, error_kind kind, uint64_t key) {
    return &s->signs[jf_hash_mix(s->seed + (key << 3 | kind)) % (1 << JF_LANES)];
}

/* The part of a change common to all that runs which falls on one cell. */
static inline double common_share(const jf_fit *fit, size_t observation, const jf_cell *cell) {
    const double watts = fit->columns[cell->column].scaling_watts;
    return watts > 0 ? watts * cell->seconds / fit->observations[observation].active_j : 0;
}

/* Adds the joules of nodes and of the job, given readings and the powers fitted to them. */
static void split(splitter *s, const jf_lanes *joules, const jf_lanes *watts) {
    const jf_fit *fit = s->fit;
    const jf_design *design = fit->design;
    for (size_t i = 0; i < design->columns.count; i++)
        if (design->columns.items[i].node != JF_NONE)
            s->nodes[design->columns.items[i].node] += design->columns.items[i].seconds * watts[i];
    for (size_t i = 0; i < design->observations.count; i++) {
        const jf_observation *observation = &design->observations.items[i];
        const jf_fitted_observation *fitted = &fit->observations[i];
        const jf_cell *cells = &design->cells.items[observation->first_cell];
        if (!observation->in_job)
            continue;
        jf_lanes predicted = {0};
        for (size_t c = 0; c < observation->cell_count; c++)
            predicted += (double)cells[c].seconds * watts[cells[c].column];
        const jf_lanes seen = observation->reading.missing ? predicted : joules[i];
        const jf_lanes residual_per_j2 = (seen - predicted) / fitted->variance_j2;
        const jf_lanes common =
            residual_per_j2 * fitted->common_j2 +
            (double)cells[JF_OVERLAP_CELL].seconds * watts[design->overlap_column];
        s->total += seen - observation->reading.seconds * watts[design->idle_column];
        for (size_t c = JF_FIRST_ACTIVE_CELL; c < observation->cell_count; c++) {
            const uint32_t column = cells[c].column, node = design->columns.items[column].node;
            const jf_lanes extra = residual_per_j2 * (fit->columns[column].deviation_w2 *
                                                      jf_square(cells[c].spread_s)) +
                                   common * common_share(fit, i, &cells[c]);
            if (node != JF_NONE)
                s->nodes[node] += extra;
            else
                s->total -= extra + (double)cells[c].seconds * watts[column];
        }
    }
}

static void draw_true_watts(splitter *s) {
    jf_fit *fit = s->fit;
    const jf_design *design = fit->design;
    jf_fit_draw_watts(fit, ~s->seed);
    for (size_t i = 0; i < design->columns.count; i++)
        if (design->columns.items[i].node != JF_NONE)
            s->nodes[design->columns.items[i].node] -=
                design->columns.items[i].seconds * fit->drawn_watts[i];
}

/* Makes up one observation, and takes its truth off the nodes and the total. */
static void draw_observation(splitter *s, size_t index, uint64_t moment) {
    const jf_fit *fit = s->fit;
    const jf_design *design = fit->design;
    const jf_observation *observation = &design->observations.items[index];
    const jf_fitted_observation *fitted = &fit->observations[index];
    const jf_cell *cells = &design->cells.items[observation->first_cell];
    const jf_lanes common =
        *signs_of(s, OF_COMMON, moment) * sqrt(fitted->common_j2) +
        (double)cells[JF_OVERLAP_CELL].seconds * fit->drawn_watts[design->overlap_column];
    jf_lanes in_job = *signs_of(s, OF_NOISE, moment) * sqrt(fitted->noise_j2), outside = {0};
    for (size_t c = JF_FIRST_ACTIVE_CELL; c < observation->cell_count; c++) {
        const uint32_t column = cells[c].column, node = design->columns.items[column].node;
        const jf_lanes extra = *signs_of(s, OF_CALL, cells[c].key) *
                                   (sqrt(fit->columns[column].deviation_w2) * cells[c].spread_s) +
                               common * common_share(fit, index, &cells[c]);
        const jf_lanes joules = extra + (double)cells[c].seconds * fit->drawn_watts[column];
        if (node == JF_NONE) {
            outside += joules;
        } else {
            in_job += joules;
            s->nodes[node] -= extra;
        }
    }
    if (observation->in_job)
        s->total -= in_job;
    fit->joules[index] = in_job + outside +
                         observation->reading.seconds * fit->drawn_watts[design->idle_column] +
                         *signs_of(s, OF_EDGE, index + 1) * sqrt(fitted[1].start_timing_j2) -
                         *signs_of(s, OF_EDGE, index) * sqrt(fitted[0].start_timing_j2);
}

static void start_split(splitter *s) {
    memset(s->nodes, 0, s->grouping->timeline->nodes.count * sizeof *s->nodes);
    s->total = (jf_lanes){0};
}

static void sum_into_rows(splitter *s) {
    jf_lanes remainder = s->total;
    for (size_t i = 0; i < s->grouping->timeline->nodes.count; i++)
        remainder -= s->nodes[i];
    s->nodes[JF_NODE_UNATTRIBUTED] += remainder;
    jf_grouping_sum(s->grouping, s->nodes, s->own, s->inclusive);
}

static void add_squares(const jf_lanes *errors, jf_net *net) {
    for (int lane = 0; lane < JF_LANES; lane++)
        net->variance_j2 += jf_square((*errors)[lane]);
}

/* Returns how many passes over the cells it took. */
static size_t run_trials(splitter *s, jf_attribution *result) {
    jf_fit *fit = s->fit;
    start_split(s);
    draw_true_watts(s);
    /* Readings that average over the same time share their noise. */
    double moment = 0;
    for (size_t i = 0; i < fit->design->observations.count; i++) {
        draw_observation(s, i, (uint64_t)moment);
        moment += 1 / jf_observation_redundancy(&fit->design->observations.items[i]);
    }
    const size_t passes = jf_fit_solve_afresh(fit);
    split(s, fit->joules, fit->watts);
    sum_into_rows(s);
    add_squares(&s->total, &result->total);
    for (size_t row = 0; row < s->grouping->row_count; row++) {
        add_squares(&s->own[row], &result->own[row]);
        add_squares(&s->inclusive[row], &result->inclusive[row]);
    }
    return passes + 6;
}

static void find_errors(splitter *s, jf_attribution *result) {
    for (size_t bits = 0; bits < 1 << JF_LANES; bits++)
        for (int lane = 0; lane < JF_LANES; lane++)
            s->signs[bits][lane] = bits >> lane & 1 ? 1 : -1;
    double trials = 0, cells_visited = 0;
    const double budget = result->few_trials ? CELL_BUDGET / 100 : CELL_BUDGET;
    while (trials < LEAST_TRIALS || (trials < MOST_TRIALS && cells_visited < budget)) {
        s->seed = jf_hash_mix(s->seed);
        cells_visited += (double)run_trials(s, result) * (double)s->fit->design->cells.count;
        trials += JF_LANES;
    }
    result->total.variance_j2 /= trials;
    for (size_t row = 0; row < s->grouping->row_count; row++) {
        result->own[row].variance_j2 /= trials;
        result->inclusive[row].variance_j2 /= trials;
    }
}

/* Leaves the joules in the first lane. */
static void find_joules(splitter *s) {
    jf_fit *fit = s->fit;
    const jf_design *design = fit->design;
    jf_fit_forbid_negative(fit);
    for (size_t i = 0; i < design->observations.count; i++)
        fit->joules[i] = (jf_lanes){design->observations.items[i].reading.joules};
    for (size_t i = 0; i < design->columns.count; i++)
        fit->watts[i] = (jf_lanes){fit->columns[i].watts};
    start_split(s);
    split(s, fit->joules, fit->watts);
    for (size_t i = 0; i < s->grouping->timeline->nodes.count; i++)
        s->nodes[i][0] = fmax(s->nodes[i][0], 0);
    sum_into_rows(s);
}

static double activity_joules(const jf_fit *fit, size_t column) {
    const jf_column *found = &fit->design->columns.items[column];
    return found->role == JF_ROLE_ACTIVITY ? fmax(fit->columns[column].watts, 0) * found->seconds
                                           : 0;
}

/* Where a GPU's trace has a gap, its energy went to the open calls. It may just as well belong to
 * those that launched the traced work, in the same shares. */
static void allow_for_guesses(splitter *s, jf_attribution *result) {
    const jf_design *design = s->fit->design;
    double guessed_j = 0, traced_j = 0;
    for (size_t i = 0; i < design->columns.count; i++)
        *(design->columns.items[i].is_guess ? &guessed_j : &traced_j) += activity_joules(s->fit, i);
    if (guessed_j <= 0 || traced_j <= 0)
        return;
    start_split(s);
    for (size_t i = 0; i < design->columns.count; i++) {
        const jf_column *column = &design->columns.items[i];
        if (column->role == JF_ROLE_ACTIVITY)
            s->nodes[column->node][0] += activity_joules(s->fit, i) / OTHER_SPLIT_ERRORS *
                                         (column->is_guess ? 1 : -guessed_j / traced_j);
    }
    sum_into_rows(s);
    for (size_t row = 0; row < s->grouping->row_count; row++) {
        add_squares(&s->own[row], &result->own[row]);
        add_squares(&s->inclusive[row], &result->inclusive[row]);
    }
}

static splitter *make_splitter(jf_fit *fit, const jf_grouping *grouping) {
    splitter *s;
    if (!JF_ARENA_FILL(&fit->arena, s, 1) ||
        !JF_ARENA_FILL(&fit->arena, s->nodes, grouping->timeline->nodes.count) ||
        !JF_ARENA_FILL(&fit->arena, s->own, grouping->row_count) ||
        !JF_ARENA_FILL(&fit->arena, s->inclusive, grouping->row_count))
        return NULL;
    s->fit = fit;
    s->grouping = grouping;
    return s;
}

static double held_watts(const jf_fit *fit) {
    for (size_t i = 0; i < fit->design->columns.count; i++) {
        const jf_column *column = &fit->design->columns.items[i];
        if (column->node == JF_NODE_GPU_HELD && column->seconds > 0)
            return fit->columns[i].watts;
    }
    return 0;
}

bool jf_attribute(jf_fit *fit, const jf_grouping *grouping, jf_attribution *result) {
    splitter *s = make_splitter(fit, grouping);
    if (!s)
        return false;
    /* Pinning a power at zero would hide its doubt, so the errors are found first. */
    find_errors(s, result);
    find_joules(s);
    result->idle = (jf_found_idle){true,
                                   fit->baseline.measured,
                                   fit->columns[fit->design->idle_column].watts,
                                   fit->baseline.error_watts,
                                   fit->baseline.noise_j2_per_s,
                                   held_watts(fit)};
    result->total.joules = s->total[0];
    for (size_t row = 0; row < grouping->row_count; row++) {
        result->own[row].joules = s->own[row][0];
        result->inclusive[row].joules = s->inclusive[row][0];
    }
    allow_for_guesses(s, result);
    return true;
}

bool jf_attribution_widen(jf_fit *rival, const jf_grouping *grouping, double weight,
                          jf_attribution *result) {
    splitter *s = make_splitter(rival, grouping);
    if (!s)
        return false;
    find_joules(s);
    result->total.variance_j2 += weight * jf_square(s->total[0] - result->total.joules);
    for (size_t row = 0; row < grouping->row_count; row++) {
        jf_net *own = &result->own[row], *inclusive = &result->inclusive[row];
        own->variance_j2 += weight * jf_square(s->own[row][0] - own->joules);
        inclusive->variance_j2 += weight * jf_square(s->inclusive[row][0] - inclusive->joules);
    }
    return true;
}
