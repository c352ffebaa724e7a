/* What each label's calls cost in the last seconds of a job that is still being recorded. */
#ifndef JF_ANALYSIS_LIVE_RECENT_H
#define JF_ANALYSIS_LIVE_RECENT_H

#include "jouleflow/series.h"
#include "record/latest.h"

typedef struct {
    jf_recorded_label label;
    jf_recent_joules joules;
} jf_recent_row;

typedef JF_ARRAY(jf_recent_row) jf_recent_rows;

/* Analyses the stretch that jf_latest_stretch gives, as a report would. The rows
 * come by falling net joules of their own, and their texts are those of latest. False with no
 * memory. */
bool jf_find_recent_joules(const jf_latest *latest, int64_t until_ns, size_t most_items,
                           jf_recent_rows *rows);

#endif
