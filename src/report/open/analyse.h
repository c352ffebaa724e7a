/* From the recordings of one run to its summary. */
#ifndef JF_REPORT_OPEN_ANALYSE_H
#define JF_REPORT_OPEN_ANALYSE_H

#include "analysis/summary.h"

/* Times are kept in whole nanoseconds. */
#define JF_SHORTEST_STRETCH_S 1e-9

/* Gives one of the report's sources its summary, which the report frees even if this fails. */
jf_status jf_analyse_source(jf_report *report, jf_source *source, const jf_report_options *options,
                            jf_error *err);

#endif
