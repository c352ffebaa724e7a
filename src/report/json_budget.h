/* Keeping JSON small. As in json_values.h, NULL stands for no memory. */
#ifndef JF_REPORT_JSON_BUDGET_H
#define JF_REPORT_JSON_BUDGET_H

#include "base/error.h"
#include "report/json_values.h"

/* Enough for microseconds in a week. */
#define JF_JSON_SMALL (JSON_COMPACT | JSON_ENCODE_ANY | JSON_REAL_PRECISION(12))

/* Its length within a page, where each '<' is escaped. */
size_t jf_json_bytes(const json_t *value);

/* As jf_json_amount, to this many significant digits. */
json_t *jf_json_rounded(double value, int digits);

/* Rounds each real within the value to seven digits, and cuts each very long text. It takes the
 * value, and gives it back. */
json_t *jf_json_shortened(json_t *value);

/* Keeps the first members of an array or an object that fit. Gives how many there were. */
size_t jf_json_trim(json_t *list, size_t most_bytes);

/* What to try next, when so many things made too many bytes. It is always fewer. */
size_t jf_json_fewer(size_t count, size_t bytes, size_t most_bytes);

/* Adds a text to an array. False with no memory. */
bool jf_json_warn(json_t *warnings, const char *format, ...) JF_PRINTF(2, 3);

#endif
