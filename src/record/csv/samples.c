/* The samples file: one series for each sensor and column that has readings. */
#include <math.h>

#include "base/size.h"
#include "record/csv/import.h"
#include "record/decimal.h"

enum {
    TIME,
    SENSOR,
    ENERGY,
    POWER,
    JOB_CPU,
    MACHINE_CPU,
    TEMPERATURE,
    THROTTLED,
    CONTEXTS,
    BUSY,
    COLUMN_COUNT
};
enum { BUSY_DECIMALS = 6, ALWAYS_BUSY = 1000000, FEWEST_TELLING_FALLS = 4 };

static const jf_csv_column columns[COLUMN_COUNT] = {
    [TIME] = {"time_s", .unit = "s", .is_required = true},
    [SENSOR] = {.name = "sensor"},
    [ENERGY] = {"energy_j", .unit = "J"},
    [POWER] = {"power_w", .unit = "W"},
    [JOB_CPU] = {"job_cpu_s", .unit = "s"},
    [MACHINE_CPU] = {"machine_cpu_s", .unit = "s"},
    [TEMPERATURE] = {"temperature_c", .unit = "\u00b0C"},
    [THROTTLED] = {.name = "throttled"},
    [CONTEXTS] = {"gpu_contexts", .unit = ""},
    [BUSY] = {"gpu_busy", .unit = ""},
};

static const struct {
    jf_quantity quantity;
    int decimals; /* A raw count is worth 10^-decimals of the column's unit. */
} readings[COLUMN_COUNT] = {
    [ENERGY] = {JF_ENERGY, JF_IMPORT_ENERGY_DECIMALS},
    [POWER] = {JF_POWER, 9},
    [JOB_CPU] = {JF_JOB_CPU, 6},
    [MACHINE_CPU] = {JF_MACHINE_CPU, 6},
    [TEMPERATURE] = {JF_TEMPERATURE, 3},
    [THROTTLED] = {JF_THROTTLED, 0},
    [CONTEXTS] = {JF_GPU_CONTEXTS, 0},
    [BUSY] = {JF_GPU_BUSY, BUSY_DECIMALS},
};

static jf_status visit_header(void *context, jf_csv_table *table, jf_error *err) {
    const jf_csv_import *import = context;
    if (!jf_csv_has(table, ENERGY) && !jf_csv_has(table, POWER))
        return jf_fail(err, JF_BAD_FILE,
                       "%s, line %zu: the header has neither energy_j (a counter, in joules) nor "
                       "power_w (in watts); add one of them",
                       table->lines.path, table->header_line);
    if (!jf_csv_has(table, SENSOR) && import->sensors.count > 1)
        return jf_fail(err, JF_BAD_FILE,
                       "%s, line %zu: the header lacks sensor, but %s lists %zu sensors; add that "
                       "column",
                       table->lines.path, table->header_line, import->options.sensors_path,
                       import->sensors.count);
    return JF_OK;
}

static jf_status read_raw(jf_csv_table *table, size_t column, const jf_series *description,
                          int64_t *raw, jf_error *err) {
    if (column == THROTTLED) {
        bool is_throttled = false;
        JF_TRY(jf_csv_flag(table, column, &is_throttled, err));
        *raw = is_throttled;
        return JF_OK;
    }
    JF_TRY(jf_csv_number(table, column, readings[column].decimals, raw, err));
    if (column == BUSY && (*raw < 0 || *raw > ALWAYS_BUSY))
        return jf_csv_fail(table, column, err, "is not a share from 0 to 1; write 0.5 or 50%%");
    if (column == ENERGY && description->range && *raw > description->range)
        return jf_csv_fail(table, column, err, "is above the range_j of %s; correct that range",
                           description->sensor.name);
    if (column != TEMPERATURE && column != POWER && *raw < 0)
        return jf_csv_fail(table, column, err, "is negative; leave a failed reading empty");
    return JF_OK;
}

static jf_status visit_row(void *context, jf_csv_table *table, jf_error *err) {
    jf_csv_import *import = context;
    jf_sample sample;
    JF_TRY(jf_csv_time(table, TIME, &sample.time_ns, err));
    const char *name = jf_csv_has(table, SENSOR) ? table->cells[SENSOR]
                       : import->sensors.count   ? import->sensors.items[0].description.sensor.name
                                                 : "meter";
    if (!*name)
        return jf_csv_fail(table, SENSOR, err, "names no sensor; fill it in on every row");
    jf_imported_sensor *sensor;
    JF_TRY(jf_import_sensor_named(import, table, name, &sensor, err));
    if (!sensor->sampled_line)
        sensor->sampled_line = table->line;
    for (size_t column = ENERGY; column < COLUMN_COUNT; column++) {
        if (jf_csv_is_missing(table, column))
            continue;
        JF_TRY(read_raw(table, column, &sensor->description, &sample.raw, err));
        if (!jf_array_push(&sensor->series[readings[column].quantity].samples, sample))
            return jf_fail_memory(err);
    }
    return JF_OK;
}

static int compare_samples(const void *left, const void *right) {
    const jf_sample *a = left, *b = right;
    if (a->time_ns != b->time_ns)
        return a->time_ns < b->time_ns ? -1 : 1;
    return (a->raw > b->raw) - (a->raw < b->raw);
}

/* Leaves one sample for each time: the median, so that the order of the rows does not matter. */
static jf_status merge_equal_times(jf_csv_import *import, jf_recorded_series *recorded,
                                   size_t column, jf_error *err) {
    jf_sample *samples = recorded->samples.items;
    const size_t count = recorded->samples.count;
    qsort(samples, count, sizeof *samples, compare_samples);
    size_t kept = 0, clash_count = 0;
    int64_t clash_ns = 0;
    for (size_t first = 0, end = 0; first < count; first = end) {
        while (end < count && samples[end].time_ns == samples[first].time_ns)
            end++;
        if (samples[first].raw != samples[end - 1].raw && clash_count++ == 0)
            clash_ns = samples[first].time_ns;
        samples[kept++] = samples[(first + end) / 2];
    }
    recorded->samples.count = kept;
    if (clash_count == 0)
        return JF_OK;
    const char *name = recorded->series.sensor.name;
    if (clash_count > kept / 10)
        return jf_fail(err, JF_BAD_FILE,
                       "%s, column time_s: %s has different %s at one time, for %zu of its %zu "
                       "times, first at %s; if the times were rounded, save them with all their "
                       "digits, and if these are several sensors, name each in the column sensor",
                       import->options.samples_path, name, columns[column].name, clash_count, kept,
                       jf_number_seconds(clash_ns).text);
    return jf_import_warn(import->recording, err,
                          "%s had different %s at one time, for %zu of its %zu times (first at %s "
                          "s). The middle value was kept.",
                          name, columns[column].name, clash_count, kept,
                          jf_number_seconds(clash_ns).text);
}

/* Joules per interval go down as often as up, and would pass for a counter with many resets. */
static jf_status check_cumulative(const jf_csv_import *import, const jf_recorded_series *counter,
                                  size_t column, jf_error *err) {
    const jf_sample *samples = counter->samples.items;
    size_t fall_count = 0, rise_count = 0;
    for (size_t i = 1; i < counter->samples.count; i++) {
        fall_count += samples[i].raw < samples[i - 1].raw;
        rise_count += samples[i].raw > samples[i - 1].raw;
    }
    if (counter->series.range || fall_count < FEWEST_TELLING_FALLS || fall_count < rise_count / 2)
        return JF_OK;
    return jf_fail(err, JF_BAD_FILE,
                   "%s, column %s: for %s it falls %zu times and rises %zu times; give the running "
                   "total, not the amount in each interval",
                   import->options.samples_path, columns[column].name, counter->series.sensor.name,
                   fall_count, rise_count);
}

static jf_series describe_series(const jf_imported_sensor *sensor, size_t column) {
    jf_series series = sensor->description;
    series.quantity = readings[column].quantity;
    series.unit = pow(10, -readings[column].decimals);
    if (column != ENERGY)
        series.range = 0;
    if (column != POWER && column != BUSY)
        series.averaging_s = 0;
    if (column != ENERGY && column != POWER)
        series.sensor.in_total = series.sensor.estimated = false;
    return series;
}

static jf_status move_series(jf_csv_import *import, jf_imported_sensor *sensor, jf_error *err) {
    jf_recording *recording = import->recording;
    for (size_t column = ENERGY; column < COLUMN_COUNT; column++) {
        jf_recorded_series *recorded = &sensor->series[readings[column].quantity];
        if (recorded->samples.count == 0)
            continue;
        recorded->series = describe_series(sensor, column);
        JF_TRY(merge_equal_times(import, recorded, column, err));
        if (column == ENERGY || column == JOB_CPU || column == MACHINE_CPU)
            JF_TRY(check_cumulative(import, recorded, column, err));
        /* One reading covers no time, and may be a spreadsheet's row of totals. */
        if (column <= POWER && recorded->samples.count > 1) {
            const jf_sample *samples = recorded->samples.items;
            recording->run.start_ns = JF_MIN(recording->run.start_ns, samples[0].time_ns);
            recording->run.end_ns =
                JF_MAX(recording->run.end_ns, samples[recorded->samples.count - 1].time_ns);
        }
        if (!jf_array_push(&recording->series, *recorded))
            return jf_fail_memory(err);
        *recorded = (jf_recorded_series){0};
    }
    return JF_OK;
}

static bool has_joules(const jf_imported_sensor *sensor) {
    return sensor->series[JF_ENERGY].samples.count || sensor->series[JF_POWER].samples.count;
}

static bool has_readings(const jf_imported_sensor *sensor) {
    for (size_t quantity = 0; quantity < JF_QUANTITY_COUNT; quantity++)
        if (sensor->series[quantity].samples.count)
            return true;
    return false;
}

/* A name in one file alone may be meant. One in each is a typo, which would lose the timing. */
static jf_status match_sensors(jf_csv_import *import, jf_error *err) {
    const jf_import_csv_options *options = &import->options;
    const jf_imported_sensor *unsampled = NULL;
    for (size_t i = 0; i < import->sensors.count; i++) {
        const jf_imported_sensor *sensor = &import->sensors.items[i];
        const char *name = sensor->description.sensor.name;
        const bool is_unlisted =
            options->sensors_path && !sensor->listed_line && has_joules(sensor);
        if (is_unlisted && unsampled)
            return jf_fail(err, JF_BAD_FILE,
                           "%s, line %zu, column sensor: \"%s\" is not in %s, whose \"%s\" (line "
                           "%zu) has no samples; spell the names alike",
                           options->samples_path, sensor->sampled_line, name, options->sensors_path,
                           unsampled->description.sensor.name, unsampled->listed_line);
        if (is_unlisted)
            JF_TRY(jf_import_warn(import->recording, err,
                                  "%s is not in the sensors file, so its timing is unknown. Check "
                                  "its spelling.",
                                  name));
        if (!sensor->sampled_line)
            unsampled = sensor;
        if (!has_readings(sensor))
            JF_TRY(jf_import_warn(import->recording, err,
                                  sensor->sampled_line
                                      ? "Every reading of %s failed, so it is left out."
                                      : "%s is in the sensors file but has no samples. Check its "
                                        "spelling.",
                                  name));
    }
    return JF_OK;
}

jf_status jf_import_samples(jf_csv_import *import, jf_error *err) {
    static const jf_csv_layout layout = {columns, COLUMN_COUNT, visit_header, visit_row};
    JF_TRY(jf_import_table(import, import->options.samples_path, &layout, import, err));
    JF_TRY(match_sensors(import, err));
    jf_run_info *run = &import->recording->run;
    run->start_ns = INT64_MAX;
    run->end_ns = INT64_MIN;
    for (size_t i = 0; i < import->sensors.count; i++)
        JF_TRY(move_series(import, &import->sensors.items[i], err));
    if (run->start_ns >= run->end_ns)
        return jf_fail(
            err, JF_BAD_FILE,
            "%s has too few readings; some sensor needs energy_j or power_w at two times at least",
            import->options.samples_path);
    return JF_OK;
}
