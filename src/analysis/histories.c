#include "analysis/histories.h"

#include <math.h>
#include <stdlib.h>

#include "analysis/statistics.h"
#include "base/clock.h"

enum { FEWEST_TREND_POINTS = 6 };

static int compare_times(const void *left, const void *right) {
    const jf_timed_value *a = left, *b = right;
    return (a->seconds > b->seconds) - (a->seconds < b->seconds);
}

/* Threads that share a subject reach the recording in no certain order. */
static void sort_points(jf_timed_value *points, size_t count) {
    size_t in_order = 1;
    while (in_order < count && points[in_order - 1].seconds <= points[in_order].seconds)
        in_order++;
    if (in_order < count)
        qsort(points, count, sizeof *points, compare_times);
}

static void describe(jf_recorded_history *history, double *values) {
    const size_t count = history->point_count, third = count / 3;
    for (size_t i = 0; i < count; i++)
        values[i] = history->points[i].value;
    history->last = values[count - 1];
    history->trend = NAN;
    if (count >= FEWEST_TREND_POINTS) {
        const double early = jf_quantile(values, third, 0.5);
        const double late = jf_quantile(values + count - third, third, 0.5);
        history->trend = late == early ? 0 : early == 0 ? NAN : (late - early) / fabs(early);
    }
    history->median = jf_quantile(values, count, 0.5);
    history->p95 = jf_quantile(values, count, 0.95);
    history->p99 = jf_quantile(values, count, 0.99);
    history->least = values[0];
    history->most = values[count - 1];
}

/* Gives each value the number of its history, and each history its texts and its count. */
static bool number_values(const jf_recording *recording, jf_report *summary, uint32_t *numbers) {
    jf_text_set keys = {0};
    bool ok = true;
    for (size_t i = 0; ok && i < recording->values.count; i++) {
        const jf_recorded_value *value = &recording->values.items[i];
        const jf_recorded_label *subject = &recording->labels.items[value->subject];
        const uint32_t key[] = {value->subject, value->quantity};
        ok = jf_text_set_add(&keys, key, sizeof key, &numbers[i]) &&
             (numbers[i] < summary->histories.count ||
              jf_array_push(&summary->histories,
                            (jf_recorded_history){subject->name, subject->type, subject->site,
                                                  recording->labels.items[value->quantity].name,
                                                  .run = 1}));
        if (ok)
            summary->histories.items[numbers[i]].point_count++;
    }
    jf_text_set_free(&keys);
    return ok;
}

bool jf_list_histories(const jf_recording *recording, jf_report *summary) {
    const size_t count = recording->values.count;
    jf_arena scratch = {0};
    uint32_t *numbers;
    size_t *next;
    double *values;
    jf_timed_value *points;
    const bool ok =
        JF_ARENA_FILL(&scratch, numbers, count) && number_values(recording, summary, numbers) &&
        JF_ARENA_FILL(&scratch, next, summary->histories.count) &&
        JF_ARENA_FILL(&scratch, values, count) && JF_ARENA_FILL(&summary->arena, points, count);
    for (size_t i = 1; ok && i < summary->histories.count; i++)
        next[i] = next[i - 1] + summary->histories.items[i - 1].point_count;
    for (size_t i = 0; ok && i < count; i++) {
        const jf_recorded_value *value = &recording->values.items[i];
        points[next[numbers[i]]++] =
            (jf_timed_value){jf_seconds(value->time_ns - recording->run.start_ns), value->value};
    }
    for (size_t i = 0; ok && i < summary->histories.count; i++) {
        jf_recorded_history *history = &summary->histories.items[i];
        sort_points(points, history->point_count);
        history->points = points;
        points += history->point_count;
        describe(history, values);
    }
    jf_arena_free(&scratch);
    return ok;
}

bool jf_gather_histories(jf_report *report) {
    for (size_t run = 0; run < report->sources.count; run++) {
        const jf_report *summary = report->sources.items[run].summary;
        for (size_t i = 0; i < summary->histories.count; i++) {
            jf_recorded_history history = summary->histories.items[i];
            history.run = (int)run + 1;
            if (!jf_array_push(&report->histories, history))
                return false;
        }
    }
    return true;
}
