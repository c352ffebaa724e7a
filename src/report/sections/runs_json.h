#ifndef JF_REPORT_SECTIONS_RUNS_JSON_H
#define JF_REPORT_SECTIONS_RUNS_JSON_H

#include "analysis/summary.h"
#include "report/json_values.h"

/* An object with the report's label, metrics and notes, and its runs, variants and points. */
json_t *jf_runs_json(const jf_report *report);

#endif
