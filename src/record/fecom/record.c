/* Reading one record of an experiment file: its times, and its frames. */
#include <math.h>
#include <string.h>

#include "base/size.h"
#include "record/fecom/import.h"

enum { MOST_COLUMNS = 3 };

typedef struct {
    jf_fecom_stream *streams;
    jf_fecom_stream *stream;
    int64_t zero_ns, previous_ns;
    jf_fecom_gpu_clock clock;
    /* Of Jouleflow's own records. */
    double interval_s, counter_joules;
    bool has_watts;
} frame_reader;

/* A null cell is NaN. */
typedef jf_status (*row_visitor)(frame_reader *reader, const double *cells, size_t row,
                                 size_t row_count, jf_error *err);

static bool is_number_in(const json_t *value, double low, double high) {
    return json_is_number(value) && low <= json_number_value(value) &&
           json_number_value(value) <= high;
}

static jf_status time_at(int64_t zero_ns, double seconds, int64_t *time_ns, jf_error *err) {
    if (!(fabs(seconds) <= (double)JF_TIME_LIMIT_NS / 1e9))
        return jf_fail(err, JF_BAD_FILE, "it has no usable time");
    /* Apart, since a Unix time in nanoseconds has more digits than a double. */
    const double whole_s = floor(seconds);
    *time_ns = zero_ns + (int64_t)whole_s * 1000000000 + llround((seconds - whole_s) * 1e9);
    return JF_OK;
}

static jf_status visit_perf(frame_reader *reader, const double *cells, size_t row, size_t row_count,
                            jf_error *err) {
    (void)row_count;
    const int64_t start_ns = row == 0 ? reader->zero_ns : reader->previous_ns;
    JF_TRY(time_at(reader->zero_ns, cells[0], &reader->previous_ns, err));
    return jf_fecom_add_joules(reader->stream, start_ns, reader->previous_ns, cells[1], err);
}

static jf_status visit_gpu(frame_reader *reader, const double *cells, size_t row, size_t row_count,
                           jf_error *err) {
    (void)row, (void)row_count;
    int64_t local_ns;
    JF_TRY(time_at(0, cells[0], &local_ns, err));
    return jf_fecom_add_gpu_row(reader->streams, &reader->clock, local_ns, cells[1], cells[2], err);
}

/* The stamps are rounded to a second, so only the first is used. */
static jf_status visit_heat(frame_reader *reader, const double *cells, size_t row, size_t row_count,
                            jf_error *err) {
    (void)row_count;
    if (row == 0)
        JF_TRY(time_at(0, cells[2] / 1e9 - cells[0], &reader->zero_ns, err));
    int64_t time_ns;
    JF_TRY(time_at(reader->zero_ns, cells[0], &time_ns, err));
    return isnan(cells[1]) ? JF_OK : jf_fecom_add_point(reader->stream, time_ns, cells[1], err);
}

/* The first row is the baseline and the last only ends FECoM's window, so neither is a reading. */
static jf_status visit_own(frame_reader *reader, const double *cells, size_t row, size_t row_count,
                           jf_error *err) {
    if (row + 1 == row_count)
        return JF_OK;
    if (!(cells[1] >= 0))
        return jf_fail(err, JF_BAD_FILE, "its reading is missing or negative");
    int64_t time_ns;
    JF_TRY(time_at(reader->zero_ns, cells[0], &time_ns, err));
    const double watts = reader->has_watts ? cells[1] : cells[1] / reader->interval_s;
    if (row > 0) {
        reader->counter_joules += watts * reader->interval_s;
    } else if (watts <= JF_FECOM_LARGEST_READING) {
        reader->stream->idle_count++;
        reader->stream->idle_watts_sum += watts;
        reader->stream->idle_squares_sum += watts * watts;
    }
    jf_fecom_stream *heat = &reader->streams[JF_FECOM_GPU_HEAT];
    if (!isnan(cells[2]))
        JF_TRY(jf_fecom_add_point(heat, time_ns, cells[2], err));
    return jf_fecom_add_point(reader->stream, time_ns, reader->counter_joules, err);
}

static size_t find_column(const json_t *columns, const char *name) {
    size_t column = 0;
    for (; column < json_array_size(columns); column++) {
        const char *found = json_string_value(json_array_get(columns, column));
        if (name && found && strcmp(found, name) == 0)
            break;
    }
    return column;
}

static jf_status visit_rows(const json_t *table, const char *const *names, frame_reader *reader,
                            row_visitor visit, jf_error *err) {
    const json_t *columns = json_object_get(table, "columns");
    const json_t *rows = json_object_get(table, "data");
    if (!json_is_array(columns) || !json_is_array(rows))
        return jf_fail(err, JF_BAD_FILE, "it is not a table with \"columns\" and \"data\"");
    size_t places[MOST_COLUMNS];
    for (size_t i = 0; i < MOST_COLUMNS; i++) {
        places[i] = find_column(columns, names[i]);
        /* The third is optional. */
        if (i < 2 && places[i] == json_array_size(columns))
            return jf_fail(err, JF_BAD_FILE, "it has no column \"%s\"", names[i]);
    }
    for (size_t row = 0; row < json_array_size(rows); row++) {
        double cells[MOST_COLUMNS];
        jf_status status = JF_OK;
        for (size_t i = 0; i < MOST_COLUMNS; i++) {
            const json_t *cell = json_array_get(json_array_get(rows, row), places[i]);
            cells[i] = json_is_number(cell) ? json_number_value(cell) : NAN;
            if (places[i] < json_array_size(columns) && isnan(cells[i]) && !json_is_null(cell))
                status = jf_fail(err, JF_BAD_FILE, "its \"%s\" is not a number", names[i]);
        }
        if (status == JF_OK)
            status = visit(reader, cells, row, json_array_size(rows), err);
        if (status != JF_OK) {
            jf_error_prefix(err, "row %zu", row + 1);
            return status;
        }
    }
    return JF_OK;
}

/* A frame is a string that holds JSON. One that has been unpacked will do too. */
static jf_status read_frame(const json_t *holder, const char *key, const char *const *names,
                            frame_reader *reader, row_visitor visit, jf_error *err) {
    const json_t *frame = json_object_get(holder, key);
    if (!frame || json_is_null(frame))
        return JF_OK;
    json_t *unpacked = NULL;
    jf_status status = json_is_string(frame)
                           ? jf_fecom_parse_json(json_string_value(frame), &unpacked, err)
                           : JF_OK;
    if (status == JF_OK)
        status = visit_rows(unpacked ? unpacked : frame, names, reader, visit, err);
    json_decref(unpacked);
    if (status != JF_OK)
        jf_error_prefix(err, "the frame \"%s\"", key);
    return status;
}

static jf_status read_time(const json_t *record, const char *key, const char *older_key,
                           int64_t *time_ns, jf_error *err) {
    const json_t *times = json_object_get(record, "times"), *value = json_object_get(times, key);
    if (!value && older_key)
        value = json_object_get(times, older_key);
    if (!is_number_in(value, 0, (double)JF_TIME_LIMIT_NS - 1024))
        return jf_fail(err, JF_BAD_FILE, "its \"times\" have no \"%s\" in nanoseconds", key);
    *time_ns = json_is_integer(value) ? json_integer_value(value) : llround(json_real_value(value));
    return JF_OK;
}

static const char *const PERF_COLUMNS[MOST_COLUMNS] = {JF_FECOM_ELAPSED, JF_FECOM_JOULES};

static jf_status read_own_frame(const json_t *record, jf_sensor_kind kind, frame_reader reader,
                                jf_error *err) {
    static const char *const GPU_COLUMNS[] = {JF_FECOM_ELAPSED, JF_FECOM_WATTS, JF_FECOM_CELSIUS};
    const char *name = jf_sensor_kind_name(kind), *counter_id;
    json_t *about = json_object_get(jf_fecom_extension(record), name);
    if (!json_is_object(about))
        return JF_OK;
    int estimated;
    double update_s, idle_error_watts;
    const json_t *interval =
        json_object_get(json_object_get(record, "settings"), "measurement_interval_s");
    if (json_unpack(about, "{sb ss sF sF sF}", "estimated", &estimated, "counter", &counter_id,
                    "counter_j", &reader.counter_joules, "resolution_s", &update_s,
                    "idle_error_watts", &idle_error_watts) != 0 ||
        update_s > 1e6 || idle_error_watts > JF_FECOM_LARGEST_READING ||
        !is_number_in(interval, 1e-12, 1e9))
        return jf_fail(err, JF_BAD_FILE, "its settings for \"%s\" are damaged", name);
    reader.interval_s = json_number_value(interval);
    reader.has_watts = kind == JF_KIND_GPU;
    reader.stream = &reader.streams[(estimated ? JF_FECOM_ESTIMATES : JF_FECOM_SUMS) + kind];
    reader.stream->update_s = fmax(reader.stream->update_s, update_s);
    reader.stream->idle_error_watts = fmax(reader.stream->idle_error_watts, idle_error_watts);
    JF_TRY(jf_fecom_begin_trace(reader.stream, counter_id, err));
    return read_frame(json_object_get(record, "energy_data"), name,
                      reader.has_watts ? GPU_COLUMNS : PERF_COLUMNS, &reader, visit_own, err);
}

static jf_status read_sampler_frame(const json_t *record, jf_sensor_kind kind, frame_reader reader,
                                    jf_error *err) {
    static const char *const GPU_COLUMNS[] = {JF_FECOM_TIMESTAMP, JF_FECOM_WATTS, JF_FECOM_CELSIUS};
    const bool is_gpu = kind == JF_KIND_GPU;
    reader.stream = &reader.streams[kind];
    /* It starts within milliseconds of perf. */
    reader.clock.expected_ns = reader.zero_ns;
    JF_TRY(jf_fecom_begin_trace(reader.stream, NULL, err));
    return read_frame(json_object_get(record, "energy_data"), jf_sensor_kind_name(kind),
                      is_gpu ? GPU_COLUMNS : PERF_COLUMNS, &reader, is_gpu ? visit_gpu : visit_perf,
                      err);
}

static jf_status read_frames(const json_t *record, jf_fecom_stream *streams, jf_error *err) {
    static const char *const HEAT_COLUMNS[] = {JF_FECOM_ELAPSED, JF_FECOM_CELSIUS,
                                               JF_FECOM_TIMESTAMP};
    if (!json_is_object(json_object_get(record, "energy_data")))
        return jf_fail(err, JF_BAD_FILE, "it has no \"energy_data\"");
    frame_reader reader = {.streams = streams};
    JF_TRY(read_time(record, "sys_start_time_perf", NULL, &reader.zero_ns, err));
    JF_TRY(jf_fecom_begin_trace(&streams[JF_FECOM_GPU_HEAT], NULL, err));
    for (int kind = 0; kind < JF_FECOM_COMPONENTS; kind++)
        JF_TRY((jf_fecom_extension(record) ? read_own_frame : read_sampler_frame)(
            record, (jf_sensor_kind)kind, reader, err));
    reader.stream = &streams[JF_FECOM_CPU_HEAT];
    JF_TRY(jf_fecom_begin_trace(reader.stream, NULL, err));
    return read_frame(record, "cpu_temperatures", HEAT_COLUMNS, &reader, visit_heat, err);
}

static double argument_bytes(const json_t *record) {
    static const char *const keys[] = {"args_size", "kwargs_size"};
    double bytes = NAN;
    for (size_t i = 0; i < JF_COUNT_OF(keys); i++) {
        const json_t *size = json_object_get(json_object_get(record, "input_sizes"), keys[i]);
        if (is_number_in(size, 0, 0x1p53))
            bytes = fmax(bytes, 0) + json_number_value(size);
    }
    return bytes;
}

jf_status jf_fecom_read_record(const json_t *record, jf_fecom_stream *streams,
                               jf_fecom_imported_call *call, jf_error *err) {
    JF_TRY(read_time(record, "start_time_execution", "start_time_server", &call->start_ns, err));
    JF_TRY(read_time(record, "end_time_execution", "end_time_server", &call->end_ns, err));
    if (call->end_ns < call->start_ns)
        return jf_fail(err, JF_BAD_FILE, "it ends before it starts");
    call->argument_bytes = argument_bytes(record);
    call->thread_id = json_integer_value(json_object_get(jf_fecom_extension(record), "thread"));
    return read_frames(record, streams, err);
}
