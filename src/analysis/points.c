#include "analysis/points.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "analysis/energy_mean.h"
#include "analysis/parameters.h"

/* Numbers come in order, and before other values. */
static int compare_parameters(const void *left, const void *right) {
    const char *a = ((const jf_run_totals *)left)->parameters;
    const char *b = ((const jf_run_totals *)right)->parameters;
    for (;;) {
        jf_parameter first, second;
        const int ended = jf_parameter_next(&a, &first) - jf_parameter_next(&b, &second);
        const size_t length = (size_t)(a - first.name), other_length = (size_t)(b - second.name);
        if (ended || length == 0)
            return ended;
        const double x = jf_parameter_number(&first), y = jf_parameter_number(&second);
        if (!isnan(x) != !isnan(y))
            return isnan(x) ? 1 : -1;
        if (x < y || x > y)
            return x < y ? -1 : 1;
        const int order =
            memcmp(first.name, second.name, length < other_length ? length : other_length);
        if (order || length != other_length)
            return order ? order : length < other_length ? -1 : 1;
    }
}

static jf_run_totals mean_of_runs(const jf_run_totals *runs, size_t count, bool estimated) {
    jf_run_totals point = {.parameters = runs->parameters, .runs = (int)count};
    jf_energy_mean energy = {0};
    for (size_t i = 0; i < count; i++) {
        point.seconds += runs[i].seconds / (double)count;
        jf_energy_mean_add(&energy, runs[i].energy);
    }
    point.energy = jf_energy_mean_of(&energy, estimated);
    return point;
}

bool jf_list_runs_and_points(jf_report *report) {
    for (size_t i = 0; i < report->sources.count; i++) {
        const jf_source *source = &report->sources.items[i];
        const jf_totals *totals = &source->summary->totals;
        const jf_run_totals run = {source->parameters, 1, totals->seconds, totals->energy};
        if (!jf_array_push(&report->runs, run) ||
            (*run.parameters && !jf_array_push(&report->points, run)))
            return false;
    }
    jf_run_totals *points = report->points.items;
    const size_t count = report->points.count;
    if (count > 0)
        qsort(points, count, sizeof *points, compare_parameters);
    report->points.count = 0;
    for (size_t first = 0, end = 1; first < count; first = end++) {
        while (end < count && compare_parameters(&points[first], &points[end]) == 0)
            end++;
        points[report->points.count++] =
            mean_of_runs(points + first, end - first, report->totals.estimated);
    }
    return true;
}
