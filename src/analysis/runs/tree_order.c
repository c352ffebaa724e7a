#include "analysis/runs/tree_order.h"

#include <stdlib.h>
#include <string.h>

#include "analysis/summary.h"

static int compare_siblings(const void *left, const void *right) {
    const jf_row *a = left, *b = right;
    if (a->depth != b->depth)
        return a->depth < b->depth ? -1 : 1;
    if (a->inclusive.net_joules > b->inclusive.net_joules)
        return -1;
    return a->inclusive.net_joules < b->inclusive.net_joules ? 1 : jf_compare_rows(a, b);
}

bool jf_order_tree(jf_row *rows, size_t count, jf_arena *scratch) {
    size_t *sizes, *next_place; /* By id: the rows of its subtree, and where its next child goes. */
    jf_row *sorted;
    if (!JF_ARENA_FILL(scratch, sizes, count + 1) ||
        !JF_ARENA_FILL(scratch, next_place, count + 1) || !JF_ARENA_FILL(scratch, sorted, count))
        return false;
    for (size_t id = count; id > 0; id--)
        sizes[rows[id - 1].parent_id] += ++sizes[id];
    memcpy(sorted, rows, count * sizeof *rows);
    qsort(sorted, count, sizeof *sorted, compare_siblings);
    for (const jf_row *row = sorted; row < sorted + count; row++) {
        const size_t place = next_place[row->parent_id];
        next_place[row->parent_id] += sizes[row->id];
        next_place[row->id] = place + 1;
        rows[place] = *row;
    }
    return true;
}
