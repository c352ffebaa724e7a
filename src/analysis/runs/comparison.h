/* The tests of a change between two reports. */
#ifndef JF_ANALYSIS_RUNS_COMPARISON_H
#define JF_ANALYSIS_RUNS_COMPARISON_H

#include "analysis/summary.h"
#include "base/line.h"
#include "jouleflow/compare.h"

struct jf_comparison {
    const jf_report *base, *changed;
    double allowed_rise;
    const char *unit; /* What the figures are per; NULL for a run. */
    bool is_paired, by_cpu_time;
    double seconds_change_low; /* The least change in the length of paired runs; or NaN. */
    jf_line doubt;
    jf_difference total;
    JF_ARRAY(jf_difference) rows;
    JF_ARRAY(const char *) warnings;
    jf_arena arena;
};

/* Fills a comparison that has its first three fields. The reports have the same key, and readings
 * in every run. False with no memory. */
bool jf_test_differences(jf_comparison *comparison);

#endif
