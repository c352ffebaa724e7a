/* The figures of a stretch of a run's time. */
#ifndef JF_ANALYSIS_STRETCH_H
#define JF_ANALYSIS_STRETCH_H

#include "analysis/summary.h"

/* As jf_summarise, for the time between two instants, in seconds from the job's start. The first
 * must lie before the job's end, and before the second. The recording is left cut to that time. */
bool jf_summarise_stretch(jf_recording *recording, double from_s, double to_s, jf_report *report);

/* Makes the window, which must lie within the job, the whole of the run, and cuts the spans to it.
 */
void jf_cut_spans(jf_recording *recording, jf_window window);

#endif
