/* The tuner's results, which a session with a plan records. */
#ifndef JF_ANALYSIS_TRADE_OFF_H
#define JF_ANALYSIS_TRADE_OFF_H

#include "record/recording.h"

/* In both, a number that was not recorded is NaN, and a flag is 0 or 1. */
typedef struct {
    const char *name, *device;
    double threads, batch, joules, latency_s, error, within_budget, chosen;
} jf_trade_off_result;

typedef struct {
    const char *model, *goal, *metric;
    double max_error, estimated, net;
    jf_trade_off_result *results;
    size_t result_count; /* 0 if there is no trade-off. */
} jf_trade_off;

/* Gives that of the plan which was recorded last, in the recording's arena. The values of every
 * plan leave the recording, since they are no histories. False with no memory. */
bool jf_take_trade_off(jf_recording *recording, jf_trade_off *trade_off);

#endif
