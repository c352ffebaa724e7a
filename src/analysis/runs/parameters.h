/* Reading the settings of a sweep's run, which are lines of "name=value". */
#ifndef JF_ANALYSIS_RUNS_PARAMETERS_H
#define JF_ANALYSIS_RUNS_PARAMETERS_H

#include <stdbool.h>
#include <stddef.h>

#include "base/text_set.h"

/* Its texts are not terminated. */
typedef struct {
    const char *name, *value;
    size_t name_length, value_length;
} jf_parameter;

/* Reads a line, and moves past it. False at the end. */
bool jf_parameter_next(const char **lines, jf_parameter *parameter);

/* Finds the parameter that has the name of the wanted one. */
bool jf_parameter_find(const char *lines, const jf_parameter *wanted, jf_parameter *found);

/* Its value, or NaN for a category. Names such as "007", "0x1f" or a seed of 20 digits are those.
 */
double jf_parameter_number(const jf_parameter *parameter);

/* Whether a run meets each of the wanted lines, by its parameters or with "label=TEXT". By value, a
 * number may be spelled in another way. */
bool jf_run_is_wanted(const char *label, const char *lines, const char *wanted, bool by_value);

/* Numbers come in order, and before other values. */
int jf_parameters_compare(const char *lines, const char *other_lines);

/* A text that is equal for equal labels and parameters, in whatever order, apart from one that may
 * be named. NULL with no memory. */
char *jf_variant_key(const char *label, const char *lines, const char *apart_from, jf_arena *arena);

/* False with no memory. */
bool jf_add_parameter_names(const char *lines, jf_text_set *names);

#endif
