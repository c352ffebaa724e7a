/* Conjugate gradients on the normal equations. The preconditioner is an exact Cholesky factor for
 * the heaviest columns and the diagonal for the others. So the usual job is solved in one step, and
 * one with thousands of names needs no square matrix. */
#include "analysis/fit/solver.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/size.h"

enum { MOST_EXACT_COLUMNS = 512 };

/* A large table gets fewer steps. What that leaves unsolved shows in the intervals, since their
 * trials are solved in the same way. */
enum { MOST_STEPS = 100, LEAST_STEPS = 8, MOST_CELL_STEPS = 8000000 };

/* Of the remaining error, in squared standard errors per column. */
static const double TOLERANCE = 1e-4;

struct jf_solver {
    const jf_design *design;
    const double *weights;
    const jf_prior *priors;
    size_t column_count, exact_count;
    uint32_t *exact_columns; /* The columns of the exact block. */
    uint32_t *exact_place;   /* For each column, its place there or JF_NONE. */
    jf_cell *exact_cells;    /* Scratch for one observation. */
    double *gram, *factor;   /* Lower triangles, by rows. */
    double *data_precision;  /* For each column. */
    double *family_coupling; /* For each family. */
    jf_lanes *family_sums, *exact_values, *residual, *direction, *product, *preconditioned;
    jf_arena arena;
};

typedef struct {
    double seconds;
    uint32_t column;
} ranked_column;

static int compare_heavier(const void *left, const void *right) {
    const ranked_column *a = left, *b = right;
    if (a->seconds != b->seconds)
        return a->seconds > b->seconds ? -1 : 1;
    return (a->column > b->column) - (a->column < b->column);
}

static void choose_exact_columns(jf_solver *solver, ranked_column *ranking) {
    for (uint32_t i = 0; i < solver->column_count; i++) {
        const jf_column *column = &solver->design->columns.items[i];
        ranking[i] =
            (ranked_column){column->role == JF_ROLE_ACTIVITY ? column->seconds : INFINITY, i};
        solver->exact_place[i] = JF_NONE;
    }
    qsort(ranking, solver->column_count, sizeof *ranking, compare_heavier);
    for (uint32_t place = 0; place < solver->exact_count; place++) {
        solver->exact_columns[place] = ranking[place].column;
        solver->exact_place[ranking[place].column] = place;
    }
}

jf_solver *jf_solver_create(const jf_design *design) {
    jf_solver *solver = calloc(1, sizeof *solver);
    if (!solver)
        return NULL;
    const size_t columns = design->columns.count, exact = JF_MIN(columns, MOST_EXACT_COLUMNS);
    *solver = (jf_solver){.design = design, .column_count = columns, .exact_count = exact};
    jf_arena *arena = &solver->arena;
    ranked_column *ranking;
    if (!JF_ARENA_FILL(arena, ranking, columns) ||
        !JF_ARENA_FILL(arena, solver->exact_columns, exact) ||
        !JF_ARENA_FILL(arena, solver->exact_place, columns) ||
        !JF_ARENA_FILL(arena, solver->exact_cells, exact) ||
        !JF_ARENA_FILL(arena, solver->gram, exact * exact) ||
        !JF_ARENA_FILL(arena, solver->factor, exact * exact) ||
        !JF_ARENA_FILL(arena, solver->data_precision, columns) ||
        !JF_ARENA_FILL(arena, solver->family_coupling, design->family_count) ||
        !JF_ARENA_FILL(arena, solver->family_sums, design->family_count) ||
        !JF_ARENA_FILL(arena, solver->exact_values, exact) ||
        !JF_ARENA_FILL(arena, solver->residual, columns) ||
        !JF_ARENA_FILL(arena, solver->direction, columns) ||
        !JF_ARENA_FILL(arena, solver->product, columns) ||
        !JF_ARENA_FILL(arena, solver->preconditioned, columns)) {
        jf_solver_free(solver);
        return NULL;
    }
    choose_exact_columns(solver, ranking);
    return solver;
}

void jf_solver_free(jf_solver *solver) {
    if (solver)
        jf_arena_free(&solver->arena);
    free(solver);
}

void jf_solver_set_weights(jf_solver *solver, const double *weights) {
    const jf_design *design = solver->design;
    const size_t size = solver->exact_count;
    solver->weights = weights;
    memset(solver->gram, 0, size * size * sizeof *solver->gram);
    memset(solver->data_precision, 0, solver->column_count * sizeof *solver->data_precision);
    for (size_t i = 0; i < design->observations.count; i++) {
        const jf_observation *observation = &design->observations.items[i];
        const jf_cell *cells = &design->cells.items[observation->first_cell];
        jf_cell *exact = solver->exact_cells;
        size_t count = 0;
        for (size_t c = 0; c < observation->cell_count; c++) {
            const double weighted = weights[i] * cells[c].seconds;
            const uint32_t place = solver->exact_place[cells[c].column];
            solver->data_precision[cells[c].column] += weighted * cells[c].seconds;
            if (place == JF_NONE)
                continue;
            /* Each pair lands on one side of the diagonal or the other; the factoring adds them. */
            double *row = &solver->gram[place * size];
            exact[count++] = (jf_cell){.column = place, .seconds = cells[c].seconds};
            for (size_t other = 0; other < count; other++)
                row[exact[other].column] += weighted * exact[other].seconds;
        }
    }
}

/* An entry of the inverse of the prior's covariance (Sherman-Morrison, family by family). */
static double prior_precision(const jf_solver *solver, uint32_t a, uint32_t b) {
    const jf_prior *first = &solver->priors[a], *second = &solver->priors[b];
    const double own = a == b ? 1 / first->variance : 0;
    if (first->family == JF_NONE || first->family != second->family)
        return own;
    return own - solver->family_coupling[first->family] / (first->variance * second->variance);
}

double jf_solver_precision(const jf_solver *solver, uint32_t column) {
    return solver->data_precision[column] + prior_precision(solver, column, column);
}

static double dot(const double *a, const double *b, size_t count) {
    jf_lanes sums = {0};
    size_t i = 0;
    for (; i + JF_LANES <= count; i += JF_LANES)
        sums += *(const jf_lanes *)(a + i) * *(const jf_lanes *)(b + i);
    double sum = 0;
    for (; i < count; i++)
        sum += a[i] * b[i];
    for (int lane = 0; lane < JF_LANES; lane++)
        sum += sums[lane];
    return sum;
}

void jf_solver_set_priors(jf_solver *solver, const jf_prior *priors, double family_variance) {
    solver->priors = priors;
    double *coupling = solver->family_coupling;
    for (size_t family = 0; family < solver->design->family_count; family++)
        coupling[family] = 1 / family_variance;
    for (size_t i = 0; i < solver->column_count; i++)
        if (priors[i].family != JF_NONE)
            coupling[priors[i].family] += 1 / priors[i].variance;
    for (size_t family = 0; family < solver->design->family_count; family++)
        coupling[family] = 1 / coupling[family];

    const size_t size = solver->exact_count;
    for (size_t i = 0; i < size; i++) {
        double *row = &solver->factor[i * size];
        for (size_t j = 0; j <= i; j++) {
            const double *earlier = &solver->factor[j * size];
            const double entry =
                solver->gram[i * size + j] + (j < i ? solver->gram[j * size + i] : 0) +
                prior_precision(solver, solver->exact_columns[i], solver->exact_columns[j]);
            const double remainder = entry - dot(row, earlier, j);
            /* Rounding can eat a pivot where columns are all but equal. */
            row[j] = j < i ? remainder / earlier[j] : sqrt(fmax(remainder, 1e-13 * entry));
        }
    }
}

static void precondition(jf_solver *solver) {
    const size_t size = solver->exact_count;
    jf_lanes *values = solver->exact_values;
    for (size_t i = 0; i < size; i++) {
        const double *row = &solver->factor[i * size];
        jf_lanes value = solver->residual[solver->exact_columns[i]];
        for (size_t j = 0; j < i; j++)
            value -= row[j] * values[j];
        values[i] = value / row[i];
    }
    for (size_t i = size; i-- > 0;) {
        const double *row = &solver->factor[i * size];
        values[i] /= row[i];
        for (size_t j = 0; j < i; j++)
            values[j] -= row[j] * values[i];
    }
    for (uint32_t i = 0; i < solver->column_count; i++) {
        if (solver->exact_place[i] != JF_NONE)
            solver->preconditioned[i] = values[solver->exact_place[i]];
        else
            solver->preconditioned[i] = solver->residual[i] / jf_solver_precision(solver, i);
    }
}

/* product = prior precision * direction */
static void multiply_by_prior(jf_solver *solver, const jf_lanes *direction) {
    const jf_prior *priors = solver->priors;
    jf_lanes *product = solver->product;
    memset(solver->family_sums, 0, solver->design->family_count * sizeof(jf_lanes));
    for (size_t i = 0; i < solver->column_count; i++) {
        product[i] = direction[i] / priors[i].variance;
        if (priors[i].family != JF_NONE)
            solver->family_sums[priors[i].family] += product[i];
    }
    for (size_t i = 0; i < solver->column_count; i++)
        if (priors[i].family != JF_NONE)
            product[i] -= solver->family_sums[priors[i].family] *
                          (solver->family_coupling[priors[i].family] / priors[i].variance);
}

void jf_solver_prior_dot(jf_solver *solver, const jf_lanes *a, const jf_lanes *b, jf_lanes *sums) {
    multiply_by_prior(solver, a);
    *sums = (jf_lanes){0};
    for (size_t i = 0; i < solver->column_count; i++)
        if (solver->priors[i].family != JF_NONE)
            *sums += solver->product[i] * b[i];
}

/* sums += X' W (X watts - joules), in the first few lanes. Joules may be NULL. This is where the
 * time goes, and compilers keep a plain array in registers where they would spill a wide vector. */
static inline __attribute__((always_inline)) void add_gradient_in(const jf_solver *solver,
                                                                  int lanes, const jf_lanes *watts,
                                                                  const jf_lanes *joules,
                                                                  jf_lanes *sums) {
    const jf_design *design = solver->design;
    for (size_t i = 0; i < design->observations.count; i++) {
        const jf_observation *observation = &design->observations.items[i];
        const jf_cell *cells = &design->cells.items[observation->first_cell];
        double excess[JF_LANES];
        for (int lane = 0; lane < lanes; lane++)
            excess[lane] = joules ? -joules[i][lane] : 0;
        for (size_t c = 0; c < observation->cell_count; c++)
            for (int lane = 0; lane < lanes; lane++)
                excess[lane] += cells[c].seconds * ((const double *)&watts[cells[c].column])[lane];
        for (int lane = 0; lane < lanes; lane++)
            excess[lane] *= solver->weights[i];
        for (size_t c = 0; c < observation->cell_count; c++) {
            double *sum = (double *)&sums[cells[c].column];
            const double seconds = cells[c].seconds;
            for (int lane = 0; lane < lanes; lane++)
                sum[lane] += seconds * excess[lane];
        }
    }
}

/* product = prior precision * watts + X' W (X watts - joules) */
static void find_gradient(jf_solver *solver, bool all_lanes, const jf_lanes *watts,
                          const jf_lanes *joules) {
    multiply_by_prior(solver, watts);
    if (all_lanes)
        add_gradient_in(solver, JF_LANES, watts, joules, solver->product);
    else
        add_gradient_in(solver, 1, watts, joules, solver->product);
}

static void lane_dots(const jf_lanes *a, const jf_lanes *b, size_t count, jf_lanes *sums) {
    *sums = (jf_lanes){0};
    for (size_t i = 0; i < count; i++)
        *sums += a[i] * b[i];
}

static void lane_ratios(const jf_lanes *above, const jf_lanes *below, jf_lanes *ratios) {
    for (int lane = 0; lane < JF_LANES; lane++)
        (*ratios)[lane] = (*below)[lane] > 0 ? (*above)[lane] / (*below)[lane] : 0;
}

size_t jf_solver_solve(jf_solver *solver, bool all_lanes, const jf_lanes *joules, jf_lanes *watts) {
    const jf_design *design = solver->design;
    const size_t count = solver->column_count;
    find_gradient(solver, all_lanes, watts, joules);
    for (size_t i = 0; i < count; i++)
        solver->residual[i] = -solver->product[i];
    memset(solver->direction, 0, count * sizeof(jf_lanes));

    jf_lanes earlier_error = {0};
    size_t steps = 0;
    const size_t most_steps = JF_MAX(MOST_CELL_STEPS / (design->cells.count + 1), LEAST_STEPS);
    for (; steps < JF_MIN(most_steps, MOST_STEPS); steps++) {
        jf_lanes error, curvature, ratio;
        precondition(solver);
        lane_dots(solver->residual, solver->preconditioned, count, &error);
        bool converged = steps > 0;
        for (int lane = 0; lane < JF_LANES; lane++)
            converged &= error[lane] <= TOLERANCE * (double)count;
        if (converged)
            break;
        lane_ratios(&error, &earlier_error, &ratio);
        earlier_error = error;
        for (size_t i = 0; i < count; i++)
            solver->direction[i] = solver->preconditioned[i] + ratio * solver->direction[i];
        find_gradient(solver, all_lanes, solver->direction, NULL);
        lane_dots(solver->direction, solver->product, count, &curvature);
        lane_ratios(&error, &curvature, &ratio);
        for (size_t i = 0; i < count; i++) {
            watts[i] += ratio * solver->direction[i];
            solver->residual[i] -= ratio * solver->product[i];
        }
    }
    return 2 + 2 * steps;
}
