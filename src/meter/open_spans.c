#include "meter/open_spans.h"

#include <stdlib.h>
#include <string.h>

#include "base/size.h"

/* Thousands of tasks can be open, and end in any order. Positions wrap, so ages are compared. */
static jf_open_span *search(const jf_open_spans *spans, uint32_t position) {
    jf_open_span *open = spans->open.items;
    const uint32_t newest = open[spans->open.count - 1].position;
    size_t low = 0, high = spans->open.count - 1;
    while (low < high) {
        const size_t middle = low + (high - low) / 2;
        if (newest - open[middle].position > newest - position)
            low = middle + 1;
        else
            high = middle;
    }
    if (open[low].position == position)
        return &open[low];
    /* A span that has outlasted a whole turn of the positions is out of order. */
    for (size_t i = 0; i < spans->open.count; i++)
        if (open[i].position == position)
            return &open[i];
    return NULL;
}

static inline jf_open_span *find(const jf_open_spans *spans, uint32_t position) {
    if (spans->open.count == 0)
        return NULL;
    jf_open_span *newest = &spans->open.items[spans->open.count - 1];
    return newest->position == position ? newest : search(spans, position);
}

static jf_recorded_span *find_span(const jf_open_spans *spans, uint32_t position) {
    const jf_open_span *open = find(spans, position);
    return open ? &spans->thread.spans.items[open->index] : NULL;
}

bool jf_open_spans_begin(jf_open_spans *spans, uint32_t position, uint32_t label, int64_t time_ns) {
    return jf_array_reserve(&spans->open, spans->open.count + 1) &&
           jf_array_push(&spans->thread.spans,
                         (jf_recorded_span){time_ns, JF_STILL_OPEN, label,
                                            .parent_task = spans->running_task}) &&
           jf_array_push(&spans->open, (jf_open_span){position, spans->thread.spans.count - 1});
}

/* There is room for every number that was ever given out. */
static void free_number(jf_open_spans *spans, uint16_t task) {
    if (task)
        spans->free_tasks.items[spans->free_tasks.count++] = task;
    if (spans->running_task == task)
        spans->running_task = 0;
}

static void close_span(jf_open_spans *spans, jf_open_span *open, int64_t time_ns) {
    jf_recorded_span *span = &spans->thread.spans.items[open->index];
    span->end_ns = JF_MAX(span->start_ns, time_ns);
    free_number(spans, span->task);
    const size_t younger_count = --spans->open.count - (size_t)(open - spans->open.items);
    if (younger_count > 0)
        memmove(open, open + 1, younger_count * sizeof *open);
}

void jf_open_spans_end(jf_open_spans *spans, uint32_t position, int64_t time_ns) {
    jf_open_span *open = find(spans, position);
    if (open)
        close_span(spans, open, time_ns);
}

void jf_open_spans_end_all(jf_open_spans *spans, int64_t time_ns) {
    while (spans->open.count > 0)
        close_span(spans, &spans->open.items[spans->open.count - 1], time_ns);
}

void jf_open_spans_rename(jf_open_spans *spans, uint32_t position, uint32_t label) {
    jf_recorded_span *span = find_span(spans, position);
    if (span)
        span->label = label;
}

bool jf_open_spans_make_task(jf_open_spans *spans, uint32_t position) {
    jf_open_span *open = find(spans, position);
    jf_recorded_span *span = open ? &spans->thread.spans.items[open->index] : NULL;
    if (!span || span->task)
        return true;
    if (spans->free_tasks.count > 0)
        span->task = spans->free_tasks.items[--spans->free_tasks.count];
    else if (spans->highest_task < UINT16_MAX &&
             jf_array_reserve(&spans->free_tasks, (size_t)spans->highest_task + 1))
        span->task = ++spans->highest_task;
    else /* As an ordinary span, it would take the energy of all the others. */
        close_span(spans, open, span->start_ns);
    spans->running_task = span->task;
    return span->task != 0;
}

void jf_open_spans_unmake_task(jf_open_spans *spans, uint32_t position) {
    jf_recorded_span *span = find_span(spans, position);
    if (span) {
        free_number(spans, span->task);
        span->task = 0;
    }
}

void jf_open_spans_resume(jf_open_spans *spans, uint32_t position) {
    const jf_recorded_span *span = find_span(spans, position);
    spans->running_task = span ? span->task : 0;
}

bool jf_open_spans_take(jf_open_spans *spans, jf_recording *part) {
    jf_recorded_thread next = spans->thread;
    next.spans.items = NULL;
    next.spans.count = next.spans.capacity = 0;
    if (!jf_array_reserve(&next.spans, spans->open.count) ||
        !jf_array_push(&part->threads, spans->thread)) {
        free(next.spans.items);
        return false;
    }
    for (; next.spans.count < next.spans.capacity && next.spans.count < spans->open.count;
         next.spans.count++) {
        jf_open_span *open = &spans->open.items[next.spans.count];
        next.spans.items[next.spans.count] = spans->thread.spans.items[open->index];
        open->index = next.spans.count;
    }
    spans->thread = next;
    return true;
}

void jf_open_spans_free(jf_open_spans *spans) {
    free(spans->thread.spans.items);
    free(spans->open.items);
    free(spans->free_tasks.items);
}
