/* Power and temperature as the counters of a trace. */
#include <math.h>
#include <stdlib.h>

#include "base/size.h"
#include "report/trace/trace.h"

enum { COUNTER_DIGITS = 5 };

typedef struct {
    jf_trace *trace;
    json_int_t process;
    int64_t track_count;
} sensor_writer;

static bool write_value(const sensor_writer *w, const char *name, const char *unit, size_t step,
                        double value) {
    return jf_trace_write(
        w->trace, json_pack("{ss ss sI so s{so}}", "ph", "C", "name", name, "pid", w->process, "ts",
                            jf_trace_time(w->trace, jf_step_start_ns(&w->trace->tracks, step)),
                            "args", unit, jf_json_rounded(value, COUNTER_DIGITS)));
}

/* A counter cannot lack a value, so it keeps its last, and a track beside it marks each gap. */
static bool write_gaps(sensor_writer *w, const char *name, const double *values) {
    jf_trace *trace = w->trace;
    jf_trace_place place = {w->process, 0};
    for (size_t first = 0, end = 1; first < trace->tracks.step_count; first = end++) {
        if (!isnan(values[first]))
            continue;
        while (end < trace->tracks.step_count && isnan(values[end]))
            end++;
        if (!place.thread) {
            place.thread =
                jf_trace_id(&trace->ids, (jf_trace_actor){trace->run, .thread_id = ++w->track_count,
                                                          .purpose = -1});
            if (!jf_trace_name(trace, place, "thread_name",
                               jf_arena_printf(&trace->arena, "gaps in %s", name)))
                return false;
        }
        const int64_t start_ns = jf_step_start_ns(&trace->tracks, first);
        if (!jf_trace_write(
                trace,
                json_pack("{ss ss ss sI sI so so}", "ph", "X", "cat", "gap", "name", "no reading",
                          "pid", place.process, "tid", place.thread, "ts",
                          jf_trace_time(trace, start_ns), "dur",
                          jf_trace_length(jf_step_start_ns(&trace->tracks, end) - start_ns))))
            return false;
    }
    return true;
}

/* Takes the values, one for each step. */
static bool write_counter(sensor_writer *w, const char *name, const char *unit, double *values) {
    const size_t count = w->trace->tracks.step_count;
    bool ok = name && values && write_gaps(w, name, values);
    for (size_t step = 0; ok && step < count; step++)
        ok = isnan(values[step]) || (step > 0 && values[step] == values[step - 1]) ||
             write_value(w, name, unit, step, values[step]);
    ok = ok && (isnan(values[count - 1]) || write_value(w, name, unit, count, values[count - 1]));
    free(values);
    return ok;
}

static bool write_power(sensor_writer *w, const jf_power_track *track) {
    const jf_tracks *tracks = &w->trace->tracks;
    const jf_sensor_info *info = track->sensor->info;
    double *watts = calloc(tracks->step_count, sizeof *watts);
    for (size_t step = 0; watts && step < tracks->step_count; step++)
        watts[step] = jf_power_in_step(tracks, track, step).mean_watts;
    return write_counter(w,
                         jf_arena_printf(&w->trace->arena, "%s %spower%s", info->name,
                                         info->estimated ? "estimated " : "",
                                         info->in_total ? "" : " (not in the total)"),
                         "W", watts);
}

bool jf_trace_write_sensors(jf_trace *trace, size_t most_events) {
    jf_tracks *tracks = &trace->tracks;
    const size_t track_count = tracks->powers.count + tracks->temperatures.count;
    if (track_count == 0)
        return true;
    tracks->step_count = JF_MIN(tracks->step_count, most_events / track_count + 1);
    sensor_writer w = {
        trace, .process = jf_trace_id(&trace->ids, (jf_trace_actor){trace->run, .purpose = -1})};
    bool ok = jf_trace_name(trace, (jf_trace_place){w.process, w.process}, "process_name",
                            jf_arena_printf(&trace->arena, "%ssensors", trace->run_prefix));
    for (size_t i = 0; ok && i < tracks->powers.count; i++)
        ok = write_power(&w, &tracks->powers.items[i]);
    for (size_t i = 0; ok && i < tracks->temperatures.count; i++) {
        const jf_recorded_series *series = tracks->temperatures.items[i];
        ok = write_counter(
            &w, jf_arena_printf(&trace->arena, "%s temperature", series->series.sensor.name), "°C",
            jf_celsius_of_steps(tracks, series));
    }
    return ok;
}
