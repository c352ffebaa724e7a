/* Reading the settings of a sweep's run, which are lines of "name=value". */
#ifndef JF_ANALYSIS_PARAMETERS_H
#define JF_ANALYSIS_PARAMETERS_H

#include <stdbool.h>
#include <stddef.h>

/* Its texts are not terminated. */
typedef struct {
    const char *name, *value;
    size_t name_length, value_length;
} jf_parameter;

/* Reads a line, and moves past it. False at the end. */
bool jf_parameter_next(const char **lines, jf_parameter *parameter);

/* Finds the parameter that has the name of the wanted one. */
bool jf_parameter_find(const char *lines, const jf_parameter *wanted, jf_parameter *found);

/* Its value, or NaN if that is not a finite number. */
double jf_parameter_number(const jf_parameter *parameter);

/* Whether each of the wanted lines is among the lines. */
bool jf_parameters_include(const char *lines, const char *wanted);

#endif
