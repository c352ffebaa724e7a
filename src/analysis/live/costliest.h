/* The calls that drew the most power in the last seconds of a job that is still being recorded. */
#ifndef JF_ANALYSIS_LIVE_COSTLIEST_H
#define JF_ANALYSIS_LIVE_COSTLIEST_H

#include <math.h>

#include "record/latest.h"

enum { JF_COSTLIEST_CALLS = 10, JF_CALL_NAME_BYTES = 256 };

/* Each is NaN where no part is of that sort. */
typedef struct {
    double measured, estimated;
} jf_two_parts;

/* NaN adds nothing, and a sum that is NaN has had no part yet. */
static inline void jf_add_part(double *sum, double part) {
    if (!isnan(part))
        *sum = (isnan(*sum) ? 0 : *sum) + part;
}

typedef struct {
    char name[JF_CALL_NAME_BYTES]; /* The end of a longer one. */
    jf_two_parts watts;            /* Its own joules, over the whole stretch. */
    double net_watts, net_watts_low, net_watts_high;
    double calls_per_s;
    bool resolved;
} jf_costly_call;

/* It holds no pointer, since other processes read it. */
typedef struct {
    double seconds; /* The length of the stretch; 0 if there are no figures. */
    jf_two_parts watts;
    size_t count;
    jf_costly_call calls[JF_COSTLIEST_CALLS];
} jf_costliest;

/* Analyses the stretch that jf_latest_stretch gives. With no memory, it gives no figures. */
void jf_find_costliest(const jf_latest *latest, int64_t until_ns, size_t most_items,
                       jf_costliest *found);

#endif
