/* Power over time, in the table and in JSON. */
#ifndef JF_REPORT_SECTIONS_POWER_STEPS_H
#define JF_REPORT_SECTIONS_POWER_STEPS_H

#include "analysis/summary.h"
#include "report/json_values.h"

/* A few lines for the first run, if it has steps. */
bool jf_write_power_table(const jf_report *report, const jf_format_options *options, FILE *out);

/* An object with the one key "timeline". */
json_t *jf_power_steps_json(const jf_report *report);

#endif
