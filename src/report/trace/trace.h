/* The parts of `--format trace`. Those that return a bool give false with no memory. */
#ifndef JF_REPORT_TRACE_TRACE_H
#define JF_REPORT_TRACE_TRACE_H

#include "analysis/charts/tracks.h"
#include "report/json_budget.h"
#include "report/trace/ids.h"

typedef struct {
    FILE *out;
    size_t event_count;
    jf_trace_ids ids;
    jf_arena arena;
    /* Of the run that is being written: */
    int64_t run;
    const char *run_prefix; /* For the names of its processes. */
    const jf_report *summary;
    jf_tracks tracks;
} jf_trace;

/* A thread of the trace, by the ids that it has there. */
typedef struct {
    json_int_t process, thread;
} jf_trace_place;

/* Takes the event. */
bool jf_trace_write(jf_trace *trace, json_t *event);

/* Names a process or a thread, with the kind "process_name" or "thread_name". */
bool jf_trace_name(jf_trace *trace, jf_trace_place place, const char *kind, const char *name);

/* Microseconds, which are whole where they can be. */
static inline json_t *jf_trace_length(int64_t ns) {
    return jf_json_amount((double)ns / 1000);
}

static inline json_t *jf_trace_time(const jf_trace *trace, int64_t time_ns) {
    return jf_trace_length(time_ns - trace->summary->job_start_ns);
}

/* Counters of power and temperature, of about that many events at most. */
bool jf_trace_write_sensors(jf_trace *trace, size_t most_events);

/* The longest of the recording's calls or marks, as the key says; it adds how many it leaves out.
 * The summary must have views. */
bool jf_trace_write_spans(jf_trace *trace, const jf_recording *recording, jf_row_key key,
                          size_t most_spans, size_t *left_out);

#endif
