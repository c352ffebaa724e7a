/* Numbers for the processes and threads of a trace, which no two may share. */
#ifndef JF_REPORT_TRACE_IDS_H
#define JF_REPORT_TRACE_IDS_H

#include "base/text_set.h"

/* A process is the same as its main thread. */
typedef struct {
    int64_t run, process_id, thread_id;
    int64_t purpose; /* 0 for a real one; other values tell apart those that are made up. */
} jf_trace_actor;

/* A zeroed one is empty. */
typedef struct {
    jf_text_set actors, taken;
    JF_ARRAY(int64_t) ids; /* For each actor. */
} jf_trace_ids;

/* Its own id, where that is free and can be one; else a new one. 0 with no memory. */
int64_t jf_trace_id(jf_trace_ids *ids, jf_trace_actor actor);

void jf_trace_ids_free(jf_trace_ids *ids);

#endif
