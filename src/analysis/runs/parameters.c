#include "analysis/runs/parameters.h"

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

static bool is_spelled_as_number(const jf_parameter *parameter) {
    enum { EXACT_DIGITS = 15 };
    const char *end = parameter->value + parameter->value_length;
    const char *digits = parameter->value + strspn(parameter->value, "+-");
    const size_t whole_digits = strspn(digits, "0123456789");
    return digits + strspn(digits, "0123456789.eE+-") == end &&
           !(*digits == '0' && whole_digits > 1) && whole_digits <= EXACT_DIGITS;
}

double jf_parameter_number(const jf_parameter *parameter) {
    if (!is_spelled_as_number(parameter))
        return NAN;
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

static bool meets(const char *label, const char *lines, const jf_parameter *wanted, bool by_value) {
    if (is_same(wanted->name, wanted->name_length, "label", strlen("label")) &&
        is_same(wanted->value, wanted->value_length, label, strlen(label)))
        return true;
    jf_parameter found;
    return jf_parameter_find(lines, wanted, &found) &&
           (is_same(found.value, found.value_length, wanted->value, wanted->value_length) ||
            (by_value && jf_parameter_number(&found) == jf_parameter_number(wanted)));
}

bool jf_run_is_wanted(const char *label, const char *lines, const char *wanted, bool by_value) {
    for (jf_parameter one; jf_parameter_next(&wanted, &one);)
        if (!meets(label, lines, &one, by_value))
            return false;
    return true;
}

static int compare_spelling(const void *left, const void *right) {
    const jf_parameter *a = left, *b = right;
    const size_t length = (size_t)(a->value - a->name) + a->value_length;
    const size_t other_length = (size_t)(b->value - b->name) + b->value_length;
    const int order = memcmp(a->name, b->name, length < other_length ? length : other_length);
    return order ? order : (length > other_length) - (length < other_length);
}

int jf_parameters_compare(const char *lines, const char *other_lines) {
    for (;;) {
        jf_parameter first, second;
        const bool has_first = jf_parameter_next(&lines, &first);
        const bool has_second = jf_parameter_next(&other_lines, &second);
        if (!has_first || !has_second)
            return has_first - has_second;
        const double x = jf_parameter_number(&first), y = jf_parameter_number(&second);
        if (!isnan(x) != !isnan(y))
            return isnan(x) ? 1 : -1;
        if (x < y || x > y)
            return x < y ? -1 : 1;
        const int order = compare_spelling(&first, &second);
        if (order)
            return order;
    }
}

char *jf_variant_key(const char *label, const char *lines, const char *apart_from,
                     jf_arena *arena) {
    size_t count = 0, most = 1;
    for (const char *at = lines; (at = strchr(at, '\n')); at++)
        most++;
    jf_parameter *sorted;
    char *key;
    if (!JF_ARENA_FILL(arena, sorted, most) ||
        !JF_ARENA_FILL(arena, key, strlen(label) + strlen(lines) + 2))
        return NULL;
    for (jf_parameter p; jf_parameter_next(&lines, &p);)
        if (!apart_from || !is_same(p.name, p.name_length, apart_from, strlen(apart_from)))
            sorted[count++] = p;
    qsort(sorted, count, sizeof *sorted, compare_spelling);
    char *end = stpcpy(key, label);
    for (const jf_parameter *p = sorted; p < sorted + count; p++) {
        *end++ = '\n';
        end = mempcpy(end, p->name, (size_t)(p->value - p->name) + p->value_length);
    }
    return key;
}

bool jf_add_parameter_names(const char *lines, jf_text_set *names) {
    uint32_t number;
    for (jf_parameter p; jf_parameter_next(&lines, &p);)
        if (!jf_text_set_add(names, p.name, p.name_length, &number))
            return false;
    return true;
}
