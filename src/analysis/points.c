#include "analysis/points.h"

#include <stdlib.h>
#include <string.h>

#include "analysis/parameters.h"
#include "analysis/variants.h"

static int compare_points(const void *left, const void *right) {
    const jf_run_totals *a = left, *b = right;
    const int order = jf_parameters_compare(a->parameters, b->parameters);
    return order ? order : strcmp(a->label, b->label);
}

bool jf_list_runs_and_points(jf_report *report) {
    if (!jf_list_variants(report))
        return false;
    for (size_t i = 0; i < report->variants.count; i++)
        if (*report->variants.items[i].parameters &&
            !jf_array_push(&report->points, report->variants.items[i]))
            return false;
    if (report->points.count > 0)
        qsort(report->points.items, report->points.count, sizeof(jf_run_totals), compare_points);
    return true;
}
