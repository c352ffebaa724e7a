/* Dividing a node's joules among its ranks. All of this is for a recording that lists its ranks,
 * and gives false with no memory. */
#ifndef JF_ANALYSIS_CLUSTER_RANKS_H
#define JF_ANALYSIS_CLUSTER_RANKS_H

#include "analysis/fit/attribution.h"
#include "analysis/fit/direct.h"
#include "analysis/summary.h"

/* Fills the summary's rank_times. The recording must still have its calls. The stretch is as in
 * jf_report_options. */
bool jf_time_ranks(const jf_recording *recording, double from_s, double to_s, jf_report *summary);

/* Gives each rank spans for the time outside its calls. Without them, what one rank does there
 * would be charged to the calls of another. */
bool jf_fill_rank_gaps(jf_recording *recording);

/* If only some ranks use this card, makes a timeline of their threads alone; else leaves it empty.
 * It borrows segments from the other. Release it with jf_users_timeline_free. */
bool jf_users_timeline_make(const jf_recording *recording, const jf_timeline *of_all,
                            const jf_sensor_info *sensor, jf_timeline *timeline);
void jf_users_timeline_free(jf_timeline *timeline);

/* Moves what belongs to no rank into the rows of the ranks that use the sensor, and a card's idle
 * time from the calls of other ranks to theirs. The coverage has arrays of its own. */
bool jf_charge_ranks(const jf_recording *recording, const jf_series *series,
                     const jf_grouping *grouping, jf_attribution *result, jf_coverage *coverage);

#endif
