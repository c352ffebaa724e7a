#include "record/singles.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/size.h"

static bool cut_thread(jf_recorded_thread *thread, const jf_summed_stretch *summed) {
    JF_ARRAY(jf_recorded_span) resumed = {0};
    size_t kept = 0, next = 0;
    bool ok = true;
    for (; ok && next < thread->spans.count; next++) {
        jf_recorded_span before = thread->spans.items[next], after = before;
        if (before.start_ns > summed->end_ns)
            break;
        before.end_ns = JF_MIN(before.end_ns, summed->start_ns);
        after.start_ns = summed->end_ns;
        if (before.start_ns <= before.end_ns)
            thread->spans.items[kept++] = before;
        ok = after.start_ns >= after.end_ns || jf_array_push(&resumed, after);
    }
    const size_t later_count = thread->spans.count - next;
    ok = ok && jf_array_reserve(&thread->spans, kept + resumed.count + later_count);
    if (ok && thread->spans.items) {
        jf_recorded_span *place = thread->spans.items + kept;
        memmove(place + resumed.count, thread->spans.items + next, later_count * sizeof *place);
        for (size_t i = 0; i < resumed.count; i++)
            place[i] = resumed.items[i];
        thread->spans.count = kept + resumed.count + later_count;
    }
    thread->resumes = true;
    thread->resumed_ns = summed->end_ns;
    free(resumed.items);
    return ok;
}

void jf_keep_launches(jf_gpu_trace *trace, int64_t start_ns, int64_t end_ns, bool inside) {
    for (size_t q = 0; q < trace->queues.count; q++) {
        jf_gpu_queue *queue = &trace->queues.items[q];
        size_t kept = 0;
        for (size_t i = 0; i < queue->work.count; i++) {
            const jf_gpu_work work = queue->work.items[i];
            if ((start_ns < work.launch_ns && work.launch_ns <= end_ns) == inside)
                queue->work.items[kept++] = work;
        }
        queue->work.count = kept;
    }
}

/* A sample stands for the time before it, and a GPU that worked at all must not read as unused. */
static bool add_samples_of(const jf_sample_sum *sum, jf_recorded_series *to) {
    const jf_quantity quantity = to->series.quantity;
    if (quantity != JF_THROTTLED) {
        const double raw = quantity == JF_TEMPERATURE ? round(sum->amount) : ceil(sum->amount);
        return jf_array_push(&to->samples, (jf_sample){sum->end_ns, (int64_t)raw});
    }
    const double length_ns = (double)(sum->end_ns - sum->start_ns);
    const int64_t until_ns =
        JF_MIN(sum->start_ns + llround(fmin(fmax(sum->amount, 0), 1) * length_ns), sum->end_ns);
    return (until_ns == sum->start_ns || jf_array_push(&to->samples, (jf_sample){until_ns, 1})) &&
           (until_ns == sum->end_ns || jf_array_push(&to->samples, (jf_sample){sum->end_ns, 0}));
}

static bool thin_samples(jf_recorded_series *series) {
    jf_recorded_series thinned = {.series = series->series};
    const jf_sample *samples = series->samples.items;
    size_t next = 0;
    bool ok = true;
    for (size_t i = 0; ok && i <= series->sums.count; i++) {
        const jf_sample_sum *sum = i < series->sums.count ? &series->sums.items[i] : NULL;
        for (; ok && next < series->samples.count; next++) {
            if (sum && samples[next].time_ns > sum->end_ns)
                break;
            ok = (sum && samples[next].time_ns > sum->start_ns) ||
                 jf_array_push(&thinned.samples, samples[next]);
        }
        ok = ok && (!sum || add_samples_of(sum, &thinned));
    }
    free(series->samples.items);
    series->samples = thinned.samples;
    return ok;
}

static int compare_with_interval(const void *time_ns, const void *interval) {
    const jf_span_sums *sums = interval;
    return (*(const int64_t *)time_ns > sums->end_ns) -
           (*(const int64_t *)time_ns <= sums->start_ns);
}

static void spread_counts(jf_recording *recording, const jf_summed_stretch *summed) {
    for (size_t i = 0; summed->intervals.count > 0 && i < recording->counts.count; i++) {
        jf_recorded_count *count = &recording->counts.items[i];
        const jf_span_sums *sums =
            bsearch(&count->time_ns, summed->intervals.items, summed->intervals.count, sizeof *sums,
                    compare_with_interval);
        if (sums)
            count->reach_ns =
                JF_MIN(count->time_ns - sums->start_ns, sums->end_ns - count->time_ns);
    }
}

bool jf_cut_singles_around_sums(jf_recording *recording) {
    const jf_summed_stretch *summed = recording->summed.items;
    if (recording->summed.count == 0)
        return true;
    jf_keep_launches(&recording->gpu, summed->start_ns, summed->end_ns, false);
    spread_counts(recording, summed);
    bool ok = true;
    for (size_t i = 0; ok && i < recording->threads.count; i++)
        ok = cut_thread(&recording->threads.items[i], summed);
    for (size_t i = 0; ok && i < recording->series.count; i++) {
        jf_recorded_series *series = &recording->series.items[i];
        ok = jf_series_gives_watts(&series->series) || thin_samples(series);
    }
    return ok;
}
