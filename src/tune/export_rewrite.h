/* Copying a graph node by node, with some nodes replaced by others. */
#ifndef JF_TUNE_EXPORT_REWRITE_H
#define JF_TUNE_EXPORT_REWRITE_H

#include "base/size.h"
#include "graph/graph.h"

/* Once memory has run out, calls do nothing, so a writer checks only at the end. */
typedef struct {
    jf_arena arena;
    JF_ARRAY(jf_graph *) graphs;
    size_t name_count;
    bool out_of_memory;
} jf_rewrite_store;

/* What is known of an edge of the source. */
typedef struct {
    const jf_node *maker, *last_reader;
    size_t readers;            /* An output of the graph counts as one. */
    bool is_fixed;             /* It is computed from constants alone. */
    bool is_done;              /* An earlier replacement has taken over its maker's work. */
    size_t codes, scale, zero; /* Its rows as bytes, if codes is not 0. */
} jf_edge_facts;

/* The source's edges keep their numbers in the graph. */
typedef struct jf_rewrite {
    jf_rewrite_store *store;
    const struct jf_rewrite *outer;
    const jf_graph *source;
    jf_graph *graph;
    jf_edge_facts *facts;
    const char *stem; /* Of new names. */
} jf_rewrite;

/* The graph starts as the source without its nodes, and belongs to the store. False with no memory.
 */
bool jf_rewrite_begin(jf_rewrite *r);

/* Drops the nodes and the weights that no output needs. */
void jf_rewrite_end(jf_rewrite *r);

void jf_rewrite_store_free(jf_rewrite_store *store);

/* Zeroed room that lasts as long as the store, or NULL. */
void *jf_rewrite_alloc(jf_rewrite *r, size_t count, size_t item_bytes);

/* The float32 constant that an edge of the source stands for, or NULL. Unless is_transposed is
 * NULL, it may also be that constant's transpose, if it is a matrix. */
const jf_tensor *jf_rewrite_floats(const jf_rewrite *r, size_t edge, bool *is_transposed);

size_t jf_rewrite_edge(jf_rewrite *r);

/* The elements are copied. */
size_t jf_rewrite_constant(jf_rewrite *r, jf_type type, jf_shape shape, const void *elements);
size_t jf_rewrite_scalar(jf_rewrite *r, float value);
size_t jf_rewrite_integers(jf_rewrite *r, const int64_t *values, int count);

/* Appends a node, with copies of its lists, and gives its first output. One with no outputs gets a
 * new edge, and one with no name that of its output. */
size_t jf_rewrite_add(jf_rewrite *r, jf_node node);

/* The same for a node with one output, and an attribute or NULL. */
#define JF_EMIT_WITH(r, type, attribute, ...)                                                      \
    jf_rewrite_add((r), (jf_node){.op_type = (type),                                               \
                                  .inputs = (size_t[]){__VA_ARGS__},                               \
                                  .input_count = JF_COUNT_OF(((size_t[]){__VA_ARGS__})),           \
                                  .attributes = (attribute),                                       \
                                  .attribute_count = 1})
#define JF_EMIT(r, type, ...) JF_EMIT_WITH(r, type, NULL, __VA_ARGS__)

size_t jf_rewrite_cast(jf_rewrite *r, size_t edge, jf_type type);

/* Has the newest node make this edge. */
void jf_rewrite_finish(jf_rewrite *r, size_t edge);

#endif
