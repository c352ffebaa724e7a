#include "analysis/charts/call_lanes.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/size.h"

/* A thread gets lanes of its own while there are fewer than this. */
enum { ENOUGH_LANES = 48 };

/* The search for a width of bar ends when it is known within this factor. */
static const double WIDTH_PRECISION = 1.05;

enum { HIDDEN = JF_MOST_LANE_DEPTHS };

typedef struct {
    const jf_recorded_thread *thread;
    uint8_t *depths; /* For each span. */
    int depth_count;
    uint64_t busy_ns;
} laid_thread;

/* A label's time in the latest bar that it was part of. */
typedef struct {
    size_t bar_number;
    int64_t ns;
} tally;

typedef struct {
    JF_ARRAY(laid_thread) threads;
    jf_recorded_thread others;
    uint8_t *depth_of_task;
    tally *tallies;
    jf_arena scratch;
} layout;

/* A span takes the first free lane below its task and the open calls. Tasks overlap, so each may
 * lie deeper than its place in the tree. */
static bool lay_thread(layout *l, const jf_recorded_thread *thread, laid_thread *laid) {
    *laid = (laid_thread){.thread = thread};
    if (!JF_ARENA_FILL(&l->scratch, laid->depths, thread->spans.count))
        return false;
    int64_t taken_until_ns[JF_MOST_LANE_DEPTHS];
    int open_calls[JF_MOST_LANE_DEPTHS], open_count = 0;
    for (size_t i = 0; i < thread->spans.count; i++) {
        const jf_recorded_span *span = &thread->spans.items[i];
        while (open_count > 0 && taken_until_ns[open_calls[open_count - 1]] <= span->start_ns)
            open_count--;
        int depth = open_count > 0 && thread != &l->others &&
                            span->end_ns <= taken_until_ns[open_calls[open_count - 1]]
                        ? open_calls[open_count - 1] + 1
                        : 0;
        if (span->parent_task)
            depth = JF_MAX(depth, l->depth_of_task[span->parent_task] + 1);
        depth = JF_MIN(depth, laid->depth_count);
        while (depth < laid->depth_count && taken_until_ns[depth] > span->start_ns)
            depth++;
        laid->depths[i] = (uint8_t)depth;
        if (span->task)
            l->depth_of_task[span->task] = (uint8_t)depth;
        if (depth == HIDDEN)
            continue;
        laid->depth_count = JF_MAX(laid->depth_count, depth + 1);
        laid->busy_ns += depth == 0 ? (uint64_t)(span->end_ns - span->start_ns) : 0;
        taken_until_ns[depth] = span->end_ns;
        while (open_count > 0 && open_calls[open_count - 1] >= depth)
            open_count--;
        if (!span->task)
            open_calls[open_count++] = depth;
    }
    return true;
}

static int compare_places(const void *left, const void *right) {
    const jf_recorded_thread *a = ((const laid_thread *)left)->thread;
    const jf_recorded_thread *b = ((const laid_thread *)right)->thread;
    return a->process_id != b->process_id ? (a->process_id < b->process_id ? -1 : 1)
                                          : (a > b) - (a < b);
}

static int compare_busy_times(const void *left, const void *right) {
    const laid_thread *a = left, *b = right;
    return a->busy_ns != b->busy_ns ? (a->busy_ns > b->busy_ns ? -1 : 1) : compare_places(a, b);
}

static bool pool_other_threads(layout *l, size_t first, jf_call_lanes *lanes) {
    for (const laid_thread *laid = l->threads.items + first;
         laid < l->threads.items + l->threads.count; laid++) {
        for (size_t i = 0; i < laid->thread->spans.count; i++) {
            const jf_recorded_span *span = &laid->thread->spans.items[i];
            if (laid->depths[i] > 0)
                lanes->hidden_calls++;
            else if (!jf_array_push(
                         &l->others.spans,
                         (jf_recorded_span){span->start_ns, span->end_ns, .label = span->label}))
                return false;
        }
    }
    lanes->other_threads = l->threads.count - first;
    l->threads.count = first + 1;
    return jf_thread_sort_spans(&l->others) && lay_thread(l, &l->others, &l->threads.items[first]);
}

static bool lay_threads(layout *l, const jf_recording *recording, jf_call_lanes *lanes) {
    for (size_t i = 0; i < recording->threads.count; i++) {
        laid_thread laid;
        if (recording->threads.items[i].spans.count > 0 &&
            !(lay_thread(l, &recording->threads.items[i], &laid) &&
              jf_array_push(&l->threads, laid)))
            return false;
    }
    if (l->threads.count == 0)
        return true;
    qsort(l->threads.items, l->threads.count, sizeof(laid_thread), compare_busy_times);
    size_t shown = 0;
    for (int lane_count = 0; shown < l->threads.count && lane_count < ENOUGH_LANES; shown++)
        lane_count += l->threads.items[shown].depth_count;
    shown += shown + 1 == l->threads.count;
    qsort(l->threads.items, shown, sizeof(laid_thread), compare_places);
    return shown == l->threads.count || pool_other_threads(l, shown, lanes);
}

/* The first span of that depth from this one on; or the count of spans. */
static size_t next_at(const laid_thread *laid, int depth, size_t from) {
    const size_t count = laid->thread->spans.count;
    if (from < count && laid->depths[from] == depth)
        return from;
    const uint8_t *found = memchr(laid->depths + from, depth, count - from);
    return found ? (size_t)(found - laid->depths) : count;
}

/* A call joins the bar before it if the bar then stays narrower than the width. */
static bool joins(int64_t bar_start_ns, const jf_recorded_span *span, int64_t width_ns) {
    return span->end_ns - bar_start_ns < width_ns;
}

static bool bars_fit(const layout *l, int64_t width_ns, size_t most_bars) {
    size_t count = 0;
    for (const laid_thread *laid = l->threads.items; laid < l->threads.items + l->threads.count;
         laid++) {
        const jf_recorded_span *spans = laid->thread->spans.items;
        for (int depth = 0; depth < laid->depth_count; depth++) {
            const jf_recorded_span *first = NULL;
            for (size_t i = 0; (i = next_at(laid, depth, i)) < laid->thread->spans.count; i++) {
                if (first && joins(first->start_ns, &spans[i], width_ns))
                    continue;
                first = &spans[i];
                if (++count > most_bars)
                    return false;
            }
        }
    }
    return true;
}

static int64_t choose_width_ns(const layout *l, const jf_run_info *run, size_t most_bars) {
    if (bars_fit(l, 0, most_bars))
        return 0;
    double low_ns = 1, high_ns = 1.5 * (double)(run->end_ns - run->start_ns) + 1;
    while (high_ns > low_ns * WIDTH_PRECISION) {
        const double middle_ns = sqrt(low_ns * high_ns);
        *(bars_fit(l, llround(middle_ns), most_bars) ? &high_ns : &low_ns) = middle_ns;
    }
    return llround(high_ns);
}

static void add_to_last_bar(layout *l, const jf_recorded_span *span, jf_call_lanes *lanes) {
    jf_bar *bar = &lanes->bars.items[lanes->bars.count - 1];
    tally *of_label = &l->tallies[span->label];
    if (of_label->bar_number != lanes->bars.count)
        *of_label = (tally){.bar_number = lanes->bars.count};
    of_label->ns += span->end_ns - span->start_ns;
    if (of_label->ns > l->tallies[bar->label].ns)
        bar->label = span->label;
    bar->end_ns = span->end_ns;
    bar->calls++;
}

static bool add_lane(layout *l, const laid_thread *laid, int depth, int64_t width_ns,
                     jf_call_lanes *lanes) {
    jf_call_lane lane = {laid->thread == &l->others ? NULL : laid->thread, depth,
                         .first_bar = lanes->bars.count};
    for (size_t i = 0; (i = next_at(laid, depth, i)) < laid->thread->spans.count; i++) {
        const jf_recorded_span *span = &laid->thread->spans.items[i];
        const bool is_joined =
            lanes->bars.count > lane.first_bar &&
            joins(lanes->bars.items[lanes->bars.count - 1].start_ns, span, width_ns);
        if (!is_joined &&
            !jf_array_push(&lanes->bars, (jf_bar){span->start_ns, .label = span->label}))
            return false;
        add_to_last_bar(l, span, lanes);
    }
    lane.end_bar = lanes->bars.count;
    return jf_array_push(&lanes->lanes, lane);
}

bool jf_call_lanes_make(const jf_recording *recording, size_t most_bars, jf_call_lanes *lanes) {
    *lanes = (jf_call_lanes){0};
    layout l = {0};
    bool ok = JF_ARENA_FILL(&l.scratch, l.depth_of_task, UINT16_MAX + 1) &&
              JF_ARENA_FILL(&l.scratch, l.tallies, recording->labels.count) &&
              lay_threads(&l, recording, lanes);
    const int64_t width_ns = ok ? choose_width_ns(&l, &recording->run, most_bars) : 0;
    for (size_t t = 0; ok && t < l.threads.count; t++) {
        const laid_thread *laid = &l.threads.items[t];
        for (int depth = 0; ok && depth < laid->depth_count; depth++)
            ok = add_lane(&l, laid, depth, width_ns, lanes);
        for (size_t i = 0; (i = next_at(laid, HIDDEN, i)) < laid->thread->spans.count; i++)
            lanes->hidden_calls++;
    }
    free(l.threads.items);
    free(l.others.spans.items);
    jf_arena_free(&l.scratch);
    return ok;
}

void jf_call_lanes_free(jf_call_lanes *lanes) {
    free(lanes->lanes.items);
    free(lanes->bars.items);
}
