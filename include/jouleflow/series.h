/* Numbers that change while a job runs: those that it records, and its joules so far. These calls
 * are thread-safe, and do next to nothing while the process is not measured. */
#ifndef JOULEFLOW_SERIES_H
#define JOULEFLOW_SERIES_H

#include "jouleflow/span.h"

/* Records the present value of one quantity of a subject, such as the "latency_s" of an operator.
 * It never blocks. Ignores NaN and infinities. */
JF_API void jf_series_add(jf_label subject, jf_label quantity, double value);

/* Which way a metric should go. */
typedef enum { JF_BETTER_UNKNOWN, JF_BETTER_HIGHER, JF_BETTER_LOWER } jf_better;

/* Records a result of the job, such as its accuracy. The last value counts, even if it is not
 * finite. A report knows the direction of usual names, such as "val_loss". It never blocks. */
JF_API void jf_record_metric(jf_label name, double value, jf_better better);

/* What the calls of one label cost lately, with the spans nested in them. */
typedef struct {
    int64_t until_ns; /* The end of the stretch that was analysed, on CLOCK_MONOTONIC. */
    double calls;     /* In that stretch, whose edges cut some. The rest are means per call. */
    double joules, net_joules, net_joules_low, net_joules_high;
    bool resolved, estimated;
} jf_recent_joules;

/* Asks the present recorder to go on analysing the last few seconds, as often as a small share of a
 * core allows, and once more when it stops. Calls from before this may be left out. Never blocks.
 * Returns a number that changes with each analysis, and is 0 before that recorder's first. */
JF_API uint64_t jf_recent_follow(void);

/* Asks for an analysis that ends about now, and waits for it, for a few seconds at most. */
JF_API void jf_recent_refresh(void);

/* From the latest analysis, which lasts until the next meter starts. False if that saw no call of
 * the label that has ended, or had no reading. It never blocks. */
JF_API bool jf_recent_get(jf_label label, jf_recent_joules *recent);

#endif
