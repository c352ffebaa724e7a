/* Going back to the recordings of a report. Both fail if a file was replaced in the meantime. */
#ifndef JF_REPORT_OPEN_REOPEN_H
#define JF_REPORT_OPEN_REOPEN_H

#include "analysis/summary.h"

/* A run's samples, and its calls, phases or epochs as the key says, cut to the time that the report
 * covers. Of a job on several nodes, it takes one from jf_nodes_of. Free the recording even if this
 * fails. */
jf_status jf_source_load(const jf_source *source, jf_row_key key, jf_recording *recording,
                         jf_error *err);

/* Analyses the same runs again, for their totals and rows. If the key divides calls, the result has
 * views. The first report must outlive it. Free it even if this fails. */
jf_status jf_report_reopen(const jf_report *from, jf_row_key key, jf_report **opened,
                           jf_error *err);

#endif
