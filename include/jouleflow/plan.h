/* Plans: the settings that the tuner found for one model on one machine. */
#ifndef JOULEFLOW_PLAN_H
#define JOULEFLOW_PLAN_H

#include <stdbool.h>
#include <stddef.h>

#include "jouleflow/graph.h"
#include "jouleflow/precision.h"

/* What to spend least of: joules or seconds for a sample in any batch, or seconds for a lone one.
 */
typedef enum { JF_GOAL_ENERGY, JF_GOAL_LATENCY, JF_GOAL_THROUGHPUT } jf_goal;

/* How a sample's error is judged against fp32. Smaller is better in each. */
typedef enum {
    JF_METRIC_RELATIVE, /* |got - want| / |want|, for the worst output. */
    JF_METRIC_COSINE,   /* 1 less the cosine, for the worst output. */
    JF_METRIC_TOP1,     /* The share of rows whose largest element is in another place. */
    JF_METRIC_CALLBACK,
} jf_metric;

/* "energy", "latency", "throughput"; "relative", "cosine", "top1", "callback". Otherwise NULL. */
JF_API const char *jf_goal_name(jf_goal goal);
JF_API const char *jf_metric_name(jf_metric metric);
JF_API jf_status jf_goal_parse(const char *name, jf_goal *goal, jf_error *err);
JF_API jf_status jf_metric_parse(const char *name, jf_metric *metric, jf_error *err);

/* What ties a plan to its model: 16 hexadecimal digits and a terminator. It covers the opset, the
 * ports, and each node's name, type, attributes, subgraphs, wiring and weights. Saving and loading
 * a graph leaves it the same. Not for secrets. */
typedef struct {
    char text[17];
} jf_fingerprint;
JF_API jf_status jf_graph_fingerprint(const jf_graph *graph, jf_fingerprint *fingerprint,
                                      jf_error *err);

/* One of the settings that the tuner compared in the end. */
typedef struct {
    const char *name; /* "before", "mixed", or a precision. */
    jf_device device;
    int threads, batch;
    double joules, seconds, cpu_seconds; /* For each sample. NaN if it was not found. */
    double latency_s;                    /* For each run. */
    double error;                        /* The worst of the held-out samples, or their share. */
    bool is_within_budget, is_chosen;
} jf_tune_result;

/* Only the library makes one, and later releases may add fields at its end. No text is NULL. */
typedef struct {
    const char *model_name;        /* For people. */
    const char *model_fingerprint; /* Of its nodes and weights. */
    const char *cpu, *gpu;         /* Their names. The second is empty unless it is the device. */
    int cpu_count;

    jf_goal goal;
    jf_metric metric;
    double max_error;     /* The budget, in that metric. */
    double error;         /* On the samples that were held out. */
    double service_error; /* The relative error of an output past which a session reports. */

    jf_device device;
    const char *isa; /* The widest kernels to use, as in JOULEFLOW_ISA. */
    int threads;
    int batch;              /* How many samples to give each run. */
    jf_precision precision; /* Of the operators that have no choice of their own. */
    const jf_choice *choices;
    size_t choice_count;

    /* What it was chosen from, which a session puts into recordings. There may be none. */
    const jf_tune_result *results;
    size_t result_count;
    bool is_estimated, counts_net; /* Of their joules. */
} jf_tuned_plan;

JF_API jf_status jf_tuned_plan_load(const char *path, jf_tuned_plan **plan, jf_error *err);

/* An earlier file is replaced whole or not at all. */
JF_API jf_status jf_tuned_plan_save(const jf_tuned_plan *plan, const char *path, jf_error *err);

/* The same in memory. The text is terminated, and the caller releases it with jf_text_free. */
JF_API jf_status jf_tuned_plan_decode(const char *text, size_t size, jf_tuned_plan **plan,
                                      jf_error *err);
JF_API jf_status jf_tuned_plan_encode(const jf_tuned_plan *plan, char **text, jf_error *err);

/* The two share nothing. */
JF_API jf_status jf_tuned_plan_copy(const jf_tuned_plan *plan, jf_tuned_plan **copy, jf_error *err);

/* Accepts NULL. */
JF_API void jf_tuned_plan_free(jf_tuned_plan *plan);

/* Writes the graph as standard ONNX, with the plan's quantisation spelt out. The note, for
 * jf_text_free, says what of the plan the file could not carry; it is NULL if that is nothing. */
JF_API jf_status jf_tuned_plan_export(const jf_tuned_plan *plan, const jf_graph *graph,
                                      const char *path, char **note, jf_error *err);

#endif
