/* The level, drift and noise of the latest stretch of a series. */
#ifndef JF_ANALYSIS_MACHINE_TREND_H
#define JF_ANALYSIS_MACHINE_TREND_H

#include "record/recording.h"

enum { JF_FEWEST_BATCHES = 5, JF_MOST_BATCHES = 32 };

/* Neighbouring readings are not independent, so all of this is judged between batches of them.
 * Values are watts for energy and power, CPUs in use for CPU time, and else the series' own. */
typedef struct {
    size_t batch_count; /* 0 if there is no usable reading. */
    int64_t start_ns, end_ns;
    double batch_s, level;
    /* The rest needs JF_FEWEST_BATCHES, and is zero without them. */
    double drift;       /* How far a straight line rises from the start to the end. */
    double drift_gain;  /* The drift's standard error, for a noise of 1. */
    double noise;       /* A batch's standard deviation, from the steps between neighbours. */
    double scatter;     /* A batch's standard deviation around the level. */
    double edge_excess; /* How far the first or last batch lies outside the bulk of them. */
} jf_trend;

/* Covers the last window_s in about batch_count batches, up to JF_MOST_BATCHES. For a slow sensor
 * it reaches further back, to get JF_FEWEST_BATCHES. False with no memory. */
bool jf_trend_find(const jf_recorded_series *series, double window_s, size_t batch_count,
                   jf_trend *trend);

/* The series of that name and quantity, or NULL. */
const jf_recorded_series *jf_series_find(const jf_recording *recording, const char *name,
                                         jf_quantity quantity);

/* False for any series of a sensor whose joules are left out of the total, such as another job's
 * GPU. */
bool jf_series_bears_on_total(const jf_recording *recording, const jf_series *series);

#endif
