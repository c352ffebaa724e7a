/* What the parts of the ONNX reader share. */
#ifndef JF_GRAPH_ONNX_READER_H
#define JF_GRAPH_ONNX_READER_H

#include "base/text_set.h"
#include "graph/graph.h"
#include "graph/message.h"

/* Subgraphs and calls of functions are read by recursion, to this depth together. */
enum { JF_MOST_NESTING = 32 };

/* Functions that call each other can make a small file into any number of nodes. */
enum { JF_MOST_EXPANDED_NODES = 200000 };

typedef struct {
    jf_graph *root;
    const char *path; /* NULL for a model in memory. */
    jf_error *err;
    jf_text_set function_names;
    JF_ARRAY(jf_message) functions; /* In the order of their names. */
    size_t expanded_nodes, calls;
} jf_onnx_file;

/* A call of a function, whose body is being read in its place. */
typedef struct jf_onnx_call {
    jf_message node, function;
    const struct jf_onnx_call *caller; /* That in whose body the node is; or NULL. */
} jf_onnx_call;

/* Where names are looked up: a graph, or the body of a function. */
typedef struct jf_onnx_scope {
    jf_onnx_file *file;
    jf_graph *graph;
    struct jf_onnx_scope *outer; /* For a subgraph, that of its node; otherwise NULL. */
    const jf_onnx_call *call;    /* The innermost around it; or NULL. */
    const char *prefix;          /* Keeps the names of a function's body apart from all others. */
    int depth;
} jf_onnx_scope;

jf_status jf_onnx_text(jf_onnx_scope *scope, jf_field field, const char **text);

/* The type of an operator or a function, with its domain in front unless that is ONNX's own. */
jf_status jf_onnx_qualified(jf_onnx_scope *scope, jf_field domain, jf_field name,
                            const char **type);

/* Says in which part of the model an error arose. */
jf_status jf_onnx_within(const jf_onnx_scope *scope, jf_status status, const char *kind,
                         const char *name);

jf_status jf_onnx_keep_tensor(jf_onnx_scope *scope, jf_message message, const jf_tensor **tensor);

/* The edge of a name, which is captured if an outer scope has it; JF_NO_EDGE if none does. */
jf_status jf_onnx_find_edge(jf_onnx_scope *scope, const char *name, size_t *edge);

jf_status jf_onnx_read_node(jf_onnx_scope *scope, jf_message message);
jf_status jf_onnx_read_attributes(jf_onnx_scope *scope, jf_message message, jf_node *node);
jf_status jf_onnx_read_subgraph(jf_onnx_scope *outer, const jf_onnx_call *call, jf_message message,
                                const jf_graph **subgraph);

#endif
