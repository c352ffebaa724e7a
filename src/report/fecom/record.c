/* FECoM sums whole rows, so each record has rows of a length that divides its call. Row 0 is the
 * baseline and ends at the call's start. Then come the call, its tail, and a row that ends FECoM's
 * window. */
#include "report/fecom/record.h"

#include <math.h>
#include <stdlib.h>

#include "base/size.h"
#include "record/fecom/layout.h"
#include "report/json_values.h"

static const int64_t LONGEST_TAIL_NS = 30 * JF_NS_PER_S;

/* FECoM finds the row that is nearest to a marker, which needs rows of some length. */
static const int64_t SHORTEST_CALL_NS = 10;

enum { MOST_TEMPERATURES = 20 };

typedef struct {
    const jf_fecom_run *run;
    int64_t start_ns, length_ns, call_rows, rows;
    double row_s;
} grid;

static int64_t row_end_ns(const grid *g, int64_t row) {
    return g->start_ns + llround((double)g->length_ns * ((double)row / (double)g->call_rows));
}

static int64_t zero_ns(const grid *g) {
    return row_end_ns(g, -1);
}

static double elapsed_s(const grid *g, int64_t row) {
    return (double)(row_end_ns(g, row) - zero_ns(g)) / 1e9;
}

/* An import may hold the records of several machines, each with sensors of its own. */
static bool takes_part(const grid *g, const jf_fecom_sensor *sensor, jf_sensor_kind kind) {
    return sensor->info.kind == kind &&
           (!g->run->recording->run.direct ||
            jf_curve_between(&sensor->curve, g->start_ns, g->start_ns + g->length_ns).covered_ns);
}

/* NaN unless the kind has sensors, and all of them cover the time. */
static double joules_between(const grid *g, jf_sensor_kind kind, int64_t start_ns, int64_t end_ns) {
    double joules = NAN;
    for (size_t i = 0; i < g->run->sensors.count; i++) {
        const jf_fecom_sensor *sensor = &g->run->sensors.items[i];
        if (!takes_part(g, sensor, kind))
            continue;
        const jf_integral part = jf_curve_between(&sensor->curve, start_ns, end_ns);
        if (part.covered_ns < end_ns - start_ns)
            return NAN;
        joules = fmax(joules, 0) + fmax(part.joules, 0);
    }
    return joules;
}

static bool covers(const grid *g, jf_sensor_kind kind, int64_t last_row) {
    return !isnan(joules_between(g, kind, g->start_ns, row_end_ns(g, last_row)));
}

static grid make_grid(const jf_fecom_run *run, const jf_fecom_call *call, int64_t quiet_until_ns) {
    grid g = {run, call->start_ns, JF_MAX(call->end_ns - call->start_ns, SHORTEST_CALL_NS), 0, 0,
              0};
    g.call_rows = JF_MAX(llround((double)g.length_ns / (double)run->step_ns), 1);
    g.row_s = jf_seconds(g.length_ns) / (double)g.call_rows;
    const int64_t until_ns = JF_MIN(quiet_until_ns, call->end_ns + LONGEST_TAIL_NS);
    int64_t last = g.call_rows;
    for (bool fits = true; fits && last < g.call_rows + run->most_rows_after; last += fits) {
        fits = row_end_ns(&g, last + 1) <= until_ns;
        for (int kind = 0; fits && kind < JF_FECOM_COMPONENTS; kind++)
            fits = covers(&g, kind, last + 1) == covers(&g, kind, g.call_rows);
    }
    g.rows = last + 2;
    return g;
}

static json_t *size_json(int64_t bytes) {
    return bytes < 0 ? json_null() : json_integer(bytes);
}

/* Takes the columns and the rows. A frame is a string, as pandas writes it with orient="split". */
static json_t *frame_json(json_t *columns, json_t *rows, bool ok) {
    json_t *index = json_array();
    for (size_t i = 0; i < json_array_size(rows); i++)
        ok = ok && json_array_append_new(index, json_integer((json_int_t)i)) == 0;
    json_t *table = json_pack("{so so so}", "columns", columns, "index", index, "data", rows);
    char *text = ok && table ? json_dumps(table, JSON_COMPACT | JSON_REAL_PRECISION(15)) : NULL;
    json_t *frame = text ? json_string(text) : NULL;
    free(text);
    json_decref(table);
    return frame;
}

/* What the sensors of one kind add up to. */
typedef struct {
    bool is_known, estimated;
    double idle_watts, idle_error_watts, resolution_s;
    double counter_joules;
    uint64_t counter_id;
    const jf_recorded_series *temperature;
} component;

static component describe(const grid *g, jf_sensor_kind kind) {
    component sum = {.is_known = covers(g, kind, g->call_rows)};
    for (size_t i = 0; sum.is_known && i < g->run->sensors.count; i++) {
        const jf_fecom_sensor *sensor = &g->run->sensors.items[i];
        if (!takes_part(g, sensor, kind))
            continue;
        const jf_integral before = jf_curve_until(&sensor->curve, g->start_ns);
        sum.estimated |= sensor->info.estimated;
        sum.idle_watts += sensor->idle_watts;
        sum.idle_error_watts = hypot(sum.idle_error_watts, sensor->idle_error_watts);
        sum.resolution_s = fmax(sum.resolution_s, sensor->curve.resolution_s);
        sum.counter_joules += before.joules;
        /* The time that is not covered is the same until the next hole. */
        sum.counter_id = jf_hash_mix(sum.counter_id + (uint64_t)(g->start_ns - before.covered_ns));
        sum.temperature = sum.temperature ? sum.temperature : sensor->temperature;
    }
    return sum;
}

static json_t *gpu_row(const grid *g, const component *gpu, int64_t row, double joules) {
    const int64_t middle_ns = row_end_ns(g, row - 1) + llround(g->row_s / 2 * 1e9);
    const double celsius = gpu->temperature ? jf_series_value_at(gpu->temperature, middle_ns) : NAN;
    return json_pack("[f o f o]", jf_seconds(middle_ns + g->run->unix_offset_ns),
                     jf_json_figure(joules / g->row_s), elapsed_s(g, row),
                     jf_json_figure(round(celsius)));
}

static json_t *energy_frame(const grid *g, jf_sensor_kind kind, const component *sum) {
    json_t *rows = json_array();
    bool ok = true;
    double joules = sum->is_known ? sum->idle_watts * g->row_s : NAN;
    for (int64_t row = 0; ok && row < g->rows; row++) {
        const double read =
            row > 0 && sum->is_known
                ? joules_between(g, kind, row_end_ns(g, row - 1), row_end_ns(g, row))
                : NAN;
        /* The last row may lie past the readings, and is in no figure. */
        joules = isnan(read) ? joules : read;
        ok = json_array_append_new(
                 rows, kind == JF_KIND_GPU
                           ? gpu_row(g, sum, row, joules)
                           : json_pack("[f o]", elapsed_s(g, row), jf_json_figure(joules))) == 0;
    }
    return frame_json(kind == JF_KIND_GPU ? json_pack("[ssss]", JF_FECOM_TIMESTAMP, JF_FECOM_WATTS,
                                                      JF_FECOM_ELAPSED, JF_FECOM_CELSIUS)
                                          : json_pack("[ss]", JF_FECOM_ELAPSED, JF_FECOM_JOULES),
                      rows, ok);
}

/* As in FECoM's own records, these are the last readings before the call. */
static json_t *temperature_frame(const grid *g, const jf_recorded_series *series) {
    size_t end = 0;
    for (size_t after = series ? series->samples.count : 0; end < after;) {
        const size_t middle = end + (after - end) / 2;
        if (series->samples.items[middle].time_ns <= g->start_ns)
            end = middle + 1;
        else
            after = middle;
    }
    const size_t first = end - JF_MIN(end, (size_t)JF_MIN(g->rows, MOST_TEMPERATURES));
    json_t *rows = json_array();
    bool ok = true;
    for (size_t i = first; ok && i < end; i++) {
        const jf_sample *samples = series->samples.items;
        ok = json_array_append_new(
                 rows, json_pack("[f f f]", jf_seconds(samples[i].time_ns - samples[first].time_ns),
                                 (double)samples[i].raw * series->series.unit,
                                 (double)(samples[i].time_ns + g->run->unix_offset_ns))) == 0;
    }
    return frame_json(json_pack("[sss]", JF_FECOM_ELAPSED, JF_FECOM_CELSIUS, JF_FECOM_TIMESTAMP),
                      rows, ok);
}

/* FECoM's window is from the row at the start marker to the one before the end marker. A marker is
 * a nanosecond early, so that no rounding puts it after its row. With equal markers, FECoM takes
 * the call as unmeasured. */
static json_t *times_json(const grid *g, const jf_fecom_call *call, bool is_measured) {
    const double start_s = elapsed_s(g, 1) - 1e-9;
    const double end_s = is_measured ? elapsed_s(g, g->call_rows + 1) - 1e-9 : start_s;
    const json_int_t offset_ns = g->run->unix_offset_ns, start_ns = call->start_ns + offset_ns;
    return json_pack("{sI sI sf sf sI sf sf sI sI sI}", "start_time_execution", start_ns,
                     "end_time_execution", call->end_ns + offset_ns, "start_time_perf", start_s,
                     "end_time_perf", end_s, "sys_start_time_perf", zero_ns(g) + offset_ns,
                     "start_time_nvidia", start_s, "end_time_nvidia", end_s,
                     "sys_start_time_nvidia", zero_ns(g) + offset_ns, "begin_stable_check_time",
                     start_ns, "begin_temperature_check_time", start_ns);
}

/* The limits of FECoM's checks are null, since none was made. */
static json_t *settings_json(const grid *g, bool estimated, json_t *notes) {
    return json_pack(
        "{si sf sf sn sf sn sn sn sn sn sn sn sb so}", "max_wait_s", 0, "wait_after_run_s",
        (double)(g->rows - g->call_rows - 2) * g->row_s, "wait_per_stable_check_loop_s", g->row_s,
        "tolerance", "measurement_interval_s", g->row_s, "cpu_std_to_mean", "ram_std_to_mean",
        "gpu_std_to_mean", "check_last_n_points", "cpu_max_temp", "gpu_max_temp",
        "cpu_temperature_interval_s", "estimated", estimated, JF_FECOM_EXTENSION, notes);
}

static json_t *component_json(const grid *g, const component *sum) {
    if (!sum->is_known)
        return json_null();
    return json_pack(
        "{sb sf sf so sf}", "estimated", sum->estimated, "resolution_s", sum->resolution_s,
        "idle_error_watts", sum->idle_error_watts, "counter",
        json_sprintf("%s-%08x", g->run->recording->run.job_id, (unsigned)sum->counter_id),
        "counter_j", sum->counter_joules);
}

static const jf_recorded_series *find_cpu_temperature(const jf_recording *recording) {
    for (size_t i = 0; i < recording->series.count; i++) {
        const jf_series *series = &recording->series.items[i].series;
        if (series->quantity == JF_TEMPERATURE && series->sensor.kind == JF_KIND_CPU)
            return &recording->series.items[i];
    }
    return NULL;
}

json_t *jf_fecom_record(const jf_fecom_run *run, const jf_fecom_call *call, int64_t quiet_until_ns,
                        json_t *notes) {
    const grid g = make_grid(run, call, quiet_until_ns);
    json_t *frames = json_object();
    bool ok = json_object_set_new(notes, "thread", json_integer(call->thread_id)) == 0;
    bool is_measured = false, estimated = false;
    for (int kind = 0; ok && kind < JF_FECOM_COMPONENTS; kind++) {
        const component sum = describe(&g, kind);
        const char *name = jf_sensor_kind_name(kind);
        is_measured |= sum.is_known;
        estimated |= sum.estimated;
        ok = json_object_set_new(frames, name, energy_frame(&g, kind, &sum)) == 0 &&
             json_object_set_new(notes, name, component_json(&g, &sum)) == 0;
    }
    json_t *record =
        json_pack("{s{so so so so s{so so so}}}", call->name, "energy_data", frames, "times",
                  times_json(&g, call, is_measured), "cpu_temperatures",
                  temperature_frame(&g, find_cpu_temperature(run->recording)), "settings",
                  settings_json(&g, estimated, notes), "input_sizes", "args_size",
                  size_json(call->args_bytes), "kwargs_size", size_json(call->kwargs_bytes),
                  "object_size", size_json(call->object_bytes));
    if (ok)
        return record;
    json_decref(record);
    return NULL;
}
