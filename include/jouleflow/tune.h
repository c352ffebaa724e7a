/* Finding the cheapest way to run a graph within an error budget. docs/tuning.md has the method. */
#ifndef JOULEFLOW_TUNE_H
#define JOULEFLOW_TUNE_H

#include "jouleflow/plan.h"
#include "jouleflow/progress.h"
#include "jouleflow/report.h"
#include "jouleflow/session.h"

/* The error of one sample's outputs, which are in the graph's order: 0 or more. NaN stops the
 * tuner with JF_INTERRUPTED. */
typedef double (*jf_error_function)(void *context, const jf_tensor *const *got,
                                    const jf_tensor *const *want, size_t output_count);

/* Zero means the default. */
typedef struct {
    size_t size; /* sizeof(jf_tune_options) */
    jf_goal goal;
    jf_metric metric;
    double max_error;    /* 0.01. A negative one keeps everything in fp32. */
    double time_limit_s; /* 60 */
    bool counts_net;     /* Energy is the part above idle power, rather than all that was drawn. */
    unsigned devices;    /* Bits 1 << jf_device. By default, all that work here. */
    int threads, batch;  /* By default they are searched for. */
    const char *model_name;
    jf_error_function error_function; /* For JF_METRIC_CALLBACK. */
    void *error_context;
    jf_progress progress;
    void *progress_context;
    const jf_custom_operator *operators;
    size_t operator_count;
} jf_tune_options;

typedef struct jf_tuning jf_tuning;

/* The first axis of each feed lists the samples; a feed with only one serves them all. It measures
 * with a meter of its own, or joins the one that records this process. It changes no setting of the
 * machine. */
JF_API jf_status jf_tune(const jf_graph *graph, const jf_feed *samples, size_t feed_count,
                         const jf_tune_options *options, jf_tuning **tuning, jf_error *err);

/* These last until jf_tuning_free. Those with an index give NULL past the last. The first result is
 * what a session does with no plan. */
JF_API const jf_tuned_plan *jf_tuning_plan(const jf_tuning *tuning);
JF_API const jf_tune_result *jf_tuning_result(const jf_tuning *tuning, size_t index);
JF_API const char *jf_tuning_warning(const jf_tuning *tuning, size_t index);

/* Whether any part of the joules is an estimate. */
JF_API bool jf_tuning_is_estimated(const jf_tuning *tuning);

/* The trade-off as a table, for jf_text_free. Of the options, it heeds the width and the colour. */
JF_API jf_status jf_tuning_format(const jf_tuning *tuning, const jf_format_options *options,
                                  char **text, jf_error *err);

/* Accepts NULL. */
JF_API void jf_tuning_free(jf_tuning *tuning);

#endif
