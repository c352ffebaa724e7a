/* What the parts of the ONNX reader share. */
#ifndef JF_GRAPH_ONNX_READER_H
#define JF_GRAPH_ONNX_READER_H

#include "base/text_set.h"
#include "graph/graph.h"
#include "graph/message.h"
#include "graph/onnx_fields.h"

typedef struct {
    jf_graph *root;
    const char *path; /* NULL for a model in memory. */
    jf_error *err;
    jf_text_set function_names;
    JF_ARRAY(jf_message) functions; /* In the order of their names. */
    size_t nodes, expanded_nodes, calls;
    size_t taken_bytes, allowed_bytes; /* Of memory. */
    jf_text_set domain_names;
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

/* Counts memory against what a file of this size may take. Functions, and tensors that name the
 * same external data, could otherwise make a small file fill the machine. */
jf_status jf_onnx_charge(jf_onnx_file *file, size_t count, size_t item_bytes);

/* Lets the graph take more memory for a file of this size. */
void jf_onnx_allow(jf_onnx_file *file, size_t file_bytes);

/* Zeroed room in the scope's graph, for the pointer whose address is given. */
jf_status jf_onnx_allocate(jf_onnx_scope *scope, size_t count, size_t item_bytes, void *pointer);

jf_status jf_onnx_printf(jf_onnx_scope *scope, const char **text, const char *format, ...)
    JF_PRINTF(3, 4);

/* Fails unless the scope may have another inside it. */
jf_status jf_onnx_check_depth(const jf_onnx_scope *scope);

bool jf_onnx_is_standard_domain(jf_field domain);

jf_status jf_onnx_text(jf_onnx_scope *scope, jf_field field, const char **text);

/* The type of an operator or a function, with its domain in front unless that is ONNX's own. */
jf_status jf_onnx_qualified(jf_onnx_scope *scope, jf_field domain, jf_field name,
                            const char **type);

/* Says in which part of the model an error arose. */
jf_status jf_onnx_within(const jf_onnx_scope *scope, jf_status status, const char *kind,
                         const char *name);

/* Maps the file beside the model that holds a tensor's data, and finds the data in it. The size of
 * the data is that of the tensor at first. Unmap the file even if this fails. */
jf_status jf_onnx_map_external(jf_onnx_file *file, jf_message tensor, jf_bytes *mapped,
                               jf_bytes *data);

/* Gives the scope's graph a copy of the tensor. */
jf_status jf_onnx_keep_tensor(jf_onnx_scope *scope, jf_message message, const jf_tensor **tensor);

/* The edge of a name, which is captured if an outer scope has it; JF_NO_EDGE if none does. */
jf_status jf_onnx_find_edge(jf_onnx_scope *scope, const char *name, size_t *edge);

jf_status jf_onnx_read_node(jf_onnx_scope *scope, jf_message message);
jf_status jf_onnx_read_attributes(jf_onnx_scope *scope, jf_message message, jf_node *node);
jf_status jf_onnx_read_subgraph(jf_onnx_scope *outer, const jf_onnx_call *call, jf_message message,
                                const jf_graph **subgraph);

#endif
