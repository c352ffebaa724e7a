/* The spans of one thread as its events arrive: which are open, and which are tasks. */
#ifndef JF_METER_OPEN_SPANS_H
#define JF_METER_OPEN_SPANS_H

#include "record/recording.h"

typedef struct {
    uint32_t position; /* Of its begin in the lane. */
    size_t index;      /* In the thread's spans. */
} jf_open_span;

/* A zeroed one has none. Spans are named by their positions, and one that is not open is ignored.
 */
typedef struct {
    jf_recorded_thread thread;
    JF_ARRAY(jf_open_span) open; /* The oldest first. */
    JF_ARRAY(uint16_t) free_tasks;
    uint16_t highest_task, running_task;
} jf_open_spans;

/* False with no memory. */
bool jf_open_spans_begin(jf_open_spans *spans, uint32_t position, uint32_t label, int64_t time_ns);

void jf_open_spans_end(jf_open_spans *spans, uint32_t position, int64_t time_ns);
void jf_open_spans_end_all(jf_open_spans *spans, int64_t time_ns);
void jf_open_spans_rename(jf_open_spans *spans, uint32_t position, uint32_t label);

/* Makes a span the running task. With no memory, or no number left for it, it is dropped. */
bool jf_open_spans_make_task(jf_open_spans *spans, uint32_t position);

/* Makes a task an ordinary span again. */
void jf_open_spans_unmake_task(jf_open_spans *spans, uint32_t position);

/* Makes a task the running one. With any other position, none runs. */
void jf_open_spans_resume(jf_open_spans *spans, uint32_t position);

/* Moves the thread into the part. What is still open stays here too. False with no memory. */
bool jf_open_spans_take(jf_open_spans *spans, jf_recording *part);

void jf_open_spans_free(jf_open_spans *spans);

#endif
