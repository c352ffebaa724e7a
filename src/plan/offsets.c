/* The largest value goes first, and each takes the lowest gap that is free for all its life. */
#include "plan/offsets.h"

#include <stdlib.h>

#include "base/pages.h"

/* A value that lives beside more than this goes above them all, so that no search is long. */
enum { MOST_NEIGHBOURS = 256 };

/* Three binary trees over the values that are placed. Node 1 is the root, the children of node n
 * are 2n and 2n + 1, and each holds a maximum. */
typedef struct {
    jf_value *const *values;
    size_t leaves;
    size_t *last_wave;    /* A leaf for each value. */
    size_t *starting_end; /* A leaf for each wave: the ends of the values that start in a node, */
    size_t *covering_end; /* and of those that live through all of it. */
    const jf_value *neighbours[MOST_NEIGHBOURS + 1];
    size_t neighbour_count;
} placer;

static size_t room_for(const jf_value *value) {
    return jf_round_up(jf_value_bytes(value), JF_CACHE_LINE_BYTES);
}

static void raise_to(size_t *figure, size_t least) {
    *figure = JF_MAX(*figure, least);
}

// NOLINTNEXTLINE(misc-no-recursion): each level halves the width.
static void find_neighbours(placer *p, const jf_value *value, size_t node, size_t width) {
    const size_t first = node * width - p->leaves;
    if (p->neighbour_count > MOST_NEIGHBOURS || p->last_wave[node] < value->first_wave ||
        p->values[first]->first_wave > value->last_wave)
        return;
    if (width == 1) {
        p->neighbours[p->neighbour_count++] = p->values[first];
        return;
    }
    find_neighbours(p, value, 2 * node, width / 2);
    find_neighbours(p, value, 2 * node + 1, width / 2);
}

static int lower_first(const void *left, const void *right) {
    const jf_value *a = *(jf_value *const *)left, *b = *(jf_value *const *)right;
    return (a->workspace_offset > b->workspace_offset) -
           (a->workspace_offset < b->workspace_offset);
}

static size_t lowest_gap(placer *p, size_t bytes) {
    qsort(p->neighbours, p->neighbour_count, sizeof(jf_value *), lower_first);
    size_t offset = 0;
    for (size_t i = 0;
         i < p->neighbour_count && p->neighbours[i]->workspace_offset < offset + bytes; i++)
        raise_to(&offset, p->neighbours[i]->workspace_offset + room_for(p->neighbours[i]));
    return offset;
}

/* Lists the fewest nodes whose leaves are the waves of a value's life. */
enum { MOST_SPANNING_NODES = 128 };
static size_t spanning_nodes(const placer *p, const jf_value *value, size_t *nodes) {
    size_t count = 0;
    for (size_t begin = p->leaves + value->first_wave, end = p->leaves + value->last_wave + 1;
         begin < end; begin /= 2, end /= 2) {
        if (begin % 2)
            nodes[count++] = begin++;
        if (end % 2)
            nodes[count++] = --end;
    }
    return count;
}

/* Two lives overlap if either starts during the other. */
static size_t highest_end(const placer *p, const jf_value *value) {
    size_t nodes[MOST_SPANNING_NODES], end = 0;
    for (size_t i = spanning_nodes(p, value, nodes); i-- > 0;)
        raise_to(&end, p->starting_end[nodes[i]]);
    for (size_t node = p->leaves + value->first_wave; node; node /= 2)
        raise_to(&end, p->covering_end[node]);
    return end;
}

static void place(placer *p, size_t index) {
    jf_value *value = p->values[index];
    p->neighbour_count = 0;
    find_neighbours(p, value, 1, p->leaves);
    value->workspace_offset = p->neighbour_count > MOST_NEIGHBOURS ? highest_end(p, value)
                                                                   : lowest_gap(p, room_for(value));
    const size_t end = value->workspace_offset + room_for(value);
    size_t nodes[MOST_SPANNING_NODES];
    for (size_t i = spanning_nodes(p, value, nodes); i-- > 0;)
        raise_to(&p->covering_end[nodes[i]], end);
    for (size_t node = p->leaves + value->first_wave; node; node /= 2)
        raise_to(&p->starting_end[node], end);
    for (size_t node = p->leaves + index; node; node /= 2)
        raise_to(&p->last_wave[node], value->last_wave);
}

typedef struct {
    size_t bytes, index;
} turn;

static int larger_first(const void *left, const void *right) {
    const turn *a = left, *b = right;
    return a->bytes != b->bytes ? (a->bytes < b->bytes) - (a->bytes > b->bytes)
                                : (a->index > b->index) - (a->index < b->index);
}

bool jf_assign_offsets(jf_value *const *values, size_t count, size_t *end) {
    placer p = {values, .leaves = 1};
    for (size_t i = 0; i < count; i++)
        while (p.leaves <= JF_MAX(i, values[i]->last_wave))
            p.leaves *= 2;
    jf_arena arena = {0};
    turn *turns;
    const bool ok = JF_ARENA_FILL(&arena, turns, count) &&
                    JF_ARENA_FILL(&arena, p.last_wave, 2 * p.leaves) &&
                    JF_ARENA_FILL(&arena, p.starting_end, 2 * p.leaves) &&
                    JF_ARENA_FILL(&arena, p.covering_end, 2 * p.leaves);
    if (ok) {
        for (size_t i = 0; i < count; i++)
            turns[i] = (turn){room_for(values[i]), i};
        qsort(turns, count, sizeof *turns, larger_first);
        for (size_t i = 0; i < count; i++)
            place(&p, turns[i].index);
        *end = p.starting_end[1];
    }
    jf_arena_free(&arena);
    return ok;
}
