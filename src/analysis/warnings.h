#ifndef JF_ANALYSIS_WARNINGS_H
#define JF_ANALYSIS_WARNINGS_H

#include "analysis/summary.h"

/* Adds what went wrong in the run as a whole: lost spans, throttling, a busy machine. */
void jf_warn_about_run(const jf_recording *recording, jf_report *report);

/* The part of that which is about the trace of GPU work. */
void jf_warn_about_gpus(const jf_recording *recording, jf_report *report);

#endif
