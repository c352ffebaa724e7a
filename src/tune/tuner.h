/* What the steps of a search share. */
#ifndef JF_TUNE_TUNER_H
#define JF_TUNE_TUNER_H

#include "base/ticker.h"
#include "tune/variant.h"

enum { JF_MOST_PLATFORMS = 3 };

typedef JF_ARRAY(jf_variant *) jf_variant_list;

struct jf_tuning {
    jf_arena arena;
    jf_tuned_plan *plan;
    JF_ARRAY(jf_tune_result) results;
    JF_ARRAY(const char *) warnings;
    bool is_estimated, counts_net;
    size_t tuning_samples, held_out_samples;
};

typedef struct {
    const jf_graph *graph;
    jf_tune_options options; /* With their defaults. */
    jf_tuning *tuning;
    jf_error *err;
    jf_ticker ticker;
    int64_t told_ns;

    jf_samples samples;
    /* The outputs in fp32 of the first samples. The even ones are tuned on, and the odd held out.
     */
    JF_ARRAY(jf_tensor **) references;
    double run_s, metric_s; /* About what one sample takes to run in fp32, and to be judged. */

    jf_session *platforms[JF_MOST_PLATFORMS]; /* The first is the CPU at its widest level. */
    size_t platform_count;
    jf_variant_list variants; /* It owns them all. */
    jf_variant *before;
} jf_tuner;

/* The seconds that are left until this share of the time limit has passed. */
static inline double jf_time_left_s(const jf_tuner *t, double share) {
    return share * t->ticker.limit_s - jf_ticker_elapsed_s(&t->ticker);
}

/* About what it takes to judge a variant on half of the samples. */
static inline double jf_judging_s(const jf_tuner *t, int batch) {
    const size_t samples = jf_round_up(t->tuning->tuning_samples, (size_t)batch);
    return t->run_s * (double)samples + t->metric_s * (double)t->tuning->tuning_samples;
}

/* Shows progress, a few times a second at most. */
jf_status jf_tuner_tell(jf_tuner *t, const char *format, ...) JF_PRINTF(2, 3);

jf_status jf_tuner_warn(jf_tuner *t, const char *format, ...) JF_PRINTF(2, 3);

/* The tuner owns it until jf_tuner_drop. */
jf_status jf_tuner_add_variant(jf_tuner *t, jf_setting setting, jf_variant **variant);
void jf_tuner_drop(jf_tuner *t, jf_variant *variant);

/* The precisions below fp32 that a platform has and the budget allows, the coarsest last. Returns
 * how many. */
size_t jf_tuner_precisions(const jf_tuner *t, const jf_session *platform,
                           jf_precision precisions[JF_PRECISION_COUNT]);

#endif
