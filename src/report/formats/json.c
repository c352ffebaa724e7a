/* The report for programs. */
#include "report/formats/json.h"

#include <math.h>

#include "base/date.h"
#include "base/size.h"
#include "report/formats.h"
#include "report/sections/cluster.h"
#include "report/sections/comparison.h"
#include "report/sections/findings.h"
#include "report/sections/footprint.h"
#include "report/sections/power_steps.h"
#include "report/sections/runs_json.h"

json_t *jf_energy_json(const jf_energy *energy) {
    return json_pack("{so so so so}", JF_FIELD(energy, joules), JF_FIELD(energy, net_joules),
                     JF_FIELD(energy, net_joules_low), JF_FIELD(energy, net_joules_high));
}

static json_t *idle_json(const jf_idle_statistics *idle) {
    return isnan(idle->seconds)
               ? json_null()
               : json_pack("{so so so so so so}", JF_FIELD(idle, seconds),
                           JF_FIELD(idle, step_seconds), JF_FIELD(idle, mean_watts),
                           JF_FIELD(idle, deviation_watts), JF_FIELD(idle, least_watts),
                           JF_FIELD(idle, most_watts));
}

static json_t *sensor_json(const void *item) {
    const jf_sensor_totals *sensor = item;
    const jf_sensor_info *info = sensor->info;
    return jf_json_joined(json_pack("{ss ss ss ss sb sb so so so}", "name", info->name, "kind",
                                    jf_sensor_kind_name(info->kind), "source", info->source,
                                    "detail", info->detail, "estimated", info->estimated,
                                    "in_total", info->in_total, JF_FIELD(sensor, idle_watts),
                                    "idle", idle_json(&sensor->idle),
                                    JF_FIELD(sensor, gap_seconds)),
                          jf_energy_json(&sensor->energy));
}

static json_t *arguments_json(const jf_row *row) {
    return isnan(row->argument_bytes)
               ? json_null()
               : json_pack("{so ss}", "bytes", jf_json_amount(row->argument_bytes), "shapes",
                           row->argument_shapes);
}

static json_t *row_per_unit_json(const jf_row *row) {
    return isnan(row->own_per_unit.joules)
               ? json_null()
               : jf_json_joined(
                     jf_energy_json(&row->own_per_unit),
                     json_pack("{so}", "inclusive", jf_energy_json(&row->inclusive_per_unit)));
}

json_t *jf_row_json(const void *item) {
    const jf_row *row = item;
    json_t *by_kind = json_object();
    for (int kind = 0; kind < JF_KIND_COUNT; kind++)
        if (!isnan(row->by_kind[kind].joules))
            by_kind =
                jf_json_joined(by_kind, json_pack("{so}", jf_sensor_kind_name((jf_sensor_kind)kind),
                                                  jf_energy_json(&row->by_kind[kind])));
    json_t *head = json_pack("{ss ss ss si so so so}", "name", row->name, "type", row->type, "site",
                             row->site, "depth", row->depth, "calls", jf_json_amount(row->calls),
                             JF_FIELD(row, seconds), JF_FIELD(row, own_seconds));
    return jf_json_joined(
        jf_json_joined(head, jf_energy_json(&row->own)),
        json_pack("{so sb so so so so}", JF_FIELD(row, deviation_joules), "resolved", row->resolved,
                  "inclusive", jf_energy_json(&row->inclusive), "by_kind", by_kind, "arguments",
                  arguments_json(row), "per", row_per_unit_json(row)));
}

static json_t *growth_json(const void *item) {
    const jf_growth *fit = item;
    return json_pack("{ss ss ss? si so so so so so so}", "name", fit->name, "site", fit->site,
                     "parameter", fit->parameter, "points", fit->points, JF_FIELD(fit, exponent),
                     JF_FIELD(fit, exponent_low), JF_FIELD(fit, exponent_high),
                     JF_FIELD(fit, r_squared), JF_FIELD(fit, joules_per_unit),
                     JF_FIELD(fit, joules_at_zero));
}

static json_t *isolated_json(const void *item) {
    const jf_isolated *call = item;
    return json_pack("{ss so so so so so so so}", "name", call->name, "calls",
                     jf_json_amount(call->calls), JF_FIELD(call, seconds), JF_FIELD(call, joules),
                     JF_FIELD(call, net_joules), JF_FIELD(call, tail_seconds),
                     JF_FIELD(call, tail_net_joules), "with_tail",
                     jf_energy_json(&call->with_tail));
}

static json_t *seconds_json(const void *item) {
    return jf_json_figure(round(((const jf_timed_value *)item)->seconds * 1e6) / 1e6);
}

static json_t *value_json(const void *item) {
    return jf_json_amount(((const jf_timed_value *)item)->value);
}

/* A long history is thinned evenly, and one that never changes is given by its ends. */
json_t *jf_history_json(const jf_recorded_history *history, size_t most_points) {
    const size_t most = history->least == history->most ? 2 : most_points;
    const size_t count = JF_MIN(history->point_count, most);
    jf_timed_value points[JF_MOST_HISTORY_POINTS];
    for (size_t i = 0; i < count; i++)
        points[i] = history->points[i ? i * (history->point_count - 1) / (count - 1) : 0];
    return json_pack("{ss ss ss ss si sI so so so so so so so so so}", "subject", history->subject,
                     "type", history->type, "site", history->site, "quantity", history->quantity,
                     "run", history->run, "count", (json_int_t)history->point_count,
                     JF_FIELD(history, median), JF_FIELD(history, p95), JF_FIELD(history, p99),
                     JF_FIELD(history, least), JF_FIELD(history, most), JF_FIELD(history, last),
                     JF_FIELD(history, trend), "seconds",
                     jf_json_list(points, count, sizeof *points, seconds_json), "values",
                     jf_json_list(points, count, sizeof *points, value_json));
}

static json_t *history_json(const void *item) {
    return jf_history_json(item, JF_MOST_HISTORY_POINTS);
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

static json_t *per_unit_json(const jf_totals *totals) {
    if (!*totals->unit)
        return json_null();
    return jf_json_joined(json_pack("{ss so ss so}", "unit", totals->unit, "amount",
                                    jf_json_amount(totals->unit_amount), "source",
                                    totals->unit_amount_is_given ? "given" : "counted", "seconds",
                                    jf_json_figure(totals->seconds_per_unit)),
                          jf_energy_json(&totals->per_unit));
}

static json_t *part_json(const jf_part *part) {
    const bool is_measured = !isnan(part->measured_joules),
               is_estimated = !isnan(part->estimated_joules);
    const double joules = !is_measured
                              ? part->estimated_joules
                              : part->measured_joules + (is_estimated ? part->estimated_joules : 0);
    static const char *const statuses[2][2] = {{"not covered", "estimated"},
                                               {"measured", "partly estimated"}};
    return json_pack("{ss so so so}", "status", statuses[is_measured][is_estimated], "joules",
                     jf_json_figure(joules), JF_FIELD(part, measured_joules),
                     JF_FIELD(part, estimated_joules));
}

static json_t *scope_json(const jf_totals *totals) {
    json_t *parts = json_object();
    for (int kind = 0; kind < JF_KIND_COUNT; kind++)
        parts = jf_json_joined(parts, json_pack("{so}", jf_sensor_kind_name((jf_sensor_kind)kind),
                                                part_json(&totals->parts[kind])));
    json_t *stretch = totals->is_stretch
                          ? json_pack("{so so}", JF_FIELD(totals, from_s), JF_FIELD(totals, to_s))
                          : json_null();
    return json_pack("{so so so}", "parts", parts, "per", per_unit_json(totals), "stretch",
                     stretch);
}

static json_t *study_json(const jf_report *report) {
    return jf_json_joined(jf_runs_json(report),
                          json_pack("{so so}", "growth", JF_JSON_LIST(report->growth, growth_json),
                                    "isolated", JF_JSON_LIST(report->isolated, isolated_json)));
}

json_t *jf_report_json(const jf_report *report) {
    json_t *counts = json_object();
    for (size_t i = 0; i < report->counts.count; i++)
        counts = jf_json_joined(counts, json_pack("{so}", report->counts.items[i].name,
                                                  jf_json_amount(report->counts.items[i].amount)));
    const jf_totals *totals = &report->totals;
    json_t *head = json_pack("{si ss si so}", "schema", JF_JSON_SCHEMA, "program", totals->program,
                             "runs", totals->runs, JF_FIELD(totals, seconds));
    json_t *root = jf_json_joined(
        jf_json_joined(head, jf_energy_json(&totals->energy)),
        json_pack("{so sb so so so so so}", JF_FIELD(totals, deviation_joules), "estimated",
                  totals->estimated, "sum_of_calls", jf_energy_json(&totals->calls), "sensors",
                  JF_JSON_LIST(report->sensors, sensor_json), "rows",
                  JF_JSON_LIST(report->rows, jf_row_json), "counts", counts, "warnings",
                  JF_JSON_LIST(report->warnings, jf_json_text_item)));
    root = jf_json_joined(jf_json_joined(root, preparation_json(totals)), study_json(report));
    root = jf_json_joined(root, json_pack("{ss}", "method", report->method));
    root = jf_json_joined(root, scope_json(totals));
    root = jf_json_joined(root, jf_findings_json(report));
    root = jf_json_joined(root, jf_jobs_json(report));
    root = jf_json_joined(root, jf_footprint_json(report));
    root = jf_json_joined(root, jf_power_steps_json(report));
    json_t *histories =
        json_pack("{so}", "histories", JF_JSON_LIST(report->histories, history_json));
    return jf_json_joined(root, histories);
}

static jf_status write_report(const jf_report *report, const jf_format_options *options, FILE *out,
                              jf_error *err) {
    (void)options;
    return jf_json_write(jf_report_json(report), out) ? JF_OK : jf_fail_memory(err);
}

static jf_status write_comparison(const jf_comparison *comparison, const jf_format_options *options,
                                  FILE *out, jf_error *err) {
    (void)options;
    return jf_json_write(jf_comparison_json(comparison), out) ? JF_OK : jf_fail_memory(err);
}

const jf_format jf_format_json = {
    .info = {"json", "every figure, for programs", .suffixes = ".json"},
    .write = write_report,
    .write_comparison = write_comparison,
};
