/* Checking what a caller gives against what a graph declares. */
#ifndef JF_RUNTIME_FEEDS_H
#define JF_RUNTIME_FEEDS_H

#include "graph/graph.h"
#include "jouleflow/session.h"

/* Checks names, types and shapes, and puts the tensors in the order of the graph's inputs. */
jf_status jf_feeds_arrange(const jf_graph *graph, const jf_feed *feeds, size_t feed_count,
                           const jf_tensor **inputs, jf_error *err);

/* Puts a failure to plan in the caller's terms, where the sizes of named dimensions may be its
 * cause. Returns the status to pass on. */
jf_status jf_feeds_explain(const jf_graph *graph, const jf_tensor *const *inputs, jf_status status,
                           jf_error *err);

/* Whether a tensor has the type and the shape that a port of this kind, such as "input", declares.
 */
jf_status jf_port_check(const jf_port *port, const char *kind, const jf_tensor *tensor,
                        jf_error *err);

#endif
