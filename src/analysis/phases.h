/* Calls, phases and epochs are three ways to divide one run. A report fits only one of them, so
 * none takes energy from another. */
#ifndef JF_ANALYSIS_PHASES_H
#define JF_ANALYSIS_PHASES_H

#include "analysis/summary.h"

static inline jf_span_view jf_view_of(jf_row_key key) {
    return key == JF_BY_PHASE   ? JF_VIEW_PHASES
           : key == JF_BY_EPOCH ? JF_VIEW_EPOCHS
                                : JF_VIEW_CALLS;
}

/* Leaves in the recording the spans that the report's key asks for, and the counts that hold, and
 * notes in the report which marks there were. The spans must be sorted. False with no memory. */
bool jf_choose_spans(jf_recording *recording, jf_report *report);

/* Leaves only the calls. */
void jf_drop_marks(jf_recorded_threads *threads, const jf_recorded_label *labels);

/* Leaves only the marks. */
void jf_drop_calls(jf_recorded_threads *threads, const jf_recorded_label *labels);

#endif
