/* What each product costs, and how wrong it is, in each way that it can run: from the monitor. */
#ifndef JF_TUNE_PROFILE_H
#define JF_TUNE_PROFILE_H

#include "tune/tuner.h"

enum { JF_MOST_METHODS = 12 };

typedef struct {
    const char *name;
    double seconds[JF_MOST_METHODS]; /* In each run. NaN where the method does not apply. */
    double errors[JF_MOST_METHODS];  /* Of its own result. */
    double gain;                     /* The error of the graph's outputs, over its own. */
    bool is_winograd;                /* By default, in the precision that was read last. */
    size_t method;                   /* The one that the search has got to. */
} jf_profiled;

typedef struct {
    jf_setting setting;
    /* The first is fp32 with the usual kernels, and the last is of the coarsest precision. */
    jf_choice methods[JF_MOST_METHODS];
    size_t method_count;
    JF_ARRAY(jf_profiled) products;
    double run_s; /* Of the fastest method, for the whole graph. */
} jf_profile;

/* Free profile->products.items even if this fails. With too little time, there are no products. */
jf_status jf_profile_make(jf_tuner *t, jf_setting setting, double until_share, jf_profile *profile);

/* Finds the gains: those that matter most by narrowing one product at a time, and the rest from
 * narrowing them all. */
jf_status jf_profile_find_gains(jf_tuner *t, jf_profile *profile, double until_share);

#endif
