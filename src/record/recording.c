#include "record/recording.h"

#include <stdlib.h>
#include <string.h>

void jf_recording_free(jf_recording *recording) {
    for (size_t i = 0; i < recording->series.count; i++) {
        free(recording->series.items[i].samples.items);
        free(recording->series.items[i].sums.items);
    }
    for (size_t i = 0; i < recording->summed.count; i++)
        free(recording->summed.items[i].intervals.items);
    free(recording->summed.items);
    for (size_t i = 0; i < recording->threads.count; i++)
        free(recording->threads.items[i].spans.items);
    free(recording->series.items);
    free(recording->labels.items);
    free(recording->threads.items);
    free(recording->counts.items);
    free(recording->values.items);
    free(recording->arguments.items);
    free(recording->warnings.items);
    free(recording->scripts.items);
    free(recording->ranks.items);
    free(recording->process_ranks.items);
    free(recording->gpu_users.items);
    jf_gpu_trace_free(&recording->gpu);
    jf_arena_free(&recording->arena);
    *recording = (jf_recording){0};
}

const jf_recorded_series *jf_recording_find(const jf_recording *recording, const char *sensor,
                                            jf_quantity quantity) {
    for (size_t i = 0; i < recording->series.count; i++) {
        const jf_recorded_series *found = &recording->series.items[i];
        if (found->series.quantity == quantity && found->samples.count > 0 &&
            (!sensor || strcmp(found->series.sensor.name, sensor) == 0))
            return found;
    }
    return NULL;
}

static bool has_labels(const jf_span_sums *sums) {
    for (size_t i = 0; i < sums->node_count; i++)
        if (sums->nodes[i].kind == JF_SUMMED_LABEL)
            return true;
    return false;
}

bool jf_recording_has_spans(const jf_recording *recording) {
    for (size_t i = 0; i < recording->threads.count; i++)
        if (recording->threads.items[i].spans.count > 0)
            return true;
    for (size_t s = 0; s < recording->summed.count; s++)
        for (size_t i = 0; i < recording->summed.items[s].intervals.count; i++)
            if (has_labels(&recording->summed.items[s].intervals.items[i]))
                return true;
    return false;
}

static int compare_thread_id(const void *id, const void *thread) {
    const int64_t a = *(const int64_t *)id, b = ((const jf_recorded_thread *)thread)->id;
    return (a > b) - (a < b);
}

jf_recorded_thread *jf_recording_thread(const jf_recording *recording, int64_t id) {
    return recording->threads.count == 0
               ? NULL
               : bsearch(&id, recording->threads.items, recording->threads.count,
                         sizeof(jf_recorded_thread), compare_thread_id);
}

double jf_series_value_at(const jf_recorded_series *series, int64_t time_ns) {
    const jf_sample *before = series->samples.items, *after = before + series->samples.count - 1;
    if (time_ns <= before->time_ns || time_ns >= after->time_ns)
        return (double)(time_ns <= before->time_ns ? before : after)->raw * series->series.unit;
    while (after - before > 1) {
        const jf_sample *middle = before + (after - before) / 2;
        *(middle->time_ns <= time_ns ? &before : &after) = middle;
    }
    const double share =
        (double)(time_ns - before->time_ns) / (double)(after->time_ns - before->time_ns);
    return ((double)before->raw + share * ((double)after->raw - (double)before->raw)) *
           series->series.unit;
}

static int compare_spans(const void *left, const void *right) {
    const jf_recorded_span *a = left, *b = right;
    if (a->start_ns != b->start_ns)
        return a->start_ns < b->start_ns ? -1 : 1;
    return (a->end_ns < b->end_ns) - (a->end_ns > b->end_ns);
}

bool jf_thread_sort_spans(jf_recorded_thread *thread) {
    jf_recorded_span *spans = thread->spans.items;
    size_t late_count = 0;
    for (size_t i = 1, latest = 0; i < thread->spans.count; i++) {
        if (compare_spans(&spans[i], &spans[latest]) < 0)
            late_count++;
        else
            latest = i;
    }
    if (late_count == 0)
        return true;

    /* A span that stayed open across a commit was stored after younger ones. Set those aside, sort
     * them, and merge them back from the end. */
    jf_recorded_span *late = calloc(late_count, sizeof *late);
    if (!late)
        return false;
    size_t kept = 1;
    for (size_t i = 1; i < thread->spans.count; i++) {
        if (compare_spans(&spans[i], &spans[kept - 1]) < 0)
            late[i - kept] = spans[i];
        else
            spans[kept++] = spans[i];
    }
    qsort(late, late_count, sizeof *late, compare_spans);
    while (late_count > 0) {
        jf_recorded_span *place = &spans[kept + late_count - 1];
        const bool take_kept =
            kept > 0 && compare_spans(&spans[kept - 1], &late[late_count - 1]) > 0;
        *place = take_kept ? spans[--kept] : late[--late_count];
    }
    free(late);
    return true;
}
