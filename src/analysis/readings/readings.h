/* From a sensor's raw samples to the joules that it saw in consecutive stretches of time. */
#ifndef JF_ANALYSIS_READINGS_READINGS_H
#define JF_ANALYSIS_READINGS_READINGS_H

#include "base/clock.h"
#include "record/recording.h"

/* A value is up to one update stale when it is read. So an edge of a reading is known only to lie
 * in the blur that ends at time_ns, anywhere with equal chance. */
typedef struct {
    int64_t time_ns, blur_ns;
} jf_edge;

typedef struct {
    jf_edge start, end;
    /* The time that the reading stands for, and its mean power times that. For a counter this is
     * the time between the edges. A gauge may average over a longer or a shorter one. */
    double seconds, joules;
    bool missing; /* A gap: the joules are unknown. */
    bool is_sum;  /* Of many readings, whose own timing is no longer known. */
} jf_reading;

typedef struct {
    JF_ARRAY(jf_reading) list; /* In order. With the gaps, they cover the job. */
    bool is_gauge;
    bool dead;          /* There is no usable reading, or a counter never moved. */
    size_t fall_count;  /* Steps of a counter that no wrap explains. */
    double period_s;    /* How often a new value is seen. */
    bool shows_updates; /* It is read often enough to see when it updates. */
    double lag_s;       /* How long after an event the sensor may still be showing it. */
} jf_readings;

/* CPU time becomes estimated joules, by the run's coefficients. False with no memory. */
bool jf_readings_make(const jf_recorded_series *series, const jf_run_info *run,
                      jf_readings *readings);

void jf_readings_free(jf_readings *readings);

/* Whether the run sampled the idle machine for long enough to rely on. */
static inline bool jf_run_has_idle_stretch(const jf_run_info *run) {
    return run->idle_end_ns - run->idle_start_ns >= JF_NS_PER_S / 4;
}

static inline bool jf_uses_calibration(const jf_series *series, const jf_run_info *run) {
    return series->idle.error_watts > 0 && !jf_run_has_idle_stretch(run);
}

static inline int64_t jf_edge_middle_ns(jf_edge edge) {
    return edge.time_ns - edge.blur_ns / 2;
}

static inline double jf_edges_apart_s(jf_edge start, jf_edge end) {
    return jf_seconds(jf_edge_middle_ns(end) - jf_edge_middle_ns(start));
}

#endif
