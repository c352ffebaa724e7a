/* The report for programs. A figure that is not known is null. */
#include <jansson.h>
#include <math.h>

#include "base/date.h"
#include "report/formats.h"

enum { SCHEMA = 1 };

static json_t *figure(double value) {
    return isfinite(value) ? json_real(value) : json_null();
}

/* Whole numbers stay integers, for readers that count with them. */
static json_t *amount(double value) {
    return fabs(value) < 0x1p53 && value == floor(value) ? json_integer((json_int_t)value)
                                                         : figure(value);
}

/* Takes both objects, and gives the first with the second's keys; NULL if either is. */
static json_t *joined(json_t *first, json_t *second) {
    if (json_object_update(first, second) != 0) {
        json_decref(first);
        first = NULL;
    }
    json_decref(second);
    return first;
}

static json_t *energy_json(jf_energy energy) {
    return json_pack("{so so so so}", "joules", figure(energy.joules), "net_joules",
                     figure(energy.net_joules), "net_joules_low", figure(energy.net_joules_low),
                     "net_joules_high", figure(energy.net_joules_high));
}

static json_t *sensor_json(const jf_report *report, size_t index) {
    const jf_sensor_totals *sensor = &report->sensors.items[index];
    const jf_sensor_info *info = sensor->info;
    return joined(json_pack("{ss ss ss ss sb sb so so}", "name", info->name, "kind",
                            jf_sensor_kind_name(info->kind), "source", info->source, "detail",
                            info->detail, "estimated", info->estimated, "in_total", info->in_total,
                            "idle_watts", figure(sensor->idle_watts), "gap_seconds",
                            figure(sensor->gap_seconds)),
                  energy_json(sensor->energy));
}

static json_t *arguments_json(const jf_row *row) {
    return isnan(row->argument_bytes) ? json_null()
                                      : json_pack("{so ss}", "bytes", amount(row->argument_bytes),
                                                  "shapes", row->argument_shapes);
}

static json_t *row_json(const jf_report *report, size_t index) {
    const jf_row *row = &report->rows.items[index];
    json_t *by_kind = json_object();
    for (int kind = 0; kind < JF_KIND_COUNT; kind++)
        if (!isnan(row->by_kind[kind].joules))
            by_kind = joined(by_kind, json_pack("{so}", jf_sensor_kind_name((jf_sensor_kind)kind),
                                                energy_json(row->by_kind[kind])));
    json_t *head = json_pack("{ss ss ss so so so}", "name", row->name, "type", row->type, "site",
                             row->site, "calls", amount(row->calls), "seconds",
                             figure(row->seconds), "own_seconds", figure(row->own_seconds));
    return joined(joined(head, energy_json(row->own)),
                  json_pack("{sb so so so si}", "resolved", row->resolved, "inclusive",
                            energy_json(row->inclusive), "by_kind", by_kind, "arguments",
                            arguments_json(row), "depth", row->depth));
}

static json_t *warning_json(const jf_report *report, size_t index) {
    return json_string(report->warnings.items[index]);
}

static json_t *list_json(const jf_report *report, size_t count,
                         json_t *(*item_json)(const jf_report *, size_t)) {
    json_t *list = json_array();
    for (size_t i = 0; i < count; i++) {
        if (json_array_append_new(list, item_json(report, i)) != 0) {
            json_decref(list);
            return NULL;
        }
    }
    return list;
}

static json_t *preparation_json(const jf_totals *totals) {
    json_t *calibration =
        totals->calibrated_unix_s
            ? json_pack("{ss}", "date", jf_date_of(totals->calibrated_unix_s).text)
            : json_null();
    json_t *settle = totals->settle_seconds > 0 ? json_pack("{sb sf}", "met", totals->settled,
                                                            "seconds", totals->settle_seconds)
                                                : json_null();
    return json_pack("{so so}", "calibration", calibration, "settle", settle);
}

bool jf_write_json(const jf_report *report, const jf_format_options *options, FILE *out) {
    (void)options;
    json_t *counts = json_object();
    for (size_t i = 0; i < report->counts.count; i++)
        counts = joined(counts, json_pack("{so}", report->counts.items[i].name,
                                          amount(report->counts.items[i].amount)));
    const jf_totals *totals = &report->totals;
    json_t *head = json_pack("{si ss si so}", "schema", SCHEMA, "program", totals->program, "runs",
                             totals->runs, "seconds", figure(totals->seconds));
    json_t *root =
        joined(joined(head, energy_json(totals->energy)),
               json_pack("{sb so so so so}", "estimated", totals->estimated, "sensors",
                         list_json(report, report->sensors.count, sensor_json), "rows",
                         list_json(report, report->rows.count, row_json), "counts", counts,
                         "warnings", list_json(report, report->warnings.count, warning_json)));
    root = joined(root, preparation_json(totals));
    const bool ok = root && json_dumpf(root, out, JSON_INDENT(1) | JSON_REAL_PRECISION(15)) == 0;
    json_decref(root);
    fputc('\n', out);
    return ok;
}
