/* The joules of a recording. docs/figures.md says what each figure means. */
#ifndef JOULEFLOW_REPORT_H
#define JOULEFLOW_REPORT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "jouleflow/sensor.h"
#include "jouleflow/status.h"

typedef struct jf_report jf_report;

/* Zero means the default. */
typedef struct {
    size_t size;    /* sizeof(jf_report_options) */
    const char *by; /* What a row is: "name" (the default), "site" or "type". */
} jf_report_options;

/* A figure that the recording cannot give is NaN, never zero. */
typedef struct {
    double joules;                          /* Net joules, plus a share of idle power. */
    double net_joules;                      /* Above the idle baseline. */
    double net_joules_low, net_joules_high; /* The 95% interval. */
} jf_energy;

/* Later releases may add fields at the end of the structs below. */

typedef struct {
    const char *program;
    int runs;
    double seconds;
    jf_energy energy;
    bool estimated;            /* Some part of the total is an estimate. */
    bool settled;              /* The machine was found steady before the job. */
    double settle_seconds;     /* How long the wait for that took; 0 if there was none. */
    int64_t calibrated_unix_s; /* When the calibration in use was made; 0 if there was none. */
} jf_totals;

typedef struct {
    const jf_sensor_info *info;
    double idle_watts;
    jf_energy energy;
    double gap_seconds; /* With no usable reading; filled in from the fit. */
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
} jf_row;

typedef struct {
    const char *name;
    double amount;
} jf_counted;

JF_API jf_status jf_report_open(const char *path, const jf_report_options *options,
                                jf_report **report, jf_error *err);

/* What these return lasts until jf_report_free. Those with an index return NULL past the last.
 * Rows come in falling order of net joules. */
JF_API const jf_totals *jf_report_totals(const jf_report *report);
JF_API const jf_sensor_totals *jf_report_sensor(const jf_report *report, size_t index);
JF_API const jf_row *jf_report_row(const jf_report *report, size_t index);
JF_API const jf_counted *jf_report_count(const jf_report *report, size_t index);
JF_API const char *jf_report_warning(const jf_report *report, size_t index);

/* Zero means the default. */
typedef struct {
    size_t size;        /* sizeof(jf_format_options) */
    const char *format; /* "table" (the default) or "json". */
    size_t most_rows;   /* A table sums up the rows after these. All by default. */
} jf_format_options;

/* Gives the report as text, which the caller releases with jf_text_free. */
JF_API jf_status jf_report_format(const jf_report *report, const jf_format_options *options,
                                  char **text, jf_error *err);

JF_API void jf_text_free(char *text);
JF_API void jf_report_free(jf_report *report);

#endif
