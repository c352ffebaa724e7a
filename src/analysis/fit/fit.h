/* A model of one sensor's readings, fitted to them. docs/trust/method.md explains it.
 *
 *   joules = sum over cells of seconds * (the column's power + that call's own deviation)
 *            + a change common to all that runs + noise + the effect of the edges' timing */
#ifndef JF_ANALYSIS_FIT_FIT_H
#define JF_ANALYSIS_FIT_FIT_H

#include "analysis/fit/baseline.h"
#include "analysis/fit/solver.h"

typedef struct {
    double watts;
    double scaling_watts;    /* The part that follows a common change: 0 if negative, or of the
                                background. */
    double deviation_w2;     /* The variance of one call's power. */
    double deviation_factor; /* That variance, against what is usual for a column of its power. */
    double shown, expected;  /* Scratch for jf_fit_update_variances. */
} jf_fitted_column;

typedef struct {
    double active_j;   /* Predicted from the scaling watts of its cells. */
    double residual_j; /* 0 for a gap. */
    double start_timing_j2, noise_j2, common_j2;
    double variance_j2; /* Of the residual, from all causes. */
    double freedom;     /* The share of that variance which the fit does not absorb. */
} jf_fitted_observation;

typedef struct {
    jf_design *design;
    jf_baseline baseline;
    jf_solver *solver;

    double typical_watts; /* The scale of net power on this sensor. */
    double mean_watts;
    double spread_factor2; /* Below 1 where many names have turned out alike. */
    double family_variance_w2;
    double overlap_effect;

    /* The sizes of the four kinds of error. */
    double deviation_share2, common_share2, noise_j2_per_s, timing_factor;

    jf_prior *priors;
    jf_fitted_column *columns;
    jf_fitted_observation *observations; /* One more at the end, for the last edge. */
    double *weights;
    jf_lanes *joules, *watts; /* Scratch for the solver. */
    jf_lanes *drawn_watts;
    jf_arena arena;
} jf_fit;

/* Fits with no regard to sign. The design is borrowed, and its cells are scaled by the effects of
 * overlap and drift. False with no memory; free it even then. */
bool jf_fit_make(jf_design *design, jf_baseline baseline, int rounds, jf_fit *fit);

/* Scales the cells, stretch by stretch, by the slow change that the residuals show in the power of
 * all calls, as under throttling. The residuals follow, but the solver does not. */
void jf_fit_follow_drift(jf_fit *fit);

/* Makes up, in each lane of drawn_watts, how far each power might be from its prior mean. */
void jf_fit_draw_watts(jf_fit *fit, uint64_t seed);

/* Fits the scratch watts to the scratch joules, as jf_solver_solve does from zero. */
size_t jf_fit_solve_afresh(jf_fit *fit);

/* Holds at zero the powers that came out negative, and fits the others again. */
void jf_fit_forbid_negative(jf_fit *fit);

void jf_fit_free(jf_fit *fit);

/* The predicted power around the edge at which this observation starts. */
double jf_fit_edge_watts(const jf_fit *fit, size_t edge);

/* Computes each observation's variance from the present sizes of the errors. */
void jf_fit_apply_variances(jf_fit *fit);

/* Moves those sizes one step towards what the residuals show. */
void jf_fit_update_variances(jf_fit *fit);

#endif
