/* The tasks that are open on one thread, as its spans are walked in order.
 *
 * A task with nothing open in it is a leaf. Nothing shows which leaf the thread is working for, so
 * the leaves share its time evenly. Times must never go back. */
#ifndef JF_ANALYSIS_OPEN_TASKS_H
#define JF_ANALYSIS_OPEN_TASKS_H

#include "analysis/timeline.h"

typedef struct {
    size_t order; /* Its place among the thread's spans, from 1; or 0 once it has ended. */
    int64_t duration_ns, leaf_since_ns;
    uint32_t node, open_children;
    uint16_t older, younger; /* Its neighbours among the open tasks, or 0. */
} jf_open_task;

/* The end of a task, or of another span that lies directly in one. */
typedef struct {
    int64_t time_ns;
    size_t parent_order;
    uint16_t task, parent;
} jf_task_ending;

typedef struct {
    uint32_t leaves;
    bool is_listed;
    double pooled_s, settled_s; /* Its part of the pool, as far as leaf_pooled_s was the latter. */
} jf_node_leaves;

/* Zeroed but for its timeline, it has none. Once all have ended, it can serve the next thread. */
typedef struct {
    jf_timeline *timeline;
    JF_ARRAY(jf_open_task) tasks;     /* By number. */
    JF_ARRAY(jf_task_ending) endings; /* A heap, with the earliest on top. */
    JF_ARRAY(jf_node_leaves) of_node;
    JF_ARRAY(uint32_t) listed; /* The nodes that have leaves, or a part of the pool. */
    uint16_t youngest;
    uint32_t leaf_count, leaf_node_count;
    uint32_t sole_leaf, sole_node;  /* Exclusive ors of them all, so right where there is one. */
    double pooled_s, leaf_pooled_s; /* The pool's time, and a leaf's part had it always been one. */
    bool leaves_changed;            /* Since the caller last cleared it. */
} jf_open_tasks;

/* NULL unless the task of that number is open. */
static inline const jf_open_task *jf_open_task_of(const jf_open_tasks *open, uint16_t number) {
    return number < open->tasks.count && open->tasks.items[number].order
               ? &open->tasks.items[number]
               : NULL;
}

/* For a span that is a task, or lies in an open parent; either number may be 0. False with no
 * memory. */
bool jf_open_tasks_begin(jf_open_tasks *open, const jf_recorded_span *span, size_t order,
                         uint32_t node);

/* Passes the earliest of the endings. The time that a task was a leaf is its node's own. */
void jf_open_tasks_end_next(jf_open_tasks *open);

/* Adds time to the pool, to be shared among the present leaves. */
void jf_open_tasks_pool(jf_open_tasks *open, double seconds);

/* Gives the timeline the shares of the pool, which this node stands for, and empties it. False with
 * no memory. */
bool jf_open_tasks_close_pool(jf_open_tasks *open, uint32_t pool_node);

void jf_open_tasks_free(jf_open_tasks *open);

#endif
