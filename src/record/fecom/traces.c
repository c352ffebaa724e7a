#include "record/fecom/traces.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/size.h"
#include "record/imported.h"

/* Fine enough for a call of a microsecond. */
static const double UNIT = 1e-9, CELSIUS_UNIT = 1e-3;

/* nvidia-smi's power changes about once a second, however often it is read. */
static const double GPU_UPDATE_S = 1;

static const int64_t ZONE_STEP_NS = 900 * JF_NS_PER_S, WIDEST_ZONE_NS = 26 * 3600 * JF_NS_PER_S;
static const int64_t ZONE_SLACK_NS = 60 * JF_NS_PER_S;

jf_status jf_fecom_begin_trace(jf_fecom_stream *stream, const char *counter_id, jf_error *err) {
    return jf_array_push(&stream->traces, (jf_fecom_trace){.counter_id = counter_id})
               ? JF_OK
               : jf_fail_memory(err);
}

static const jf_fecom_point *latest_point(const jf_fecom_stream *stream) {
    if (stream->traces.count == 0)
        return NULL;
    const jf_fecom_trace *trace = &stream->traces.items[stream->traces.count - 1];
    return trace->points.count ? &trace->points.items[trace->points.count - 1] : NULL;
}

jf_status jf_fecom_add_point(jf_fecom_stream *stream, int64_t time_ns, double value,
                             jf_error *err) {
    if (stream->traces.count == 0)
        JF_TRY(jf_fecom_begin_trace(stream, NULL, err));
    jf_fecom_trace *trace = &stream->traces.items[stream->traces.count - 1];
    if (time_ns < 0 || time_ns > JF_TIME_LIMIT_NS)
        return jf_fail(err, JF_BAD_FILE, "its time is before 1970 or after 2042");
    if (trace->points.count > 0 && time_ns < trace->points.items[trace->points.count - 1].time_ns)
        return jf_fail(err, JF_BAD_FILE, "its time is earlier than that of the row before");
    if (!(fabs(value) <= JF_FECOM_LARGEST_READING))
        return jf_fail(err, JF_BAD_FILE, "%g is more than a sensor can read", value);
    return jf_array_push(&trace->points, (jf_fecom_point){time_ns, value}) ? JF_OK
                                                                           : jf_fail_memory(err);
}

static jf_status add_hole(jf_fecom_stream *stream, jf_error *err) {
    return latest_point(stream) ? jf_fecom_begin_trace(stream, NULL, err) : JF_OK;
}

jf_status jf_fecom_add_joules(jf_fecom_stream *stream, int64_t start_ns, int64_t end_ns,
                              double joules, jf_error *err) {
    if (isnan(joules))
        return add_hole(stream, err);
    if (joules < 0)
        return jf_fail(err, JF_BAD_FILE, "its energy is negative, %g J", joules);
    const jf_fecom_point *latest = latest_point(stream);
    const double earlier_joules = latest ? latest->value : 0;
    if (!latest)
        JF_TRY(jf_fecom_add_point(stream, start_ns, 0, err));
    return jf_fecom_add_point(stream, end_ns, earlier_joules + joules, err);
}

int64_t jf_fecom_zone_offset_ns(int64_t difference_ns) {
    if (llabs(difference_ns) > WIDEST_ZONE_NS)
        return 0;
    const int64_t offset_ns = llround((double)difference_ns / (double)ZONE_STEP_NS) * ZONE_STEP_NS;
    return llabs(difference_ns - offset_ns) <= ZONE_SLACK_NS ? offset_ns : 0;
}

jf_status jf_fecom_add_gpu_row(jf_fecom_stream *streams, jf_fecom_gpu_clock *clock,
                               int64_t local_ns, double watts, double celsius, jf_error *err) {
    clock->offset_ns += jf_fecom_zone_offset_ns(local_ns - clock->offset_ns - clock->expected_ns);
    const int64_t time_ns = clock->expected_ns = local_ns - clock->offset_ns;
    if (watts < 0)
        return jf_fail(err, JF_BAD_FILE, "its power is negative, %g W", watts);
    if (!isnan(celsius))
        JF_TRY(jf_fecom_add_point(&streams[JF_FECOM_GPU_HEAT], time_ns, celsius, err));
    return isnan(watts) ? add_hole(&streams[JF_FECOM_GPU], err)
                        : jf_fecom_add_point(&streams[JF_FECOM_GPU], time_ns, watts, err);
}

static jf_series describe(size_t id, const jf_fecom_stream *stream) {
    static const jf_sensor_info sensors[] = {
        {"cpu0", "perf", "package, from FECoM", JF_KIND_CPU, false, true},
        {"ram0", "perf", "memory, from FECoM", JF_KIND_RAM, false, true},
        {"gpu0", "nvidia-smi", "board, from FECoM", JF_KIND_GPU, false, true},
        {"cpu", "jouleflow", "all CPU sensors", JF_KIND_CPU, false, true},
        {"ram", "jouleflow", "all memory sensors", JF_KIND_RAM, false, true},
        {"gpu", "jouleflow", "all GPU sensors", JF_KIND_GPU, false, true},
        {"cpu-estimate", "jouleflow", "estimated", JF_KIND_CPU, true, true},
        {"ram-estimate", "jouleflow", "estimated", JF_KIND_RAM, true, true},
        {"gpu-estimate", "jouleflow", "estimated", JF_KIND_GPU, true, true},
    };
    if (id >= JF_FECOM_CPU_HEAT)
        return (jf_series){.sensor = sensors[id == JF_FECOM_CPU_HEAT ? JF_FECOM_CPU : JF_FECOM_GPU],
                           .quantity = JF_TEMPERATURE,
                           .unit = CELSIUS_UNIT};
    jf_series series = {.sensor = sensors[id],
                        .quantity = id == JF_FECOM_GPU ? JF_POWER : JF_ENERGY,
                        .unit = UNIT,
                        .update_s = id == JF_FECOM_GPU ? GPU_UPDATE_S : stream->update_s};
    if (stream->idle_count > 0) {
        const double watts = stream->idle_watts_sum / stream->idle_count;
        const double spread2 =
            fmax(stream->idle_squares_sum / stream->idle_count - watts * watts, 0);
        series.idle = (jf_calibrated_idle){
            watts, fmax(hypot(stream->idle_error_watts, sqrt(spread2)), UNIT), 0};
    }
    return series;
}

static int compare_points(const void *left, const void *right) {
    const int64_t a = ((const jf_fecom_point *)left)->time_ns;
    const int64_t b = ((const jf_fecom_point *)right)->time_ns;
    return (a > b) - (a < b);
}

static int compare_counter_ids(const void *left, const void *right) {
    const char *a = ((const jf_fecom_trace *)left)->counter_id;
    const char *b = ((const jf_fecom_trace *)right)->counter_id;
    return a && b ? strcmp(a, b) : !a - !b;
}

/* Empty traces come last. */
static int compare_starts(const void *left, const void *right) {
    const jf_fecom_trace *a = left, *b = right;
    return a->points.count && b->points.count ? compare_points(a->points.items, b->points.items)
                                              : !a->points.count - !b->points.count;
}

/* Moves the points of each counter into the first of its traces, and orders the traces by time. */
static bool gather_counters(jf_fecom_stream *stream) {
    jf_fecom_trace *traces = stream->traces.items;
    qsort(traces, stream->traces.count, sizeof *traces, compare_counter_ids);
    for (size_t first = 0, next; first < stream->traces.count; first = next) {
        jf_fecom_trace *whole = &traces[first];
        for (next = first + 1; next < stream->traces.count && whole->counter_id &&
                               compare_counter_ids(whole, &traces[next]) == 0;
             traces[next++].points.count = 0)
            for (size_t i = 0; i < traces[next].points.count; i++)
                if (!jf_array_push(&whole->points, traces[next].points.items[i]))
                    return false;
        if (next > first + 1 && whole->points.count > 0)
            qsort(whole->points.items, whole->points.count, sizeof(jf_fecom_point), compare_points);
    }
    qsort(traces, stream->traces.count, sizeof *traces, compare_starts);
    return true;
}

static double value_at(const jf_fecom_point *before, const jf_fecom_point *after, int64_t time_ns) {
    return before->value + (after->value - before->value) * (double)(time_ns - before->time_ns) /
                               (double)(after->time_ns - before->time_ns);
}

/* Where traces overlap, the earlier one counts. */
static jf_status append_trace(const jf_fecom_trace *trace, jf_recorded_series *to, jf_error *err) {
    const jf_fecom_point *points = trace->points.items;
    const jf_sample last =
        to->samples.count ? to->samples.items[to->samples.count - 1] : (jf_sample){INT64_MIN, 0};
    size_t first = 0;
    while (first < trace->points.count && points[first].time_ns <= last.time_ns)
        first++;
    if (first == trace->points.count)
        return JF_OK;
    const bool is_counter = to->series.quantity == JF_ENERGY;
    double zero = 0;
    if (is_counter)
        zero = first == 0 ? points[0].value
                          : value_at(&points[first - 1], &points[first], last.time_ns) -
                                (double)last.raw * to->series.unit;
    if (to->series.quantity == JF_POWER && first == 0 && to->samples.count > 0 &&
        !jf_array_push(&to->samples, (jf_sample){last.time_ns, -1}))
        return jf_fail_memory(err);
    int64_t least_raw = first > 0 ? last.raw : 0;
    for (size_t i = first; i < trace->points.count; i++) {
        const double raw = (points[i].value - zero) / to->series.unit;
        if (fabs(raw) > 0x1p62)
            return jf_fail(err, JF_BAD_FILE, "its readings add up to more than a sensor can read");
        jf_sample sample = {points[i].time_ns, llround(raw)};
        /* Rounding must not make a counter fall, which would be a hole. */
        if (is_counter)
            least_raw = sample.raw = JF_MAX(sample.raw, least_raw);
        if (!jf_array_push(&to->samples, sample))
            return jf_fail_memory(err);
    }
    return JF_OK;
}

jf_status jf_fecom_join_streams(jf_fecom_stream *streams, jf_recording *recording, jf_error *err) {
    for (size_t id = 0; id < JF_FECOM_STREAM_COUNT; id++) {
        jf_fecom_stream *stream = &streams[id];
        if (stream->traces.count == 0)
            continue;
        if (!gather_counters(stream) ||
            !jf_array_push(&recording->series,
                           (jf_recorded_series){.series = describe(id, stream)}))
            return jf_fail_memory(err);
        jf_recorded_series *series = &recording->series.items[recording->series.count - 1];
        for (size_t i = 0; i < stream->traces.count; i++)
            JF_TRY(append_trace(&stream->traces.items[i], series, err));
        if (series->samples.count > 0)
            continue;
        recording->series.count--;
        if (id < JF_FECOM_COMPONENTS)
            JF_TRY(jf_import_warn(recording, err,
                                  "There is no reading of the %s, so it is not in the total.",
                                  jf_sensor_kind_name((jf_sensor_kind)id)));
    }
    return JF_OK;
}

void jf_fecom_free_streams(jf_fecom_stream *streams) {
    for (size_t id = 0; id < JF_FECOM_STREAM_COUNT; id++) {
        for (size_t i = 0; i < streams[id].traces.count; i++)
            free(streams[id].traces.items[i].points.items);
        free(streams[id].traces.items);
        streams[id] = (jf_fecom_stream){0};
    }
}
