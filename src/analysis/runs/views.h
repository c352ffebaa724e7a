/* A view is a report that is made from another's runs with no new fit: from some of them, or with
 * their rows by another key. */
#ifndef JF_ANALYSIS_RUNS_VIEWS_H
#define JF_ANALYSIS_RUNS_VIEWS_H

#include "analysis/summary.h"

/* Fills in the means, the figures per unit and the variants of a report whose runs are analysed. */
jf_status jf_combine_runs(jf_report *report, jf_error *err);

/* The key is the run's own; or, if it has views, that of names, sites, lines or a tree. */
static inline const jf_rows *jf_rows_of_run(const jf_report *run, jf_row_key key) {
    return key == run->key ? &run->rows : &run->views[key];
}

/* The key is as above. The flags say which runs to take, at least one; NULL takes all. The report
 * must outlive the view. Free it with jf_report_free even if this fails. */
jf_status jf_report_view(const jf_report *report, jf_row_key key, const bool *takes_run,
                         jf_report **view, jf_error *err);

#endif
