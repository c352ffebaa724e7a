#include "analysis/parameters.h"

#include <locale.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

bool jf_parameter_next(const char **lines, jf_parameter *parameter) {
    const char *line = *lines + strspn(*lines, "\n");
    const size_t length = strcspn(line, "\n"), name_length = strcspn(line, "=\n");
    const size_t value_start = name_length + (name_length < length);
    *parameter = (jf_parameter){line, line + value_start, name_length, length - value_start};
    *lines = line + length;
    return length > 0;
}

static bool is_same(const char *a, size_t a_length, const char *b, size_t b_length) {
    return a_length == b_length && memcmp(a, b, a_length) == 0;
}

bool jf_parameter_find(const char *lines, const jf_parameter *wanted, jf_parameter *found) {
    while (jf_parameter_next(&lines, found))
        if (is_same(found->name, found->name_length, wanted->name, wanted->name_length))
            return true;
    return false;
}

double jf_parameter_number(const jf_parameter *parameter) {
    /* The host program's locale must not change what is a number. */
    const locale_t plain = newlocale(LC_NUMERIC_MASK, "C", (locale_t)0);
    if (!plain)
        return NAN;
    char *end;
    const double value = strtod_l(parameter->value, &end, plain);
    freelocale(plain);
    const bool is_whole_text =
        parameter->value_length > 0 && end == parameter->value + parameter->value_length;
    return is_whole_text && isfinite(value) ? value : NAN;
}

bool jf_parameters_include(const char *lines, const char *wanted) {
    for (jf_parameter one, found; jf_parameter_next(&wanted, &one);)
        if (!jf_parameter_find(lines, &one, &found) ||
            !is_same(found.value, found.value_length, one.value, one.value_length))
            return false;
    return true;
}
