/* The inside of a graph. Its nodes are in running order, and each edge is defined once. */
#ifndef JF_GRAPH_GRAPH_H
#define JF_GRAPH_GRAPH_H

#include "base/arena.h"
#include "base/array.h"
#include "graph/file.h"
#include "graph/tensor.h"
#include "jouleflow/builder.h"

/* Stands for an optional input or output that is left out. */
#define JF_NO_EDGE JF_NO_VALUE

/* The opset of graphs that are built by hand. */
enum { JF_BUILT_OPSET = 21 };

/* The version of the operators whose types start with "jouleflow.". */
enum { JF_OWN_DOMAIN_VERSION = 1 };

/* Subgraphs and calls of functions are walked by recursion, to this depth together. */
enum { JF_MOST_NESTING = 32 };

/* In a file, a variable is an input that has an initializer, and this as its description. */
#define JF_VARIABLE_MARK "jouleflow.variable"

/* A named tensor that passes between nodes. */
typedef struct {
    const char *name;
    const jf_tensor *constant; /* Or NULL. */
} jf_edge;

/* As in ONNX, the fields that an attribute does not use are empty. */
typedef struct {
    const char *name;
    jf_attribute_kind kind;
    int64_t integer;
    float real;
    const char *text; /* Terminated, though it may hold null characters too. */
    size_t text_length;
    const jf_string *texts;
    size_t text_count;
    const jf_tensor *tensor;
    const jf_graph *graph;
    const int64_t *integers;
    size_t integer_count;
    const float *reals;
    size_t real_count;
} jf_attribute;

typedef struct {
    const char *name;         /* Never empty. */
    const char *op_type;      /* With its domain in front, if that is not ONNX's own. */
    size_t *inputs, *outputs; /* Indices of edges. */
    size_t input_count, output_count;
    jf_attribute *attributes;
    size_t attribute_count;
} jf_node;

struct jf_port {
    const char *name;
    size_t edge;
    jf_type type;
    jf_shape shape; /* The rank and the dimensions may be JF_FREE. */
    const char *dim_names[JF_MAX_RANK];
};

/* An edge of a subgraph that stands for one of the graph around it. */
typedef struct {
    size_t edge, outer_edge;
} jf_capture;

/* An input that keeps its value between runs. */
typedef struct {
    jf_port port;
    const jf_tensor *initial;
} jf_variable;

typedef struct {
    const char *name;
    int64_t version;
} jf_domain;

struct jf_graph {
    jf_arena arena;
    int64_t opset; /* Of ONNX's own domain. */
    JF_ARRAY(jf_edge) edges;
    JF_ARRAY(jf_node) nodes;
    JF_ARRAY(jf_port) inputs, outputs;
    JF_ARRAY(jf_variable) variables;
    JF_ARRAY(jf_capture) captures;
    JF_ARRAY(jf_graph *) subgraphs; /* The outermost graph owns those at every depth. */
    JF_ARRAY(jf_tensor *) tensors;  /* Owns those of the edges and the attributes. */
    void *edges_by_name;            /* A tsearch tree. */

    JF_ARRAY(jf_domain) domains; /* Those besides ONNX's own that its file named. */
    JF_ARRAY(jf_port) values;    /* What is known of each edge; empty until a builder asks. */
    size_t loaded_edges;
    jf_source_list sources;
    jf_graph *original;        /* For a copy: it holds the texts, attributes and tensors. */
    _Atomic size_t copy_count; /* The last of a graph and its copies to be freed frees it. */
};

/* The name must last as long as the graph. Defining it twice is an error. */
jf_status jf_graph_define_edge(jf_graph *graph, const char *name, const jf_tensor *constant,
                               size_t *edge, jf_error *err);

/* Gives an edge one more name, by which it can be found. */
jf_status jf_graph_add_name(jf_graph *graph, const char *name, size_t edge, jf_error *err);

/* Undoes jf_graph_add_name. */
void jf_graph_remove_name(jf_graph *graph, const char *name);

/* Gives the graph a copy of the tensor. */
jf_status jf_graph_keep_tensor(jf_graph *graph, const jf_tensor *tensor, const jf_tensor **kept,
                               jf_error *err);

/* Checks attributes from outside the library, and gives the node copies that the graph owns. */
jf_status jf_graph_keep_attributes(jf_graph *graph, const jf_node_spec *spec, jf_node *node,
                                   jf_error *err);

/* Such as "float32[batch, ?, 5]", cut off where it is too long. */
typedef struct {
    char text[256];
} jf_port_text;
jf_port_text jf_port_format(const jf_port *port);

/* JF_NO_EDGE if there is none. */
size_t jf_graph_find_edge(const jf_graph *graph, const char *name);

/* The input whose edge this is, or NULL. Inputs are in the order of their edges. */
const jf_port *jf_graph_input_at_edge(const jf_graph *graph, size_t edge);

/* Counts through the edges that a node reads: its inputs, and then what its subgraphs capture.
 * Start with a zeroed cursor. False at the end. */
typedef struct {
    size_t input, attribute, capture;
} jf_read_cursor;
bool jf_node_next_read(const jf_node *node, jf_read_cursor *cursor, size_t *edge);

/* The subgraph in an attribute, if it takes this many inputs and gives enough outputs. */
jf_status jf_node_body(const jf_node *node, const char *name, size_t inputs, size_t least_outputs,
                       const jf_graph **body, jf_error *err);

/* Puts the node's name before the message of a failure, and returns the status. */
jf_status jf_node_blame(const jf_node *node, jf_status status, jf_error *err);

/* NULL if the node has none of that name. */
const jf_attribute *jf_node_attribute(const jf_node *node, const char *name);

int64_t jf_node_integer(const jf_node *node, const char *name, int64_t otherwise);
float jf_node_real(const jf_node *node, const char *name, float otherwise);
const char *jf_node_text(const jf_node *node, const char *name, const char *otherwise);

#endif
