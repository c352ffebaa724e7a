#include "analysis/open_tasks.h"

#include <stdlib.h>

#include "base/clock.h"
#include "base/size.h"

static void settle(const jf_open_tasks *open, jf_node_leaves *node) {
    node->pooled_s += node->leaves * (open->leaf_pooled_s - node->settled_s);
    node->settled_s = open->leaf_pooled_s;
}

static void set_leaf(jf_open_tasks *open, uint16_t number, bool is_leaf, int64_t time_ns) {
    jf_open_task *task = &open->tasks.items[number];
    jf_node_leaves *node = &open->of_node.items[task->node];
    const uint32_t step = is_leaf ? 1 : UINT32_MAX;
    settle(open, node);
    if (node->leaves == !is_leaf) {
        open->leaf_node_count += step;
        open->sole_node ^= task->node;
    }
    node->leaves += step;
    open->leaf_count += step;
    open->sole_leaf ^= number;
    open->leaves_changed = true;
    if (is_leaf)
        task->leaf_since_ns = time_ns;
    else
        open->timeline->nodes.items[task->node].own_seconds +=
            jf_seconds(time_ns - task->leaf_since_ns);
    if (!node->is_listed)
        open->listed.items[open->listed.count++] = task->node;
    node->is_listed = true;
}

static bool push_ending(jf_open_tasks *open, jf_task_ending ending) {
    if (!jf_array_push(&open->endings, ending))
        return false;
    jf_task_ending *heap = open->endings.items;
    size_t at = open->endings.count - 1;
    for (; at > 0 && heap[(at - 1) / 2].time_ns > ending.time_ns; at = (at - 1) / 2)
        heap[at] = heap[(at - 1) / 2];
    heap[at] = ending;
    return true;
}

static jf_task_ending pop_ending(jf_open_tasks *open) {
    jf_task_ending *heap = open->endings.items;
    const size_t count = --open->endings.count;
    const jf_task_ending first = heap[0], last = heap[count];
    size_t at = 0;
    for (size_t child; (child = 2 * at + 1) < count; at = child) {
        child += child + 1 < count && heap[child + 1].time_ns < heap[child].time_ns;
        if (last.time_ns <= heap[child].time_ns)
            break;
        heap[at] = heap[child];
    }
    heap[at] = last;
    return first;
}

bool jf_open_tasks_begin(jf_open_tasks *open, const jf_recorded_span *span, size_t order,
                         uint32_t node) {
    const size_t node_count = open->timeline->nodes.count;
    if (!jf_array_reserve(&open->tasks, (size_t)span->task + 1) ||
        !jf_array_reserve(&open->of_node, node_count) ||
        !jf_array_reserve(&open->listed, node_count))
        return false;
    open->tasks.count = JF_MAX(open->tasks.count, (size_t)span->task + 1);
    jf_open_task *tasks = open->tasks.items;
    if (!push_ending(open, (jf_task_ending){span->end_ns, tasks[span->parent_task].order,
                                            span->task, span->parent_task}))
        return false;
    if (span->parent_task && tasks[span->parent_task].open_children++ == 0)
        set_leaf(open, span->parent_task, false, span->start_ns);
    if (span->task) {
        tasks[span->task] = (jf_open_task){order, span->end_ns - span->start_ns, .node = node,
                                           .older = open->youngest};
        tasks[open->youngest].younger = span->task;
        open->youngest = span->task;
        set_leaf(open, span->task, true, span->start_ns);
    }
    return true;
}

void jf_open_tasks_end_next(jf_open_tasks *open) {
    const jf_task_ending ending = pop_ending(open);
    jf_open_task *tasks = open->tasks.items, *task = &tasks[ending.task],
                 *parent = &tasks[ending.parent];
    if (ending.task) {
        if (task->open_children == 0)
            set_leaf(open, ending.task, false, ending.time_ns);
        tasks[task->older].younger = task->younger;
        *(task->younger ? &tasks[task->younger].older : &open->youngest) = task->older;
        task->order = 0;
    }
    /* A parent that ended first may have passed its number on. */
    if (ending.parent && parent->order == ending.parent_order && --parent->open_children == 0)
        set_leaf(open, ending.parent, true, ending.time_ns);
}

void jf_open_tasks_pool(jf_open_tasks *open, double seconds) {
    open->pooled_s += seconds;
    open->leaf_pooled_s += seconds / open->leaf_count;
}

bool jf_open_tasks_close_pool(jf_open_tasks *open, uint32_t pool_node) {
    size_t kept = 0;
    for (size_t i = 0; i < open->listed.count; i++) {
        const uint32_t number = open->listed.items[i];
        jf_node_leaves *node = &open->of_node.items[number];
        settle(open, node);
        if (node->pooled_s > 0 &&
            !jf_array_push(&open->timeline->shares,
                           (jf_share){pool_node, number, node->pooled_s / open->pooled_s}))
            return false;
        *node = (jf_node_leaves){node->leaves, .is_listed = node->leaves > 0};
        if (node->is_listed)
            open->listed.items[kept++] = number;
    }
    open->listed.count = kept;
    open->pooled_s = open->leaf_pooled_s = 0;
    return true;
}

void jf_open_tasks_free(jf_open_tasks *open) {
    free(open->tasks.items);
    free(open->endings.items);
    free(open->of_node.items);
    free(open->listed.items);
}
