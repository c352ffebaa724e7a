/* What the spans of each row say without any sensor: their arguments, and how their lengths vary.
 */
#ifndef JF_ANALYSIS_CALL_STATISTICS_H
#define JF_ANALYSIS_CALL_STATISTICS_H

#include "analysis/grouping.h"

/* Fills in argument_bytes, argument_shapes and own_seconds_error. False with no memory. */
bool jf_add_call_statistics(const jf_recording *recording, const jf_division *division,
                            jf_arena *arena, jf_grouping *grouping);

#endif
