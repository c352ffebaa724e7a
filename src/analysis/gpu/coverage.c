#include "analysis/gpu/coverage.h"

#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/size.h"

/* NVML's figure for use covers up to a second, and is up to an update old. */
static const int64_t BUSY_REACH_NS = 1500 * JF_NS_PER_MS, BUSY_SLACK_NS = 200 * JF_NS_PER_MS;

/* A desktop keeps a GPU less busy than this. */
static const double LEAST_BUSY_SHARE = 0.1;

bool jf_queue_is_on(const jf_gpu_queue *queue, const jf_sensor_info *sensor) {
    return sensor->kind == JF_KIND_GPU &&
           (strcmp(queue->device, sensor->name) == 0 ||
            (strncmp(queue->device, "GPU-", 4) == 0 && strstr(sensor->detail, queue->device)));
}

bool jf_summed_work_is_on(const jf_summed_work *work, const jf_sensor_info *sensor) {
    return work->gpu && sensor->kind == JF_KIND_GPU && strcmp(work->gpu, sensor->name) == 0;
}

bool jf_stretch_is_traced(const jf_summed_stretch *stretch, const jf_sensor_info *sensor) {
    for (size_t i = 0; sensor->kind == JF_KIND_GPU && i < stretch->intervals.count; i++)
        for (size_t w = 0; w < stretch->intervals.items[i].work_count; w++)
            if (jf_summed_work_is_on(&stretch->intervals.items[i].work[w], sensor))
                return true;
    return false;
}

double jf_summed_gpu_seconds(const jf_recording *recording, const jf_sensor_info *sensor) {
    double seconds = 0;
    for (size_t s = 0; s < recording->summed.count; s++) {
        for (size_t i = 0; i < recording->summed.items[s].intervals.count; i++) {
            const jf_span_sums *sums = &recording->summed.items[s].intervals.items[i];
            const double share =
                jf_share_within(sums, recording->run.start_ns, recording->run.end_ns);
            for (const jf_summed_work *work = sums->work; work < sums->work + sums->work_count;
                 work++)
                if (jf_summed_work_is_on(work, sensor) &&
                    sums->nodes[work->node].kind != JF_SUMMED_GPU_PAUSE)
                    seconds += share * jf_seconds(work->busy_ns);
        }
    }
    return seconds;
}

bool jf_gpu_is_traced(const jf_recording *recording, const jf_sensor_info *sensor) {
    for (size_t s = 0; s < recording->summed.count; s++)
        if (jf_stretch_is_traced(&recording->summed.items[s], sensor))
            return true;
    for (size_t q = 0; q < recording->gpu.queues.count; q++) {
        const jf_gpu_queue *queue = &recording->gpu.queues.items[q];
        const size_t count = jf_queue_is_on(queue, sensor) ? queue->work.count : 0;
        for (size_t i = 0; i < count; i++)
            if (queue->work.items[i].start_ns < recording->run.end_ns &&
                queue->work.items[i].end_ns > recording->run.start_ns)
                return true;
    }
    return false;
}

bool jf_find_unused_time(const jf_recorded_series *busy, jf_stretches *unused) {
    const jf_sample *samples = busy->samples.items;
    const int64_t window_ns = (int64_t)(busy->series.averaging_s * 1e9);
    for (size_t i = 0; i < busy->samples.count; i++) {
        if (samples[i].raw != 0)
            continue;
        const int64_t start_ns = i == 0 ? -JF_TIME_LIMIT_NS : samples[i].time_ns - window_ns;
        while (i + 1 < busy->samples.count && samples[i + 1].raw == 0)
            i++;
        /* Work may have begun within the last update. */
        const int64_t end_ns = i + 1 == busy->samples.count
                                   ? samples[i].time_ns
                                   : samples[i].time_ns - (int64_t)(busy->series.update_s * 1e9);
        const int64_t earliest_ns =
            unused->count ? unused->items[unused->count - 1].end_ns : start_ns;
        const jf_segment pause = {JF_MAX(start_ns, earliest_ns), end_ns, 0};
        if (pause.start_ns < pause.end_ns && !jf_array_push(unused, pause))
            return false;
    }
    return true;
}

static bool add_gaps(const jf_recording *recording, const jf_sensor_info *sensor,
                     jf_stretches *doubtful) {
    const jf_gpu_trace *trace = &recording->gpu;
    for (size_t i = 0; i < trace->gaps.count; i++) {
        const jf_gpu_gap *gap = &trace->gaps.items[i];
        bool uses_it = false;
        for (size_t q = 0; !uses_it && q < trace->queues.count; q++)
            uses_it = trace->queues.items[q].process_id == gap->process_id &&
                      jf_queue_is_on(&trace->queues.items[q], sensor);
        if (uses_it && !jf_array_push(doubtful, (jf_segment){gap->start_ns, gap->end_ns, 0}))
            return false;
    }
    return true;
}

/* Moves from any index to that of the first sample at or after the time. Work comes nearly in
 * order, so that is mostly where it was. */
static size_t seek(const jf_recorded_series *series, size_t index, int64_t time_ns) {
    const jf_sample *samples = series->samples.items;
    size_t end = series->samples.count;
    if (index > 0 && samples[index - 1].time_ns >= time_ns)
        index = 0;
    while (index < end && samples[index].time_ns < time_ns) {
        const size_t middle = index + (end - index) / 2;
        if (samples[middle].time_ns < time_ns)
            index = middle + 1;
        else
            end = middle;
    }
    return index;
}

static bool is_near_sums(const jf_recording *recording, int64_t time_ns) {
    for (size_t i = 0; i < recording->summed.count; i++)
        if (recording->summed.items[i].start_ns < time_ns &&
            time_ns <= recording->summed.items[i].end_ns + BUSY_REACH_NS)
            return true;
    return false;
}

static bool add_unexplained_use(const jf_recording *recording, const jf_recorded_series *busy,
                                jf_stretches *doubtful) {
    /* At each sample, the change in the number of pieces that can explain it. */
    int64_t *changes = calloc(busy->samples.count + 1, sizeof *changes);
    size_t first = 0, end = 0;
    for (size_t q = 0; changes && q < recording->gpu.queues.count; q++) {
        const jf_gpu_queue *queue = &recording->gpu.queues.items[q];
        const size_t count = jf_queue_is_on(queue, &busy->series.sensor) ? queue->work.count : 0;
        for (size_t i = 0; i < count; i++) {
            first = seek(busy, first, queue->work.items[i].start_ns - BUSY_SLACK_NS);
            end = seek(busy, end, queue->work.items[i].end_ns + BUSY_REACH_NS);
            changes[first]++;
            changes[end]--;
        }
    }
    bool ok = changes;
    int64_t near_count = 0;
    for (size_t i = 0; ok && i < busy->samples.count; i++) {
        const jf_sample sample = busy->samples.items[i];
        near_count += changes[i];
        if (near_count == 0 && (double)sample.raw * busy->series.unit >= LEAST_BUSY_SHARE &&
            !is_near_sums(recording, sample.time_ns))
            ok = jf_array_push(doubtful, (jf_segment){sample.time_ns - BUSY_REACH_NS,
                                                      sample.time_ns + BUSY_SLACK_NS, 0});
    }
    free(changes);
    return ok;
}

static bool append(jf_stretches *stretches, int64_t start_ns, int64_t end_ns) {
    if (start_ns >= end_ns)
        return true;
    if (stretches->count == 0 || stretches->items[stretches->count - 1].end_ns < start_ns)
        return jf_array_push(stretches, (jf_segment){start_ns, end_ns, 0});
    stretches->items[stretches->count - 1].end_ns = end_ns;
    return true;
}

/* The union of the doubtful stretches, within the job and less the unused ones. */
static bool subtract(jf_stretches doubtful, jf_stretches unused, const jf_run_info *run,
                     jf_stretches *result) {
    jf_segments_sort(doubtful.items, doubtful.count);
    int64_t now_ns = run->start_ns;
    for (size_t i = 0, u = 0; i < doubtful.count; i++) {
        const int64_t end_ns = JF_MIN(doubtful.items[i].end_ns, run->end_ns);
        now_ns = JF_MAX(now_ns, doubtful.items[i].start_ns);
        for (; u < unused.count && unused.items[u].start_ns < end_ns; u++) {
            if (!append(result, now_ns, unused.items[u].start_ns))
                return false;
            now_ns = JF_MAX(now_ns, unused.items[u].end_ns);
        }
        if (!append(result, now_ns, end_ns))
            return false;
        now_ns = JF_MAX(now_ns, end_ns);
    }
    return true;
}

bool jf_find_untraced_time(const jf_recording *recording, const jf_sensor_info *sensor,
                           jf_stretches *untraced) {
    const jf_recorded_series *busy = jf_recording_find(recording, sensor->name, JF_GPU_BUSY);
    jf_stretches doubtful = {0}, unused = {0};
    const bool ok = add_gaps(recording, sensor, &doubtful) &&
                    (!busy || (add_unexplained_use(recording, busy, &doubtful) &&
                               jf_find_unused_time(busy, &unused))) &&
                    subtract(doubtful, unused, &recording->run, untraced);
    free(doubtful.items);
    free(unused.items);
    return ok;
}
