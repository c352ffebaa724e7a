/* Finding the edge of a graph that holds a given tensor. A subgraph does not capture the constants
 * around it: its own edges point at their tensors. */
#ifndef JF_GRAPH_CONSTANT_INDEX_H
#define JF_GRAPH_CONSTANT_INDEX_H

#include "graph/graph.h"

typedef struct {
    struct jf_constant_edge {
        uintptr_t address;
        size_t edge;
    } * items;
    size_t count;
} jf_constant_index;

/* It lasts as long as the arena. False with no memory. */
bool jf_constant_index_init(jf_constant_index *index, const jf_graph *graph, jf_arena *arena);

/* One of the edges that hold it, or JF_NO_EDGE. */
size_t jf_constant_index_find(const jf_constant_index *index, const jf_tensor *constant);

#endif
