/* Building graphs. A call that fails leaves the graph as it was. While a graph changes, no other
 * thread may use it and it may have no session: give a session a copy. */
#ifndef JOULEFLOW_BUILDER_H
#define JOULEFLOW_BUILDER_H

#include "jouleflow/graph.h"

/* A placeholder, a constant, a variable or an output of a node. They count from 0 in each graph. */
typedef size_t jf_value_id;

/* Stands for an optional input that is left out. */
#define JF_NO_VALUE SIZE_MAX

typedef struct {
    jf_type type;                 /* 0 if it is not known. */
    int rank;                     /* May be JF_FREE. */
    const int64_t *dims;          /* Each may be JF_FREE. */
    const char *const *dim_names; /* NULL, or for each axis a name or NULL. */
} jf_value_spec;

/* Has an input of another graph, or a variable or a constant of it, stand for a value of this. */
typedef struct {
    const char *name;
    jf_value_id value;
} jf_binding;

/* A branch of If, or the body of Loop or Scan. The graph is copied. Its placeholders that have no
 * binding are its inputs, in their order. */
typedef struct {
    const jf_graph *graph;
    const jf_binding *bindings;
    size_t binding_count;
} jf_body_spec;

/* The values are ONNX's. */
typedef enum {
    JF_ATTRIBUTE_REAL = 1, /* One float. */
    JF_ATTRIBUTE_INTEGER,  /* One int64_t. */
    JF_ATTRIBUTE_TEXT,     /* Bytes. */
    JF_ATTRIBUTE_TENSOR,   /* One jf_tensor. */
    JF_ATTRIBUTE_GRAPH,    /* One jf_body_spec. */
    JF_ATTRIBUTE_REALS,
    JF_ATTRIBUTE_INTEGERS,
    JF_ATTRIBUTE_TEXTS, /* jf_strings. */
} jf_attribute_kind;

typedef struct {
    const char *name;
    jf_attribute_kind kind;
    const void *items;
    size_t count; /* Of a list's items or a text's bytes. */
} jf_attribute_spec;

typedef struct {
    const char *type; /* With its domain in front, if that is not ONNX's own: "jouleflow.Median". */
    const char *name; /* Also that of its first output. NULL has one made up. */
    const jf_value_id *inputs;
    size_t input_count;
    const jf_attribute_spec *attributes;
    size_t attribute_count;
    size_t output_count; /* 0 counts as 1. */
    /* NULL, or what the caller knows of each output. With it, the type may be any at all. */
    const jf_value_spec *outputs;
} jf_node_spec;

/* An empty graph, for jf_graph_free. */
JF_API jf_status jf_graph_create(jf_graph **graph, jf_error *err);

/* The same, for nodes of this version of ONNX's operators rather than 21. */
JF_API jf_status jf_graph_create_at(int64_t opset, jf_graph **graph, jf_error *err);

/* The two share their weights, but each can grow or be freed without the other. */
JF_API jf_status jf_graph_copy(const jf_graph *graph, jf_graph **copy, jf_error *err);

/* These copy all that they are given. A constant's name may be NULL. */
JF_API jf_status jf_graph_add_placeholder(jf_graph *graph, const char *name,
                                          const jf_value_spec *spec, jf_value_id *value,
                                          jf_error *err);
JF_API jf_status jf_graph_add_constant(jf_graph *graph, const char *name, const jf_tensor *tensor,
                                       jf_value_id *value, jf_error *err);

/* jf_session_assign gives it other elements, of the same type and shape. */
JF_API jf_status jf_graph_add_variable(jf_graph *graph, const char *name, const jf_tensor *initial,
                                       jf_value_id *value, jf_error *err);

/* Checks the node, as far as its inputs' types and shapes are known, and fills outputs. */
JF_API jf_status jf_graph_add_node(jf_graph *graph, const jf_node_spec *spec, jf_value_id *outputs,
                                   jf_error *err);

/* Adds the nodes of another graph, with "NAME/" before their names, and fills outputs with a value
 * for each of its outputs. Every input needs a binding. The name may be NULL, for "model". The
 * graph ends at the newer of the two opsets. The model may be freed afterwards. */
JF_API jf_status jf_graph_include(jf_graph *graph, const jf_graph *model, const char *name,
                                  const jf_binding *inputs, size_t input_count,
                                  jf_value_id *outputs, jf_error *err);

JF_API jf_status jf_graph_add_output(jf_graph *graph, const char *name, jf_value_id value,
                                     jf_error *err);

/* What is known of a value. It lasts until the graph next changes. */
JF_API jf_status jf_graph_describe(jf_graph *graph, jf_value_id value, const jf_port **port,
                                   jf_error *err);

/* JF_NO_VALUE if no value or output has that name. */
JF_API jf_value_id jf_graph_find_value(const jf_graph *graph, const char *name);

JF_API size_t jf_graph_value_count(const jf_graph *graph);

/* Takes back the values added since there were this many, with their nodes and outputs. What was
 * loaded from a file stays. */
JF_API void jf_graph_truncate(jf_graph *graph, size_t value_count);

#endif
