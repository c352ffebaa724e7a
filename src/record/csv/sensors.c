/* The sensors file, and what is assumed of a sensor that it does not describe. */
#include <string.h>

#include "base/clock.h"
#include "base/size.h"
#include "record/csv/import.h"

enum { MOST_SENSORS = 1024, LONGEST_PERIOD_S = 86400 };
enum { SENSOR, KIND, UPDATE, AVERAGING, IN_TOTAL, RANGE, ESTIMATED };

static const jf_csv_column columns[] = {
    [SENSOR] = {"sensor", .is_required = true}, [KIND] = {.name = "kind"},
    [UPDATE] = {"update_s", .unit = "s"},       [AVERAGING] = {"averaging_s", .unit = "s"},
    [IN_TOTAL] = {.name = "in_total"},          [RANGE] = {"range_j", .unit = "J"},
    [ESTIMATED] = {.name = "estimated"},
};

static jf_sensor_kind kind_at_start(const char *text) {
    jf_sensor_kind kind = JF_KIND_CPU;
    while (kind < JF_KIND_OTHER && !jf_csv_starts_with(text, jf_sensor_kind_name(kind)))
        kind++;
    return kind;
}

jf_status jf_import_sensor_named(jf_csv_import *import, const jf_csv_table *table, const char *name,
                                 jf_imported_sensor **sensor, jf_error *err) {
    uint32_t number;
    if (!jf_text_set_add(&import->sensor_names, name, strlen(name), &number))
        return jf_fail_memory(err);
    if (number == MOST_SENSORS)
        return jf_fail(err, JF_UNSUPPORTED,
                       "%s, line %zu, column sensor: \"%s\" is past the limit of %d sensors; check "
                       "that the column holds their names",
                       table->lines.path, table->line, name, MOST_SENSORS);
    if (number == import->sensors.count) {
        const jf_sensor_info info = {.name = import->sensor_names.texts.items[number].bytes,
                                     .source = "csv",
                                     .detail = "",
                                     .kind = kind_at_start(name),
                                     .in_total = true};
        if (!jf_array_push(&import->sensors, (jf_imported_sensor){.description.sensor = info}))
            return jf_fail_memory(err);
    }
    *sensor = &import->sensors.items[number];
    return JF_OK;
}

static jf_status read_kind(const jf_csv_table *table, jf_sensor_kind *kind, jf_error *err) {
    if (jf_csv_is_missing(table, KIND))
        return JF_OK;
    *kind = kind_at_start(table->cells[KIND]);
    if (!jf_csv_is_word(table->cells[KIND], jf_sensor_kind_name(*kind)))
        return jf_csv_fail(table, KIND, err, "is not a kind; write cpu, ram, gpu or other");
    return JF_OK;
}

static jf_status read_period(jf_csv_table *table, size_t column, double *period_s, jf_error *err) {
    int64_t period_ns = 0;
    if (!jf_csv_is_missing(table, column))
        JF_TRY(jf_csv_number(table, column, 9, &period_ns, err));
    if (period_ns < 0 || period_ns > LONGEST_PERIOD_S * JF_NS_PER_S)
        return jf_csv_fail(table, column, err,
                           "is not from 0 to %d seconds; leave it empty if it is unknown",
                           LONGEST_PERIOD_S);
    *period_s = (double)period_ns / (double)JF_NS_PER_S;
    return JF_OK;
}

static jf_status read_range(jf_csv_table *table, int64_t *range, jf_error *err) {
    if (!jf_csv_is_missing(table, RANGE))
        JF_TRY(jf_csv_number(table, RANGE, JF_IMPORT_ENERGY_DECIMALS, range, err));
    if (*range < 0)
        return jf_csv_fail(table, RANGE, err, "is negative; leave it empty if it is unknown");
    return JF_OK;
}

static jf_status visit_row(void *context, jf_csv_table *table, jf_error *err) {
    if (!*table->cells[SENSOR])
        return jf_csv_fail(table, SENSOR, err, "names no sensor; fill it in or remove the row");
    jf_imported_sensor *sensor;
    JF_TRY(jf_import_sensor_named(context, table, table->cells[SENSOR], &sensor, err));
    if (sensor->listed_line)
        return jf_csv_fail(table, SENSOR, err, "is already on line %zu; remove one of the rows",
                           sensor->listed_line);
    sensor->listed_line = table->line;
    jf_series *description = &sensor->description;
    JF_TRY(read_kind(table, &description->sensor.kind, err));
    JF_TRY(read_period(table, UPDATE, &description->update_s, err));
    JF_TRY(read_period(table, AVERAGING, &description->averaging_s, err));
    JF_TRY(read_range(table, &description->range, err));
    JF_TRY(jf_csv_flag(table, IN_TOTAL, &description->sensor.in_total, err));
    return jf_csv_flag(table, ESTIMATED, &description->sensor.estimated, err);
}

jf_status jf_import_sensors(jf_csv_import *import, jf_error *err) {
    static const jf_csv_layout layout = {columns, JF_COUNT_OF(columns), .visit_row = visit_row};
    return jf_import_table(import, import->options.sensors_path, &layout, import, err);
}
