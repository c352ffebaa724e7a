/* The user's samples, in a shuffled order, and feeds made from them. */
#ifndef JF_TUNE_SAMPLES_H
#define JF_TUNE_SAMPLES_H

#include "graph/graph.h"
#include "jouleflow/session.h"

typedef struct {
    const jf_graph *graph;
    const jf_tensor **inputs; /* In the graph's order. */
    size_t count, *order;
    uint64_t *hashes; /* Of those that jf_samples_repeats has been asked about. */
    bool can_batch;   /* Some input's first axis is free, and none that varies has a fixed one. */
} jf_samples;

typedef struct {
    jf_feed *feeds; /* It owns their tensors. */
    size_t count;
} jf_feed_set;

/* Each must be freed even if this fails. */
jf_status jf_samples_init(jf_samples *samples, const jf_graph *graph, const jf_feed *feeds,
                          size_t feed_count, jf_error *err);
void jf_samples_free(jf_samples *samples);

/* Whether a sample equals an earlier one. It must have been asked about each of those. */
bool jf_samples_repeats(jf_samples *samples, size_t sample);

/* The last takes its place. */
void jf_samples_drop(jf_samples *samples, size_t sample);

/* Samples that are a stride apart, and start again after the last. */
typedef struct {
    size_t first, stride, size;
} jf_batch;

static inline jf_batch jf_one_sample(size_t sample) {
    return (jf_batch){sample, 1, 1};
}

/* A view of one sample's share of a batch's output; or all of it, if that does not divide. */
jf_tensor jf_batch_part(const jf_tensor *output, size_t index, size_t size);

jf_status jf_samples_take(const jf_samples *samples, jf_batch batch, jf_feed_set *set,
                          jf_error *err);
void jf_feed_set_free(jf_feed_set *set);

#endif
