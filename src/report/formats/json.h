/* The parts of the JSON formats that the charts share. Each gives NULL with no memory. */
#ifndef JF_REPORT_FORMATS_JSON_H
#define JF_REPORT_FORMATS_JSON_H

#include "analysis/summary.h"
#include "report/json_values.h"

enum { JF_MOST_HISTORY_POINTS = 200 };

json_t *jf_report_json(const jf_report *report);

/* For a jf_row. */
json_t *jf_row_json(const void *item);
json_t *jf_energy_json(const jf_energy *energy);

/* It is thinned to that many points, from 2 to the limit above. */
json_t *jf_history_json(const jf_recorded_history *history, size_t most_points);

#endif
