#include "analysis/timeline.h"

#include <stdlib.h>
#include <string.h>

#include "analysis/mixes.h"
#include "analysis/open_tasks.h"
#include "analysis/sweep.h"
#include "base/clock.h"
#include "base/pages.h"
#include "base/size.h"
#include "base/text_set.h"
#include "record/ranks.h"

/* Past this too, the tree stops growing downwards. */
enum { MOST_NESTED_NODES = 100000 };

/* A pool is shared out by time, so it is short wherever its tasks come and go. Each is an unknown
 * of the fit, which limits their number. */
enum { POOLS_IN_A_JOB = 512 };
static const int64_t SHORTEST_POOL_NS = 10 * JF_NS_PER_MS;

/* A thread that loses its CPU does so for about this long, or longer. */
static const int64_t SHORTEST_STALL_NS = JF_NS_PER_MS;

typedef struct {
    uint32_t activity_of_class[JF_DURATION_CLASSES]; /* Plus one. */
    uint32_t stretch_of_class[JF_DURATION_CLASSES];  /* The same, between its nested calls. */
    uint32_t depth;
} node_index;

typedef struct {
    int64_t end_ns;
    uint32_t node, activity;
    size_t order; /* As in jf_open_task. */
} open_call;

typedef struct {
    const jf_recording *recording;
    jf_timeline *timeline;
    jf_text_set node_keys, names;
    uint32_t *latest_node; /* For each label, or 0. It usually has the same caller next time. */
    JF_ARRAY(node_index) index;
    JF_ARRAY(open_call) stack;
    jf_open_tasks tasks;
    uint32_t pool; /* The node of the open one, or 0. */
    int64_t pool_start_ns;
    int64_t rank; /* Of the thread that is being added. */
} builder;

static bool add_node(builder *b, uint32_t parent, uint32_t label, const char *name) {
    const node_index index = {.depth = parent == JF_NONE ? 0 : b->index.items[parent].depth + 1};
    jf_node node = {.parent = parent, .label = label, .rank = b->rank};
    return jf_text_set_add(&b->names, name, strlen(name), &node.family) &&
           jf_array_push(&b->index, index) && jf_array_push(&b->timeline->nodes, node);
}

static bool find_node(builder *b, uint32_t parent, uint32_t label, uint32_t *node) {
    *node = b->latest_node[label];
    if (*node && b->timeline->nodes.items[*node].parent == parent &&
        b->timeline->nodes.items[*node].rank == b->rank)
        return true;
    if (parent != JF_NONE && b->index.items[parent].depth == JF_DEEPEST_NODE)
        parent = b->timeline->nodes.items[parent].parent;
    if (parent != JF_NONE && parent >= MOST_NESTED_NODES)
        parent = JF_NONE;
    const uint32_t key[] = {parent, label, (uint32_t)b->rank};
    if (!jf_text_set_add(&b->node_keys, key, sizeof key, node))
        return false;
    b->latest_node[label] = *node += JF_FIRST_CALL_NODE;
    return *node < b->timeline->nodes.count ||
           add_node(b, parent, label, b->recording->labels.items[label].name);
}

static bool add_activity(builder *b, uint32_t node, int duration_class, bool is_apart) {
    const uint32_t family = is_apart ? JF_NONE : b->timeline->nodes.items[node].family;
    return jf_array_push(&b->timeline->activities,
                         (jf_activity){node, family, .duration_class = (uint8_t)duration_class});
}

static inline bool find_of_class(builder *b, uint32_t node, int duration_class, bool is_apart,
                                 uint32_t *activity) {
    node_index *index = &b->index.items[node];
    uint32_t *slot =
        (is_apart ? index->stretch_of_class : index->activity_of_class) + duration_class;
    if (!*slot) {
        if (!add_activity(b, node, duration_class, is_apart))
            return false;
        *slot = (uint32_t)b->timeline->activities.count;
    }
    *activity = *slot - 1;
    return true;
}

static inline bool find_activity(builder *b, uint32_t node, int64_t duration_ns,
                                 uint32_t *activity) {
    return find_of_class(b, node, jf_duration_class(duration_ns), false, activity);
}

static inline void add_segment(builder *b, jf_track *track, int64_t start_ns, int64_t end_ns,
                               uint32_t activity, bool is_own_time) {
    if (start_ns < end_ns) {
        jf_activity *found = &b->timeline->activities.items[activity];
        track->segments[track->count++] = (jf_segment){start_ns, end_ns, activity};
        found->seconds += jf_seconds(end_ns - start_ns);
        b->timeline->nodes.items[found->node].own_seconds +=
            is_own_time ? jf_seconds(end_ns - start_ns) : 0;
    }
}

static bool close_pool(builder *b) {
    const uint32_t pool = b->pool;
    b->pool = 0;
    return !pool || jf_open_tasks_close_pool(&b->tasks, pool);
}

/* It borrows the label and the parent of a task, and so adds no row to a report. */
static bool open_pool(builder *b, int64_t start_ns) {
    const jf_node like = b->timeline->nodes.items[b->tasks.tasks.items[b->tasks.youngest].node];
    const uint32_t key = (uint32_t)b->timeline->nodes.count;
    uint32_t number;
    b->pool = key;
    b->pool_start_ns = start_ns;
    b->tasks.leaves_changed = false;
    return jf_text_set_add(&b->node_keys, &key, sizeof key, &number) &&
           add_node(b, like.parent, like.label, "(pool)");
}

static bool find_shared_node(builder *b, int64_t start_ns, int64_t end_ns, uint32_t *node) {
    *node = b->tasks.sole_node;
    if (b->tasks.leaf_node_count == 1)
        return true;
    const jf_run_info *run = &b->recording->run;
    const int64_t longest_ns =
        JF_MAX((run->end_ns - run->start_ns) / POOLS_IN_A_JOB, SHORTEST_POOL_NS);
    if ((!b->pool || (b->tasks.leaves_changed && end_ns - b->pool_start_ns > longest_ns)) &&
        !(close_pool(b) && open_pool(b, start_ns)))
        return false;
    jf_open_tasks_pool(&b->tasks, jf_seconds(end_ns - start_ns));
    *node = b->pool;
    return true;
}

static bool give_to_tasks(builder *b, jf_track *track, int64_t start_ns, int64_t end_ns) {
    const jf_open_tasks *open = &b->tasks;
    if (start_ns >= end_ns || open->leaf_count == 0)
        return true;
    const int64_t duration_ns =
        open->leaf_count == 1 ? open->tasks.items[open->sole_leaf].duration_ns : INT64_MAX;
    uint32_t node, activity;
    if (!find_shared_node(b, start_ns, end_ns, &node) ||
        !find_activity(b, node, duration_ns, &activity))
        return false;
    add_segment(b, track, start_ns, end_ns, activity, false);
    return true;
}

/* A long stretch between nested calls is an activity apart, by its own length. It may be a stall,
 * whose low power says nothing of the brief stretches. */
static inline bool give_to_call(builder *b, jf_track *track, int64_t start_ns, int64_t end_ns,
                                const open_call *call) {
    uint32_t activity = call->activity;
    if (end_ns - start_ns >= SHORTEST_STALL_NS) {
        const int length = jf_duration_class(end_ns - start_ns);
        if (b->index.items[call->node].activity_of_class[length] != activity + 1 &&
            !find_of_class(b, call->node, length, true, &activity))
            return false;
    }
    add_segment(b, track, start_ns, end_ns, activity, true);
    return true;
}

/* Gives the time to the open calls, the youngest first; but those that enclose a task wait for it.
 */
static inline bool give_time(builder *b, jf_track *track, int64_t now_ns, int64_t until_ns) {
    const size_t task_order = b->tasks.youngest ? b->tasks.tasks.items[b->tasks.youngest].order : 0;
    for (; b->stack.count > 0; b->stack.count--) {
        const open_call *top = &b->stack.items[b->stack.count - 1];
        if (top->order > task_order) {
            if (!give_to_call(b, track, now_ns, JF_MIN(top->end_ns, until_ns), top))
                return false;
            now_ns = JF_MAX(now_ns, JF_MIN(top->end_ns, until_ns));
        }
        if (top->end_ns > until_ns)
            break;
    }
    return !task_order || give_to_tasks(b, track, now_ns, until_ns);
}

static inline bool advance(builder *b, jf_track *track, int64_t now_ns, int64_t until_ns) {
    while (b->tasks.endings.count > 0 && b->tasks.endings.items[0].time_ns <= until_ns) {
        const int64_t end_ns = b->tasks.endings.items[0].time_ns;
        if (!give_time(b, track, now_ns, end_ns))
            return false;
        jf_open_tasks_end_next(&b->tasks);
        now_ns = end_ns;
    }
    return give_time(b, track, now_ns, until_ns);
}

/* Its parent is the younger of the innermost call and the task that was running. */
static inline bool add_span(builder *b, jf_recorded_span span, size_t order, bool is_new) {
    const open_call *top = b->stack.count ? &b->stack.items[b->stack.count - 1] : NULL;
    const jf_open_task *task = jf_open_task_of(&b->tasks, span.parent_task);
    if (!task || (top && top->order > task->order))
        span.parent_task = 0;
    if (jf_open_task_of(&b->tasks, span.task))
        span.task = 0;
    const uint32_t parent = task && span.parent_task ? task->node : top ? top->node : JF_NONE;
    open_call call = {.end_ns = span.end_ns, .order = order};
    if (!find_node(b, parent, span.label, &call.node) ||
        (jf_span_has_task(&span) && !jf_open_tasks_begin(&b->tasks, &span, order, call.node)))
        return false;
    b->timeline->nodes.items[call.node].calls += is_new;
    b->timeline->nodes.items[call.node].seconds += jf_seconds(span.end_ns - span.start_ns);
    return span.task || (find_activity(b, call.node, span.end_ns - span.start_ns, &call.activity) &&
                         jf_array_push(&b->stack, call));
}

static bool add_thread(builder *b, const jf_recorded_thread *thread, jf_track *track) {
    const size_t first = track->count;
    int64_t now_ns = 0;
    b->rank = jf_rank_of_process(b->recording, thread->process_id);
    for (size_t i = 0; i < thread->spans.count; i++) {
        const jf_recorded_span *span = &thread->spans.items[i];
        const bool is_new = !thread->resumes || span->start_ns != thread->resumed_ns;
        if (!advance(b, track, now_ns, span->start_ns) || !add_span(b, *span, i + 1, is_new))
            return false;
        now_ns = span->start_ns;
    }
    if (!advance(b, track, now_ns, INT64_MAX) || !close_pool(b))
        return false;
    return jf_array_push(
        &b->timeline->threads,
        (jf_thread_track){thread, {track->segments + first, track->count - first}});
}

typedef struct {
    const jf_recorded_thread *thread;
    int64_t start_ns, end_ns;
    size_t track;
} thread_life;

static int compare_starts(const void *left, const void *right) {
    const int64_t a = ((const thread_life *)left)->start_ns;
    const int64_t b = ((const thread_life *)right)->start_ns;
    return (a > b) - (a < b);
}

typedef struct {
    int64_t end_ns;
    size_t span_count;
} track_plan;

static bool place_threads(jf_timeline *timeline, thread_life *lives, size_t count) {
    track_plan *plans = calloc(count + 1, sizeof *plans);
    size_t track_count = 0;
    for (size_t i = 0; plans && i < count; i++) {
        size_t track = 0;
        while (track < track_count && plans[track].end_ns > lives[i].start_ns)
            track++;
        track_count = JF_MAX(track_count, track + 1);
        plans[track].end_ns = lives[i].end_ns;
        plans[track].span_count += lives[i].thread->spans.count;
        lives[i].track = track;
    }
    bool ok = plans && jf_array_reserve(&timeline->tracks, track_count);
    for (size_t i = 0; ok && i < track_count; i++) {
        /* Only the pages that are written take up memory. */
        jf_segment *segments = jf_pages_alloc(2 * plans[i].span_count * sizeof *segments);
        timeline->tracks.items[timeline->tracks.count++] = (jf_track){segments, 0};
        ok = segments;
    }
    free(plans);
    return ok;
}

static bool add_threads(builder *b) {
    thread_life *lives = calloc(b->recording->threads.count + 1, sizeof *lives);
    if (!lives)
        return false;
    size_t count = 0;
    for (size_t i = 0; i < b->recording->threads.count; i++) {
        const jf_recorded_thread *thread = &b->recording->threads.items[i];
        if (thread->spans.count == 0)
            continue;
        thread_life life = {thread, thread->spans.items[0].start_ns, INT64_MIN, 0};
        for (size_t span = 0; span < thread->spans.count; span++)
            life.end_ns = JF_MAX(life.end_ns, thread->spans.items[span].end_ns);
        lives[count++] = life;
    }
    qsort(lives, count, sizeof *lives, compare_starts);
    bool ok = place_threads(b->timeline, lives, count);
    for (size_t i = 0; ok && i < count; i++)
        ok = add_thread(b, lives[i].thread, &b->timeline->tracks.items[lives[i].track]);
    free(lives);
    return ok;
}

static bool find_summed_node(builder *b, const jf_summed_node *summed, const uint32_t *earlier,
                             uint32_t *node) {
    const jf_recording *recording = b->recording;
    const bool has_rank = summed->rank != JF_NO_RANK;
    const uint32_t label_plus_one = summed->kind == JF_SUMMED_LABEL      ? summed->label + 1
                                    : summed->kind == JF_SUMMED_UNMARKED ? recording->unmarked_label
                                    : summed->kind == JF_SUMMED_REST && has_rank
                                        ? recording->rank_rest_label
                                        : 0;
    *node = summed->kind == JF_SUMMED_GPU_PAUSE    ? JF_NODE_TAIL
            : summed->kind == JF_SUMMED_UNLAUNCHED ? JF_NODE_UNATTRIBUTED
                                                   : JF_NODE_REST;
    b->rank = summed->rank;
    return !label_plus_one || find_node(b, summed->parent ? earlier[summed->parent - 1] : JF_NONE,
                                        label_plus_one - 1, node);
}

static bool fill_mix(builder *b, jf_mix *mix, jf_segment within) {
    const jf_span_sums *sums = mix->sums;
    uint32_t *nodes;
    bool ok = JF_ARENA_FILL(&b->timeline->arena, nodes, sums->node_count) &&
              JF_ARENA_FILL(&b->timeline->arena, mix->parts, sums->work_count);
    mix->nodes = nodes;
    for (size_t i = 0; ok && i < sums->node_count; i++)
        ok = find_summed_node(b, &sums->nodes[i], nodes, &nodes[i]);
    for (size_t i = 0; ok && i < sums->work_count; i++) {
        const jf_summed_work *work = &sums->work[i];
        uint32_t activity;
        if (!work->gpu && (ok = find_of_class(b, nodes[work->node], work->duration_class,
                                              work->is_apart, &activity)))
            jf_mix_add(b->timeline, mix, within, activity, work->busy_ns);
    }
    return ok;
}

static bool add_mixes(builder *b) {
    bool ok = jf_mixed_tracks_make(b->recording, b->timeline);
    for (size_t t = 0; ok && t < b->timeline->mixed_count; t++) {
        const jf_mixed_track *mixed = &b->timeline->mixed[t];
        for (size_t i = 0; ok && i < mixed->track.count; i++)
            ok = fill_mix(b, &mixed->mixes[i], mixed->track.segments[i]);
    }
    return ok;
}

static bool add_rest(builder *b) {
    jf_timeline *timeline = b->timeline;
    const jf_track pauses = timeline->rest;
    timeline->rest.count = 0;
    for (size_t i = 0; i < pauses.count; i++) {
        const jf_segment pause = pauses.segments[i];
        uint32_t activity;
        if (!find_activity(b, JF_NODE_REST, pause.end_ns - pause.start_ns, &activity))
            return false;
        add_segment(b, &timeline->rest, pause.start_ns, pause.end_ns, activity, true);
    }
    jf_node *rest = &timeline->nodes.items[JF_NODE_REST];
    rest->seconds = rest->idle_seconds = rest->own_seconds;
    return true;
}

bool jf_timeline_make(const jf_recording *recording, jf_timeline *timeline) {
    *timeline = (jf_timeline){0};
    builder b = {.recording = recording,
                 .timeline = timeline,
                 .tasks.timeline = timeline,
                 .rank = JF_NO_RANK};
    b.latest_node = calloc(recording->labels.count + 1, sizeof *b.latest_node);
    bool ok = b.latest_node;
    for (int i = 0; ok && i < JF_FIRST_CALL_NODE; i++)
        ok = add_node(&b, JF_NONE, JF_NONE, "");
    ok = ok && add_threads(&b) && add_mixes(&b) && jf_sweep_tracks(&recording->run, timeline) &&
         add_rest(&b);
    if (ok)
        jf_mixes_add_to_nodes(timeline);
    /* A stretch counts a call that was open at its start, which the sums counted earlier. */
    for (size_t i = JF_FIRST_CALL_NODE;
         ok && recording->run.starts_late && i < timeline->nodes.count; i++)
        if (timeline->nodes.items[i].calls == 0 && timeline->nodes.items[i].seconds > 0)
            timeline->nodes.items[i].calls = 1;
    timeline->family_count = b.names.texts.count;
    jf_text_set_free(&b.node_keys);
    jf_text_set_free(&b.names);
    free(b.latest_node);
    free(b.index.items);
    free(b.stack.items);
    jf_open_tasks_free(&b.tasks);
    return ok;
}

void jf_timeline_free(jf_timeline *timeline) {
    for (size_t i = 0; i < timeline->tracks.count; i++)
        free(timeline->tracks.items[i].segments);
    free(timeline->tracks.items);
    free(timeline->threads.items);
    free(timeline->rest.segments);
    free(timeline->nodes.items);
    free(timeline->shares.items);
    free(timeline->activities.items);
    jf_arena_free(&timeline->arena);
    *timeline = (jf_timeline){0};
}

static int compare_segments(const void *left, const void *right) {
    const int64_t a = ((const jf_segment *)left)->start_ns;
    const int64_t b = ((const jf_segment *)right)->start_ns;
    return (a > b) - (a < b);
}

void jf_segments_sort(jf_segment *segments, size_t count) {
    size_t in_order = 1;
    while (in_order < count && segments[in_order - 1].start_ns <= segments[in_order].start_ns)
        in_order++;
    if (in_order < count)
        qsort(segments, count, sizeof *segments, compare_segments);
}
