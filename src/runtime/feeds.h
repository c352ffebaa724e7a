/* Checking what a caller gives against what a graph declares. */
#ifndef JF_RUNTIME_FEEDS_H
#define JF_RUNTIME_FEEDS_H

#include "graph/graph.h"
#include "jouleflow/session.h"

/* Checks names, types and shapes, and puts the tensors in the order of the graph's inputs. */
jf_status jf_feeds_arrange(const jf_graph *graph, const jf_feed *feeds, size_t feed_count,
                           const jf_tensor **inputs, jf_error *err);

/* Fails if two inputs give a named dimension different sizes. Models run even so where the sizes
 * broadcast, so this serves only to explain why one did not. */
jf_status jf_feeds_check_named_dims(const jf_graph *graph, const jf_tensor *const *inputs,
                                    jf_error *err);

#endif
