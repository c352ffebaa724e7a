/* The recent history of a session and of each of its operators. Any thread may call these at any
 * time, and none waits for a run. docs/graphs/monitor.md says how the figures are found. */
#ifndef JOULEFLOW_MONITOR_H
#define JOULEFLOW_MONITOR_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "jouleflow/precision.h"

/* These last as long as their session. A subject is one operator, or the whole session. */
typedef struct jf_monitor jf_monitor;
typedef struct jf_subject jf_subject;

typedef enum {
    JF_HISTORY_LATENCY,    /* Seconds. */
    JF_HISTORY_THROUGHPUT, /* Operations a second, with two for a multiply-add. */
    JF_HISTORY_BANDWIDTH,  /* Bytes of operands a second. */
    JF_HISTORY_PEAK_SHARE, /* Throughput over the device's, in the same precision and threads. */
    JF_HISTORY_ENERGY,     /* Joules a call, while the process is measured. */
    JF_HISTORY_ERROR,      /* Relative to fp32, where the precision is reduced. */
} jf_history_kind;

/* "latency", "throughput", "bandwidth", "peak_share", "energy" or "error"; otherwise NULL. */
JF_API const char *jf_history_kind_name(jf_history_kind kind);
JF_API jf_status jf_history_kind_parse(const char *name, jf_history_kind *kind, jf_error *err);

typedef struct {
    double time_s; /* On CLOCK_MONOTONIC. */
    double value;
    bool estimated, resolved; /* Only energy can be estimated, or unresolved. */
} jf_history_point;

/* Set size to sizeof(jf_subject_state). */
typedef struct {
    size_t size;
    const char *name, *type; /* As in its spans. They last as long as the session. */
    jf_precision precision;  /* For the whole session, that of most of its operations. */
    jf_device device;
    uint64_t runs;     /* All of the session's; or those of an operator that were timed. */
    uint64_t failures; /* Every one is counted. */
    /* Of the runs that were inspected: those that gave a NaN, and those that gave an infinity from
     * inputs with none. */
    uint64_t inspections, nans, overflows;
    uint64_t drifts;
    uint64_t over_budget; /* For the whole session: checks that found an error past max_error. */
} jf_subject_state;

typedef enum {
    JF_ALERT_DRIFT,       /* A latency, an energy or an error has risen far above its baseline. */
    JF_ALERT_OVER_BUDGET, /* The error of an output has passed max_error, which is the baseline. */
    JF_ALERT_WIDENED,     /* An operator has been moved to a wider precision. */
} jf_alert_kind;

typedef struct {
    jf_alert_kind kind;
    const jf_subject *subject;
    jf_history_kind history;
    double value, baseline;
    const char *message; /* One sentence. It lasts for the call. */
} jf_alert;

/* Called on a thread that ran the session, once its run or map is over. It may use the session. */
typedef void (*jf_alert_handler)(void *context, const jf_alert *alert);

/* There is one handler, which may be NULL. Set it while no run is under way. */
JF_API void jf_monitor_on_alert(jf_monitor *monitor, jf_alert_handler handler, void *context);

JF_API const jf_subject *jf_monitor_whole(const jf_monitor *monitor);

/* The operators, in the order in which they first ran. The first follows the whole session, and
 * NULL follows the last. */
JF_API const jf_subject *jf_subject_next(const jf_subject *subject);

/* The operator that does the work of a node, which may be fused into another. NULL if the node has
 * not run, or has no work. */
JF_API const jf_subject *jf_monitor_find(const jf_monitor *monitor, const char *node);

JF_API void jf_monitor_state(jf_monitor *monitor, const jf_subject *subject,
                             jf_subject_state *state);

/* No history has more points. */
JF_API size_t jf_monitor_history_length(const jf_monitor *monitor);

/* Gives the newest points that fit, the oldest of them first, and returns their number. While the
 * process is measured, reading the energy waits for the meter to analyse the latest runs. */
JF_API size_t jf_monitor_history(jf_monitor *monitor, const jf_subject *subject,
                                 jf_history_kind kind, jf_history_point *points, size_t capacity);

/* Forgets every baseline, so that the present state becomes the normal one. */
JF_API void jf_monitor_reset_baselines(jf_monitor *monitor);

/* While the process is measured, runs copy the histories to the recording a few times a second.
 * This copies what is left: call it before the meter stops. */
JF_API void jf_monitor_flush(jf_monitor *monitor);

/* From 0 to 100, between the nearest two points. NaN with none, or with no memory. */
JF_API double jf_history_percentile(const jf_history_point *points, size_t count, double percent);

/* How far the median of the last third is above that of the first third, as a share of the
 * latter. NaN with fewer than six points. */
JF_API double jf_history_trend(const jf_history_point *points, size_t count);

#endif
