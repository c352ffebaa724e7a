/* From the summaries of repeated runs to their mean. */
#ifndef JF_ANALYSIS_RUNS_REPEATS_H
#define JF_ANALYSIS_RUNS_REPEATS_H

#include "analysis/summary.h"

/* Fills a report from its sources, of which there is at least one. Each row of a source gets the
 * id of the report's row that it is part of. False with no memory. */
bool jf_average_runs(jf_report *report);

/* Gives the rows the ids that their equals have in keys, adding those that are new, and leaves them
 * in no stated order. False with no memory. */
bool jf_match_rows(jf_text_set *keys, jf_arena *arena, jf_row *rows, size_t count);

#endif
