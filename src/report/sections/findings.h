/* Findings in the JSON and beneath the table. */
#ifndef JF_REPORT_SECTIONS_FINDINGS_H
#define JF_REPORT_SECTIONS_FINDINGS_H

#include "analysis/summary.h"
#include "report/json_values.h"

/* An object with the one key "findings". */
json_t *jf_findings_json(const jf_report *report);

/* Writes nothing if there are none. */
void jf_write_findings(const jf_report *report, FILE *out);

#endif
