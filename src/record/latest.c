#include "record/latest.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/size.h"

/* The readings around a stretch's start rest on samples from before it. */
static const int64_t SAMPLE_MARGIN_NS = 3 * JF_NS_PER_S;

/* A stretch that holds too much is shortened in this many steps. */
enum { STEPS = 4096 };

static bool add_samples(jf_recorded_series *to, const jf_recorded_series *from) {
    for (size_t i = 0; i < from->samples.count; i++)
        if (!jf_array_push(&to->samples, from->samples.items[i]))
            return false;
    return true;
}

static void forget_samples(jf_recorded_series *series, const jf_run_info *run, int64_t before_ns) {
    size_t kept = 0;
    for (size_t i = 0; i < series->samples.count; i++) {
        const jf_sample *sample = &series->samples.items[i];
        const bool is_last = i + 1 == series->samples.count;
        if (sample->time_ns <= run->idle_end_ns || is_last || sample[1].time_ns >= before_ns)
            series->samples.items[kept++] = *sample;
    }
    series->samples.count = kept;
}

static bool add_series(jf_recording *to, const jf_recording *from, int64_t start_ns) {
    for (size_t i = 0; i < from->series.count; i++) {
        const jf_recorded_series *series = &from->series.items[i];
        if ((i == to->series.count &&
             !jf_array_push(&to->series, (jf_recorded_series){.series = series->series})) ||
            !add_samples(&to->series.items[i], series))
            return false;
        forget_samples(&to->series.items[i], &from->run, start_ns - SAMPLE_MARGIN_NS);
    }
    return true;
}

static size_t count_items(const jf_recording *part) {
    size_t count = 0;
    for (size_t i = 0; i < part->threads.count; i++)
        count += part->threads.items[i].spans.count;
    for (size_t i = 0; i < part->gpu.queues.count; i++)
        count += part->gpu.queues.items[i].work.count;
    return count;
}

static void forget_parts(jf_latest *latest) {
    jf_recording *parts = latest->parts.items;
    const int64_t earliest_end_ns = latest->job.run.end_ns - latest->lag_ns;
    size_t first = latest->parts.count;
    for (size_t count = 0; first > 0 && count < latest->most_items &&
                           parts[first - 1].run.end_ns > earliest_end_ns - latest->longest_ns;) {
        first--;
        const int64_t start_ns = first > 0 ? parts[first - 1].run.end_ns : latest->complete_ns;
        /* Its items are taken to be spread evenly. If they are not, a stretch is only shorter. */
        const double share =
            (double)(earliest_end_ns - start_ns) / (double)(parts[first].run.end_ns - start_ns);
        count += (size_t)(fmin(fmax(share, 0), 1) * (double)count_items(&parts[first]));
    }
    if (first == 0)
        return;
    latest->complete_ns = parts[first - 1].run.end_ns;
    for (size_t i = 0; i < first; i++)
        jf_recording_free(&parts[i]);
    latest->parts.count -= first;
    memmove(parts, parts + first, latest->parts.count * sizeof *parts);
}

bool jf_latest_add(jf_latest *latest, jf_recording *part, bool keeps_spans) {
    latest->job.run = part->run;
    if (keeps_spans) {
        if (!jf_array_push(&latest->parts,
                           (jf_recording){part->run, .threads = part->threads, .gpu = part->gpu}))
            return false;
        part->threads = (jf_recorded_threads){0};
        part->gpu = (jf_gpu_trace){0};
        forget_parts(latest);
    } else {
        while (latest->parts.count > 0)
            jf_recording_free(&latest->parts.items[--latest->parts.count]);
        latest->complete_ns = part->run.end_ns;
    }
    for (size_t i = 0; i < part->labels.count; i++)
        if (!jf_array_push(&latest->job.labels, part->labels.items[i]))
            return false;
    return add_series(&latest->job, part, latest->complete_ns);
}

static bool overlaps(const jf_run_info *run, int64_t start_ns, int64_t end_ns) {
    return start_ns <= run->end_ns && end_ns >= run->start_ns;
}

/* Steps are counted back from the end. */
static void count_by_end(const jf_run_info *run, int64_t step_ns, int64_t start_ns, int64_t end_ns,
                         size_t *counts) {
    if (end_ns != JF_STILL_OPEN && overlaps(run, start_ns, end_ns))
        counts[JF_MAX(run->end_ns - end_ns, 0) / step_ns]++;
}

static void shorten(const jf_latest *latest, size_t most_items, jf_run_info *run) {
    const int64_t step_ns = (run->end_ns - run->start_ns) / STEPS + 1;
    size_t counts[STEPS] = {0};
    for (size_t p = 0; p < latest->parts.count; p++) {
        const jf_recording *part = &latest->parts.items[p];
        for (size_t t = 0; t < part->threads.count; t++) {
            const jf_recorded_span *spans = part->threads.items[t].spans.items;
            for (size_t i = 0; i < part->threads.items[t].spans.count; i++)
                count_by_end(run, step_ns, spans[i].start_ns, spans[i].end_ns, counts);
        }
        for (size_t q = 0; q < part->gpu.queues.count; q++) {
            const jf_gpu_work *work = part->gpu.queues.items[q].work.items;
            for (size_t i = 0; i < part->gpu.queues.items[q].work.count; i++)
                count_by_end(run, step_ns, work[i].start_ns, work[i].end_ns, counts);
        }
    }
    int64_t steps = 0;
    for (size_t count = 0; steps < STEPS && count < most_items; steps++)
        count += counts[steps];
    run->start_ns = JF_MAX(run->start_ns, run->end_ns - steps * step_ns);
}

static jf_recorded_thread *same_thread(jf_recording *stretch, const jf_recorded_thread *thread) {
    for (size_t i = stretch->threads.count; i-- > 0;)
        if (stretch->threads.items[i].id == thread->id)
            return &stretch->threads.items[i];
    return jf_array_push(&stretch->threads, (jf_recorded_thread){thread->id, thread->process_id,
                                                                 .thread_id = thread->thread_id})
               ? &stretch->threads.items[stretch->threads.count - 1]
               : NULL;
}

static jf_gpu_queue *same_queue(jf_gpu_trace *trace, const jf_gpu_queue *queue) {
    for (size_t i = 0; i < trace->queues.count; i++) {
        jf_gpu_queue *known = &trace->queues.items[i];
        if (known->process_id == queue->process_id && known->thread_id == queue->thread_id &&
            strcmp(known->device, queue->device) == 0)
            return known;
    }
    return jf_array_push(&trace->queues, (jf_gpu_queue){queue->device, queue->process_id,
                                                        .thread_id = queue->thread_id})
               ? &trace->queues.items[trace->queues.count - 1]
               : NULL;
}

/* What is still open comes again in each part, so it is taken from the last alone. */
static bool add_spans(jf_recording *stretch, const jf_recorded_thread *from, bool is_last) {
    jf_recorded_thread *to = same_thread(stretch, from);
    for (size_t i = 0; to && i < from->spans.count; i++) {
        const jf_recorded_span span = from->spans.items[i];
        if ((is_last || span.end_ns != JF_STILL_OPEN) &&
            overlaps(&stretch->run, span.start_ns, span.end_ns) && !jf_array_push(&to->spans, span))
            return false;
    }
    return to;
}

static bool add_trace(jf_recording *stretch, const jf_gpu_trace *from, bool is_last) {
    for (size_t q = 0; q < from->queues.count; q++) {
        const jf_gpu_queue *queue = &from->queues.items[q];
        jf_gpu_queue *to = same_queue(&stretch->gpu, queue);
        if (!to)
            return false;
        for (size_t i = 0; i < queue->work.count; i++) {
            const jf_gpu_work work = queue->work.items[i];
            if (overlaps(&stretch->run, JF_MIN(work.launch_ns, work.start_ns), work.end_ns) &&
                !jf_array_push(&to->work, work))
                return false;
        }
    }
    for (size_t i = 0; i < from->gaps.count; i++) {
        const jf_gpu_gap gap = from->gaps.items[i];
        if ((is_last || gap.end_ns != JF_STILL_OPEN) &&
            overlaps(&stretch->run, gap.start_ns, gap.end_ns) &&
            !jf_array_push(&stretch->gpu.gaps, gap))
            return false;
    }
    return true;
}

bool jf_latest_stretch(const jf_latest *latest, int64_t until_ns, size_t most_items,
                       jf_recording *stretch) {
    *stretch = (jf_recording){.run = latest->job.run};
    jf_run_info *run = &stretch->run;
    run->end_ns = until_ns;
    run->start_ns =
        JF_MAX(JF_MAX(run->start_ns, latest->complete_ns), until_ns - latest->longest_ns);
    if (run->start_ns >= run->end_ns)
        return true;
    shorten(latest, most_items, run);
    bool ok = add_series(stretch, &latest->job, run->start_ns);
    for (size_t p = 0; ok && p < latest->parts.count; p++) {
        const jf_recording *part = &latest->parts.items[p];
        const bool is_last = p + 1 == latest->parts.count;
        for (size_t t = 0; ok && t < part->threads.count; t++)
            ok = add_spans(stretch, &part->threads.items[t], is_last);
        ok = ok && add_trace(stretch, &part->gpu, is_last);
    }
    for (size_t t = 0; ok && t < stretch->threads.count; t++)
        ok = jf_thread_sort_spans(&stretch->threads.items[t]);
    return ok;
}

void jf_latest_free(jf_latest *latest) {
    for (size_t i = 0; i < latest->parts.count; i++)
        jf_recording_free(&latest->parts.items[i]);
    free(latest->parts.items);
    jf_recording_free(&latest->job);
    *latest = (jf_latest){0};
}
