/* Power that is above idle and belongs to no call: other processes, an open GPU context, and the
 * tail after GPU work. This says when each was there; the fit finds how large it was. */
#ifndef JF_ANALYSIS_FIT_BACKGROUND_H
#define JF_ANALYSIS_FIT_BACKGROUND_H

#include "analysis/readings/readings.h"
#include "analysis/timeline.h"

enum { JF_MOST_LOADS = 16 };

/* One unknown power, and what is expected of it. A spread of 0 means that nothing is. */
typedef struct {
    uint32_t node;
    double mean_watts, spread_watts;
} jf_load;

/* In order, with no overlap. A segment's activity is an index into the loads. */
typedef struct {
    JF_ARRAY(jf_segment) segments;
    JF_ARRAY(float) weights; /* How many of the load, in each segment; none means one. */
} jf_load_track;

enum {
    JF_TRACK_OTHERS,
    JF_TRACK_HELD,
    JF_TRACK_TAIL,
    JF_TRACK_BRIEF,
    JF_TRACK_RANKS,
    JF_LOAD_TRACKS
};

/* A zeroed one has nothing. */
typedef struct {
    jf_load loads[JF_MOST_LOADS];
    uint32_t load_count;
    jf_load_track tracks[JF_LOAD_TRACKS];
    jf_stretches unused; /* The device says that it did no work, whatever spans were open. */
    int64_t tail_ns;     /* How long after the job its tail is counted. */
} jf_background;

void jf_background_free(jf_background *background);

/* The CPUs that other processes kept busy during the job, on average; NaN if it is not known. */
double jf_other_cpus(const jf_recording *recording);

/* These add to the background, and return false with no memory. */
bool jf_find_other_processes(const jf_recording *recording, jf_background *background);
bool jf_find_gpu_states(const jf_recording *recording, const jf_series *series,
                        const jf_readings *readings, const jf_timeline *timeline,
                        jf_background *background);

#endif
