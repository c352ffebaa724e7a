/* The parts of `--format charts`. Each stays within a number of bytes, and says in the array of
 * warnings what it has left out for that. Those that return JSON give NULL with no memory. */
#ifndef JF_REPORT_CHARTS_CHARTS_H
#define JF_REPORT_CHARTS_CHARTS_H

#include "analysis/summary.h"
#include "report/json_budget.h"

/* The costliest rows, and one for the rest. The title names the list in a warning. */
json_t *jf_charts_rows(const jf_report *report, const char *title, size_t most_bytes,
                       json_t *warnings);

/* Those of the first runs, and of the subjects that come first in the report by name. */
json_t *jf_charts_histories(const jf_report *report, const jf_report *by_name, size_t most_bytes,
                            json_t *warnings);

/* Of the run with this number, or with 0 of the first few. The caller provides an empty array. */
jf_status jf_charts_timelines(const jf_report *report, size_t run, size_t most_bytes,
                              json_t *timelines, json_t *warnings, jf_error *err);

/* Adds the tracks to a timeline, for the summary of a run that has several nodes. */
jf_status jf_charts_job_power(const jf_report *job, json_t *timeline, jf_error *err);

/* Gives JSON's null unless the report has two sides that can be compared. */
jf_status jf_charts_comparison(const jf_report *report, size_t most_bytes, json_t **comparison,
                               json_t *warnings, jf_error *err);

/* Takes two views of the same runs. Without text, no script is opened. */
json_t *jf_charts_sources(const jf_report *by_line, const jf_report *by_site, bool with_text,
                          size_t most_bytes, json_t *warnings);

/* These two are of the last run that has one. */
json_t *jf_charts_roofline(const jf_report *by_site, size_t most_bytes, json_t *warnings);
json_t *jf_charts_trade_off(const jf_report *report);

#endif
