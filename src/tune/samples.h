/* The user's samples, in a shuffled order, and feeds made from them. */
#ifndef JF_TUNE_SAMPLES_H
#define JF_TUNE_SAMPLES_H

#include "graph/graph.h"
#include "jouleflow/session.h"

typedef struct {
    const jf_graph *graph;
    const jf_tensor **inputs; /* In the graph's order. */
    size_t count, *order;
    bool can_batch; /* Some input's first axis is free, and none that varies has a fixed one. */
} jf_samples;

typedef struct {
    jf_feed *feeds; /* It owns their tensors. */
    size_t count;
} jf_feed_set;

/* Each must be freed even if this fails. */
jf_status jf_samples_init(jf_samples *samples, const jf_graph *graph, const jf_feed *feeds,
                          size_t feed_count, jf_error *err);
void jf_samples_free(jf_samples *samples);

/* A batch of samples from the first on, which start again after the last. */
jf_status jf_samples_take(const jf_samples *samples, size_t first, size_t batch, jf_feed_set *set,
                          jf_error *err);
void jf_feed_set_free(jf_feed_set *set);

#endif
