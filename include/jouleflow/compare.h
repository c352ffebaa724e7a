/* Whether the energy of a job has changed. See docs/experiments/comparing.md. */
#ifndef JOULEFLOW_COMPARE_H
#define JOULEFLOW_COMPARE_H

#include "jouleflow/report.h"

typedef struct jf_comparison jf_comparison;

/* Zero means the default. */
typedef struct {
    size_t size;         /* sizeof(jf_compare_options) */
    double allowed_rise; /* A share, such as 0.05. Only a larger rise, of joules or net joules, is a
                            regression. */
    bool across_machines; /* Take two machines of the same make for the same hardware. */
} jf_compare_options;

/* Two studies whose ids are equal, and start with this, have taken turns on one machine. Their runs
 * are compared in pairs, and estimates by their CPU time. */
#define JF_PAIRED_STUDY "paired-"

typedef enum {
    JF_NO_CLEAR_CHANGE,
    JF_HIGHER,
    JF_LOWER,
    JF_ADDED,   /* The call is only in the new runs, and is not tested. */
    JF_REMOVED, /* Likewise for the base. */
} jf_verdict;

/* Later releases may add fields at the end. A figure that cannot be given is NaN. */
typedef struct {
    const char *name, *site;        /* The name is empty for the total. */
    double base_joules, new_joules; /* A row's own. Means per run, or for models per inference. */
    double base_calls, new_calls;
    double change, change_low, change_high; /* As shares of the base, with the 95% interval. */
    double effect_size;                     /* Hedges' g. It needs repeats on both sides. */
    double p_value, adjusted_p_value;       /* The second allows for the number of tests. */
    jf_verdict verdict;
    bool regression;
    double net_change; /* That of the net joules, where they are a quarter of the base or more. */
    double base_cpu_seconds, new_cpu_seconds; /* Only where the change is that of the CPU time. */
} jf_difference;

/* The reports must outlive the comparison. It refuses reports whose totals do not cover the same
 * things in the same way, such as an estimate and a measurement. */
JF_API jf_status jf_compare(const jf_report *base, const jf_report *changed,
                            const jf_compare_options *options, jf_comparison **comparison,
                            jf_error *err);

/* Whether the total, or any row, is a regression. */
JF_API bool jf_comparison_regressed(const jf_comparison *comparison);

/* Why the comparison is inconclusive, or NULL if it is not. It is a pass only if it has neither a
 * doubt nor a regression. */
JF_API const char *jf_comparison_doubt(const jf_comparison *comparison);

/* Whether the intervals lie clear of the limit, so that more runs would hardly change the result.
 */
JF_API bool jf_comparison_is_settled(const jf_comparison *comparison);

/* Rows with a clear change come first, and then the larger changes. NULL past the last. */
JF_API const jf_difference *jf_comparison_total(const jf_comparison *comparison);
JF_API const jf_difference *jf_comparison_row(const jf_comparison *comparison, size_t index);
JF_API const char *jf_comparison_warning(const jf_comparison *comparison, size_t index);

/* As jf_report_format, for "table", "json", "markdown" and "latex". */
JF_API jf_status jf_comparison_format(const jf_comparison *comparison,
                                      const jf_format_options *options, char **text, jf_error *err);

JF_API void jf_comparison_free(jf_comparison *comparison);

#endif
