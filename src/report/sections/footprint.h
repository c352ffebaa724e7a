/* Carbon and cost in the JSON and beneath the table. */
#ifndef JF_REPORT_SECTIONS_FOOTPRINT_H
#define JF_REPORT_SECTIONS_FOOTPRINT_H

#include "analysis/summary.h"
#include "report/json_values.h"

/* An object with the one key "footprint". */
json_t *jf_footprint_json(const jf_report *report);

/* Writes nothing unless the report has a footprint. */
void jf_write_footprint(const jf_report *report, FILE *out);

#endif
