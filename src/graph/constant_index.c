#include "graph/constant_index.h"

#include <stdlib.h>

typedef struct jf_constant_edge entry;

static int compare_addresses(const void *left, const void *right) {
    const entry *a = left, *b = right;
    return (a->address > b->address) - (a->address < b->address);
}

bool jf_constant_index_init(jf_constant_index *index, const jf_graph *graph, jf_arena *arena) {
    index->count = 0;
    if (!JF_ARENA_FILL(arena, index->items, graph->edges.count))
        return false;
    for (size_t i = 0; i < graph->edges.count; i++)
        if (graph->edges.items[i].constant)
            index->items[index->count++] = (entry){(uintptr_t)graph->edges.items[i].constant, i};
    qsort(index->items, index->count, sizeof(entry), compare_addresses);
    return true;
}

size_t jf_constant_index_find(const jf_constant_index *index, const jf_tensor *constant) {
    const entry *found = bsearch(&(entry){.address = (uintptr_t)constant}, index->items,
                                 index->count, sizeof(entry), compare_addresses);
    return found ? found->edge : JF_NO_EDGE;
}
