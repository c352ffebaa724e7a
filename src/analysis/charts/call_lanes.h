/* Spans laid out for drawing: a lane for each depth of each thread, with bars that never overlap.
 */
#ifndef JF_ANALYSIS_CHARTS_CALL_LANES_H
#define JF_ANALYSIS_CHARTS_CALL_LANES_H

#include "record/recording.h"

enum { JF_MOST_LANE_DEPTHS = 24 };

/* One call, or several that follow each other. The label is that with the most time in it. */
typedef struct {
    int64_t start_ns, end_ns;
    uint32_t label, calls;
} jf_bar;

typedef struct {
    const jf_recorded_thread *thread; /* NULL for the outermost calls of all the other threads. */
    int depth;
    size_t first_bar, end_bar;
} jf_call_lane;

typedef struct {
    JF_ARRAY(jf_call_lane) lanes; /* Those of a thread are together, from its outermost calls. */
    JF_ARRAY(jf_bar) bars;
    size_t other_threads;
    size_t hidden_calls; /* They lie too deep, or too many overlap. */
} jf_call_lanes;

/* The busiest threads get lanes of their own. Calls are merged only as far as it takes to make no
 * more bars than asked, or else one for each lane. False with no memory; free it even then. */
bool jf_call_lanes_make(const jf_recording *recording, size_t most_bars, jf_call_lanes *lanes);

void jf_call_lanes_free(jf_call_lanes *lanes);

#endif
