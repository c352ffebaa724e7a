/* Weighted least squares with a Gaussian prior, for several right-hand sides at once. */
#ifndef JF_ANALYSIS_FIT_SOLVER_H
#define JF_ANALYSIS_FIT_SOLVER_H

#include "analysis/fit/design.h"
#include "base/hash.h"

enum { JF_LANES = 8 };
typedef double jf_lanes __attribute__((vector_size(JF_LANES * sizeof(double)), aligned(8)));

/* Only variances matter, so a made-up error is its standard deviation with a random sign. This
 * gives each lane a sign that depends on the key alone. */
static inline void jf_random_signs(uint64_t key, jf_lanes *signs) {
    const uint64_t bits = jf_hash_mix(key);
    for (int lane = 0; lane < JF_LANES; lane++)
        (*signs)[lane] = bits >> lane & 1 ? 1 : -1;
}

/* Before the readings are seen, a column's power is its mean, plus a part that it shares with its
 * family, plus a part of its own. */
typedef struct {
    double mean, variance;
    uint32_t family; /* May be JF_NONE. */
} jf_prior;

typedef struct jf_solver jf_solver;

/* The design is borrowed. NULL with no memory. */
jf_solver *jf_solver_create(const jf_design *design);

/* Call these, in this order, before solving and after any change to the cells. Both borrow their
 * array: one weight per observation, and one prior per column. */
void jf_solver_set_weights(jf_solver *solver, const double *weights);
void jf_solver_set_priors(jf_solver *solver, const jf_prior *priors, double family_variance);

/* Given each observation's joules beyond what the prior means explain, finds each column's power
 * beyond its mean, starting from the watts that it is given. Unless it is for all lanes, all but
 * the first must be zero. Returns how many passes over the cells
 * that took. */
size_t jf_solver_solve(jf_solver *solver, bool all_lanes, const jf_lanes *joules, jf_lanes *watts);

/* How well the column's power would be known if all the others were: 1 / variance. */
double jf_solver_precision(const jf_solver *solver, uint32_t column);

/* The dot product, in units of the prior's spread, over the columns that have a family. */
void jf_solver_prior_dot(jf_solver *solver, const jf_lanes *a, const jf_lanes *b, jf_lanes *sums);

void jf_solver_free(jf_solver *solver);

#endif
