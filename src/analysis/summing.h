/* From a recording of one interval to its sums. They come from the same timeline that a report
 * would make, so nesting, threads, tasks and GPU work are divided as they would be there. */
#ifndef JF_ANALYSIS_SUMMING_H
#define JF_ANALYSIS_SUMMING_H

#include "record/recording.h"

/* Sums the spans in one view, into the arena. It also says, for each view, whether the interval has
 * spans for it. The recording is then of use for its samples only. False with no memory. */
bool jf_sum_spans(jf_recording *interval, jf_span_view view, jf_arena *arena, jf_span_sums *sums,
                  bool has_view[JF_VIEW_COUNT]);

/* Replaces the sums of each series by one for the whole interval, or none if it has no figure
 * there. False with no memory. */
bool jf_sum_samples(jf_recording *interval);

#endif
