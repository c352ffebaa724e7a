/* The joules of a recording. docs/trust.md says what each figure means. */
#ifndef JOULEFLOW_REPORT_H
#define JOULEFLOW_REPORT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "jouleflow/sensor.h"
#include "jouleflow/series.h"
#include "jouleflow/status.h"

typedef struct jf_report jf_report;

/* Zero means the default. */
typedef struct {
    size_t size; /* sizeof(jf_report_options) */
    /* A row: "name" (the default), "site", "type", "tree", "phase", "epoch", "rank" or "node". */
    const char *by;
    const char
        *where; /* Keeps only the runs with these lines of "parameter=value" or "label=text". */
    /* A unit of work to divide by: a counted name, such as "tokens"; or "requests=500", to say how
     * many there were in each run. */
    const char *per;
    /* Keeps only this stretch of each run, in seconds from its start. By default, up to its end. */
    double from_s, to_s;
    /* Also finds what the formats "charts", "html" and "trace" need. Without it, they analyse the
     * recordings a second time. */
    bool for_charts;
} jf_report_options;

/* Reads a time such as "90", "90s", "250ms", "1.5m" or "2h". */
JF_API jf_status jf_seconds_parse(const char *text, double *seconds, jf_error *err);

/* A figure that the recording cannot give is NaN, never zero. */
typedef struct {
    double joules;                          /* Net joules, plus a share of idle power. */
    double net_joules;                      /* Above the idle baseline. */
    double net_joules_low, net_joules_high; /* The 95% interval. */
} jf_energy;

/* What a total holds of one kind of hardware. Both are NaN where it does not cover that kind. */
typedef struct {
    double measured_joules, estimated_joules;
} jf_part;

/* Later releases may add fields at the end of the structs below. With several runs, their figures
 * are means per run. */

typedef struct {
    const char *program;
    int runs;
    double seconds;
    jf_energy energy;
    bool estimated;            /* Some part of the total is an estimate. */
    bool settled;              /* The machine was found steady before the job. */
    double settle_seconds;     /* How long the wait for that took; 0 if there was none. */
    int64_t calibrated_unix_s; /* When the calibration in use was made; 0 if there was none. */
    jf_energy calls;           /* The sum of the rows that are not in brackets. */
    double error_joules;       /* One run's standard error, but for the scale of an estimate. */
    double deviation_joules;   /* The standard deviation between runs; NaN with one. */
    const char *unit;          /* The name from the option per; without it, empty. */
    double unit_amount;        /* How many there were: above zero, or NaN with no unit. */
    bool unit_amount_is_given; /* By the option, and not counted by the job. */
    jf_energy per_unit;        /* The joules of all runs, over the units of all runs. */
    double seconds_per_unit;
    jf_part parts[JF_KIND_OTHER + 1];
    bool is_stretch;     /* The options from_s or to_s chose a part of the job. */
    double from_s, to_s; /* Its bounds. It ends no later than the longest run. */
    bool partial;        /* It lacks some of a job's ranks, or a part of their time. */
} jf_totals;

/* A sensor's power while nothing ran. All NaN if there was too little such time. */
typedef struct {
    double seconds;
    double mean_watts, deviation_watts, least_watts, most_watts; /* Of the means over each step. */
    double step_seconds;
} jf_idle_statistics;

typedef struct {
    const jf_sensor_info *info;
    double idle_watts;
    jf_energy energy;
    double gap_seconds; /* With no usable reading; filled in from the fit, or in FECoM's data left
                           out. */
    jf_idle_statistics idle;
} jf_sensor_totals;

typedef struct {
    const char *name;
    const char *type; /* Empty if it has none, or several. */
    const char *site; /* Empty unless the rows are by site. */
    double calls;
    double seconds;     /* From start to end, so with nested spans. */
    double own_seconds; /* Without them. */
    jf_energy own;      /* These add up to the totals. */
    jf_energy inclusive;
    bool resolved;
    jf_energy by_kind[JF_KIND_OTHER + 1]; /* Own; NaN for a kind that is not in the total. */
    size_t id, parent_id; /* Ids start at 1. Only a row of a tree can have a parent. */
    int depth;
    double error_joules, deviation_joules; /* Of its own joules, as in jf_totals. */
    double own_seconds_error;    /* One run's standard error, judged from how its calls differ. */
    double argument_bytes;       /* The mean for a call, from samples; NaN if there are none. */
    const char *argument_shapes; /* The commonest; or empty. */
    jf_energy own_per_unit, inclusive_per_unit; /* Over the whole run's units, as in jf_totals. */
} jf_row;

typedef struct {
    const char *name;
    double amount;
} jf_counted;

/* Something that a run noted of its machine or its code, such as "git_commit". Where runs differ in
 * it, the value lists theirs, as in "2.5.1 | 2.6.0". */
typedef struct {
    const char *name, *value;
} jf_noted;

/* The last values that some runs gave to jf_record_metric. */
typedef struct {
    const char *name;
    int runs;         /* Those that have it. */
    double mean;      /* NaN if some run's was not finite. */
    double deviation; /* Between runs; NaN with one. */
    jf_better better;
    bool ranked;   /* It is a variant's, and was set against those of others. */
    bool unbeaten; /* None of them is as good in both joules and this, and better in one. */
} jf_metric_mean;

typedef struct {
    double mean, low, high; /* With the 95% interval. */
} jf_interval;

/* One run; or the means of a variant: the runs that have the same label and parameters. A point of
 * a sweep is a variant that has parameters. */
typedef struct {
    const char *parameters; /* Lines of "name=value"; empty outside a sweep. */
    int runs;
    double seconds;
    jf_energy energy;
    const char *label; /* May be empty. */
    bool estimated;
    jf_interval joules;
    const char *unit; /* That of the option per; else "inferences" for models; else empty. */
    jf_interval joules_per_unit;
    /* How far its joules (per unit, if it has one) lie above the first variant's, as a share of
     * those. NaN for the first, for a run, and unless both cover the same parts in the same way. */
    double change;
    jf_metric_mean *metrics;
    size_t metric_count;
    const jf_noted *notes;
    size_t note_count;
} jf_run_totals;

/* How a call's inclusive joules grow: per run with a parameter, or per call with argument bytes. */
typedef struct {
    const char *name, *site; /* The name is empty for the whole job. */
    const char *parameter;   /* NULL for argument bytes. */
    int points;
    double joules; /* The mean per run, for ranking. */
    /* Joules follow x to this power. The 95% interval is NaN with too few points to judge it. */
    double exponent, exponent_low, exponent_high, r_squared;
    double joules_per_unit, joules_at_zero; /* The best straight line. */
} jf_growth;

/* The calls of one name that ran in isolation. Its figures are means per call, from the sensors'
 * integrals, and above the power just before each call. */
typedef struct {
    const char *name;
    double calls; /* Over all runs. */
    double seconds, joules, net_joules;
    double tail_seconds, tail_net_joules;
    jf_energy with_tail; /* The surest figure, since it does not rest on when the call ended. */
} jf_isolated;

typedef struct {
    double seconds; /* Since the job's start. */
    double value;
} jf_timed_value;

/* What jf_series_add recorded of one quantity of a subject, in one run. */
typedef struct {
    const char *subject, *type, *site, *quantity;
    int run; /* From 1, in the order of jf_report_run. */
    const jf_timed_value *points;
    size_t point_count; /* At least one. */
    double median, p95, p99, least, most, last;
    /* How far the median of the last third of the points lies above that of the first third, as a
     * share of the latter. NaN with under six points, or for a change from zero. */
    double trend;
} jf_recorded_history;

/* The mean power over one step of a run. Only the recording of a running process has these. */
typedef struct {
    int run;                       /* From 1, in the order of jf_report_run. */
    double start_seconds, seconds; /* Since the run's start; and the step's length. */
    double watts;                  /* Of the sensors in the total; NaN in a gap. */
    double watts_by_kind[JF_KIND_OTHER + 1];
    double cpus; /* How many the process and its descendants kept busy. */
} jf_power_step;

JF_API jf_status jf_report_open(const char *path, const jf_report_options *options,
                                jf_report **report, jf_error *err);

/* A folder stands for its recordings. Those of one job are merged into one run; see cluster.h. Runs
 * that have the same label and parameters are taken as repeats of one variant. */
JF_API jf_status jf_report_open_all(const char *const *paths, size_t path_count,
                                    const jf_report_options *options, jf_report **report,
                                    jf_error *err);

/* What these return lasts until jf_report_free. Those with an index return NULL past the last.
 * Rows come in falling order of net joules; in a tree, each is followed by those below it. */
JF_API const jf_totals *jf_report_totals(const jf_report *report);
JF_API const jf_sensor_totals *jf_report_sensor(const jf_report *report, size_t index);
JF_API const jf_row *jf_report_row(const jf_report *report, size_t index);
JF_API const jf_counted *jf_report_count(const jf_report *report, size_t index);
JF_API const jf_run_totals *jf_report_run(const jf_report *report, size_t index);
JF_API const jf_run_totals *jf_report_variant(const jf_report *report, size_t index);
JF_API const jf_metric_mean *jf_report_metric(const jf_report *report, size_t index);
JF_API const jf_noted *jf_report_note(const jf_report *report, size_t index);
JF_API const jf_run_totals *jf_report_point(const jf_report *report, size_t index);
JF_API const jf_growth *jf_report_growth(const jf_report *report, size_t index);
JF_API const jf_isolated *jf_report_isolated(const jf_report *report, size_t index);
JF_API const jf_recorded_history *jf_report_history(const jf_report *report, size_t index);
JF_API const jf_power_step *jf_report_power_step(const jf_report *report, size_t index);
JF_API const char *jf_report_warning(const jf_report *report, size_t index);

/* A paragraph on the hardware, the sensors and the method, for a paper. */
JF_API const char *jf_report_method(const jf_report *report);

/* Zero means the default. */
typedef struct {
    size_t size;        /* sizeof(jf_format_options) */
    const char *format; /* "table" by default. docs/formats.md lists the others. */
    size_t most_rows;   /* A table sums up the rows after these. All by default; but in LaTeX and
                           Markdown, 15. */
    size_t run;         /* For a format that holds one run: which, from 1. */
    int width;          /* A table fits this many cells of a terminal. No limit by default. */
    bool colour;        /* A table has a terminal's escapes for colour. */
    bool no_source;     /* Leaves the text of the user's code out of a page and its charts. */
    /* Is told if a trace has to leave spans out. May be NULL. */
    void (*warn)(const char *text);
} jf_format_options;

/* Gives the report as text, which the caller releases with jf_text_free. */
JF_API jf_status jf_report_format(const jf_report *report, const jf_format_options *options,
                                  char **text, jf_error *err);

JF_API void jf_text_free(char *text);
JF_API void jf_report_free(jf_report *report);

#endif
