/* Dataflow graphs, and what they declare about their inputs and outputs. */
#ifndef JOULEFLOW_GRAPH_H
#define JOULEFLOW_GRAPH_H

#include <stddef.h>
#include <stdint.h>

#include "jouleflow/status.h"
#include "jouleflow/tensor.h"

/* Nothing changes a loaded graph, so threads and sessions can share it. */
typedef struct jf_graph jf_graph;

/* An input or an output. It lasts as long as its graph, and so do its texts. */
typedef struct jf_port jf_port;

/* A rank or a dimension that the graph leaves open. */
enum { JF_FREE = -1 };

/* Reads an ONNX file, and any external data in or below its folder. The files are not needed
 * afterwards. */
JF_API jf_status jf_graph_load_onnx(const char *path, jf_graph **graph, jf_error *err);

/* Accepts NULL. Free the graph's sessions first. */
JF_API void jf_graph_free(jf_graph *graph);

/* The inputs that a run must be given. An index out of range gives NULL. */
JF_API size_t jf_graph_input_count(const jf_graph *graph);
JF_API const jf_port *jf_graph_input(const jf_graph *graph, size_t index);

JF_API size_t jf_graph_output_count(const jf_graph *graph);
JF_API const jf_port *jf_graph_output(const jf_graph *graph, size_t index);

/* Counts through the operators that this release has, such as "MatMul". NULL past the last. */
JF_API const char *jf_operator_name(size_t index);

JF_API const char *jf_port_name(const jf_port *port);

/* 0 for an output that declares no type. */
JF_API jf_type jf_port_type(const jf_port *port);

/* Either may be JF_FREE. */
JF_API int jf_port_rank(const jf_port *port);
JF_API int64_t jf_port_dim(const jf_port *port, int axis);

/* What a free dimension is called, such as "batch_size", or NULL. */
JF_API const char *jf_port_dim_name(const jf_port *port, int axis);

#endif
