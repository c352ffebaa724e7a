/* One way to run the graph. The variants of a platform share its packed weights, but each keeps its
 * own choices, plans, threads and monitor, so that they can take turns. */
#ifndef JF_TUNE_VARIANT_H
#define JF_TUNE_VARIANT_H

#include "jouleflow/tune.h"
#include "runtime/session.h"
#include "tune/samples.h"

typedef struct {
    jf_session *platform; /* It gives the device and the level of the kernels. */
    int threads, batch;
    jf_precision precision;
    jf_kernel_choice kernel;
    unsigned misfits; /* Bits 1 << jf_precision, of those that failed on the tuning samples. */
} jf_setting;

/* The errors of some samples, in the user's metric. */
typedef struct {
    size_t count;
    double worst, sum, squares;
    double worst_relative;
    double rows;      /* That top-1 agreement was judged on. */
    bool is_complete; /* Every sample of the half is in it. */
} jf_errors;

typedef struct {
    jf_setting setting;
    jf_choices choices;
    jf_replica replica;
    jf_monitor *monitor;
    jf_tensor **outputs; /* Of the latest run. */

    jf_errors tuned_on, held_out;
    double joules, seconds, cpu_seconds; /* For each sample, in the latest race; else NaN. */
} jf_variant;

jf_status jf_variant_create(jf_setting setting, jf_variant **variant, jf_error *err);

/* Accepts NULL. */
void jf_variant_free(jf_variant *variant);

/* With checks, its monitor finds the error of each narrow product. */
jf_status jf_variant_run(jf_variant *variant, const jf_feed_set *feeds, bool checks, jf_error *err);

jf_status jf_variant_run_samples(jf_variant *variant, const jf_samples *samples, jf_batch batch,
                                 bool checks, jf_error *err);

#endif
