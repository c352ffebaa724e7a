/* Choosing the runs of a report from the files that it was given. */
#ifndef JF_REPORT_OPEN_SOURCES_H
#define JF_REPORT_OPEN_SOURCES_H

#include "analysis/summary.h"

/* Fills the report's sources, one for each job, with no summaries. A folder stands for the
 * recordings in it. Where is as in jf_report_options. */
jf_status jf_choose_sources(jf_report *report, const char *const *paths, size_t path_count,
                            const char *where, jf_error *err);

#endif
