/* What to call a run, or a thread of it. Each gives valid UTF-8, or NULL with no memory. */
#ifndef JF_REPORT_RUN_TITLES_H
#define JF_REPORT_RUN_TITLES_H

#include "analysis/summary.h"

/* Its label and its parameters, or else its file. */
const char *jf_run_title(const jf_source *source, jf_arena *arena);

const char *jf_thread_title(const jf_recording *recording, const jf_recorded_thread *thread,
                            jf_arena *arena);

#endif
