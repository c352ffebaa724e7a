/* Dataflow graphs, and what they declare about their inputs and outputs. */
#ifndef JOULEFLOW_GRAPH_H
#define JOULEFLOW_GRAPH_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "jouleflow/status.h"
#include "jouleflow/tensor.h"

/* Only the functions of builder.h change a graph. Otherwise threads and sessions can share it. */
typedef struct jf_graph jf_graph;

/* An input or an output. It lasts until its graph changes, and its texts as long as the graph. */
typedef struct jf_port jf_port;

/* A rank or a dimension that the graph leaves open. */
enum { JF_FREE = -1 };

/* Reads an ONNX file, and any external data in or below its folder. The files are not needed
 * afterwards. */
JF_API jf_status jf_graph_load_onnx(const char *path, jf_graph **graph, jf_error *err);

/* The same from memory, which cannot refer to external data. */
JF_API jf_status jf_graph_decode_onnx(const void *bytes, size_t size, jf_graph **graph,
                                      jf_error *err);

/* Whether the graph was loaded from this file, or its external data was. */
JF_API bool jf_graph_came_from(const jf_graph *graph, const char *path);

/* Writes one ONNX file, of less than 2 GiB. An earlier file is replaced whole or not at all. */
JF_API jf_status jf_graph_save_onnx(const jf_graph *graph, const char *path, jf_error *err);

/* The same into memory, which the caller releases with jf_text_free. */
JF_API jf_status jf_graph_encode_onnx(const jf_graph *graph, char **bytes, size_t *size,
                                      jf_error *err);

/* The graph in Graphviz's language, for jf_text_free. */
JF_API jf_status jf_graph_format_dot(const jf_graph *graph, char **text, jf_error *err);

/* The version of ONNX's operators that its nodes follow. */
JF_API int64_t jf_graph_opset(const jf_graph *graph);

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
