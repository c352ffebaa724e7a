#include "analysis/runs/repeats.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "analysis/counts.h"
#include "analysis/isolation.h"
#include "analysis/runs/energy_mean.h"
#include "analysis/runs/parts.h"
#include "analysis/runs/shared_warnings.h"
#include "analysis/runs/tree_order.h"

typedef struct {
    jf_energy_mean own, inclusive, by_kind[JF_KIND_COUNT];
    double runs, resolved_runs, argument_calls, argument_bytes;
} row_mean;

static void average_totals(jf_report *report) {
    const double runs = (double)report->sources.count;
    jf_totals *totals = &report->totals;
    *totals = report->sources.items[0].summary->totals;
    totals->runs = (int)report->sources.count;
    totals->seconds = totals->settle_seconds = totals->error_joules = 0;
    jf_energy_mean whole = {0}, calls = {0};
    for (size_t i = 0; i < report->sources.count; i++) {
        const jf_totals *run = &report->sources.items[i].summary->totals;
        totals->seconds += run->seconds / runs;
        totals->settle_seconds += run->settle_seconds / runs;
        totals->error_joules += run->error_joules / runs;
        totals->to_s = fmax(totals->to_s, run->to_s);
        totals->estimated |= run->estimated;
        totals->partial |= run->partial;
        totals->settled &= run->settled;
        report->has_phases |= report->sources.items[i].summary->has_phases;
        report->has_epochs |= report->sources.items[i].summary->has_epochs;
        jf_energy_mean_add(&whole, run->energy);
        jf_energy_mean_add(&calls, run->calls);
    }
    totals->energy = jf_energy_mean_of(&whole, totals->estimated);
    totals->calls = jf_energy_mean_of(&calls, totals->estimated);
    totals->deviation_joules = jf_moments_deviation(&whole.joules);
}

static bool is_same_sensor(const jf_sensor_info *a, const jf_sensor_info *b) {
    return strcmp(a->name, b->name) == 0 && a->estimated == b->estimated &&
           a->in_total == b->in_total;
}

static const jf_sensor_totals *find_sensor(const jf_report *report, const jf_sensor_info *info) {
    for (size_t i = 0; i < report->sensors.count; i++)
        if (is_same_sensor(report->sensors.items[i].info, info))
            return &report->sensors.items[i];
    return NULL;
}

static jf_idle_statistics pool_idle(jf_idle_statistics a, jf_idle_statistics b) {
    if (isnan(a.seconds) || isnan(b.seconds))
        return isnan(a.seconds) ? b : a;
    const double seconds = a.seconds + b.seconds, share = b.seconds / seconds;
    const double step_watts = b.mean_watts - a.mean_watts;
    const double variance = (1 - share) * jf_square(a.deviation_watts) +
                            share * jf_square(b.deviation_watts) +
                            share * (1 - share) * jf_square(step_watts);
    return (jf_idle_statistics){seconds,
                                a.mean_watts + share * step_watts,
                                sqrt(variance),
                                fmin(a.least_watts, b.least_watts),
                                fmax(a.most_watts, b.most_watts),
                                a.step_seconds + share * (b.step_seconds - a.step_seconds)};
}

static bool average_sensor(jf_report *report, const jf_sensor_info *info) {
    jf_sensor_totals mean = {.info = info, .idle = {NAN, NAN, NAN, NAN, NAN, NAN}};
    jf_energy_mean energy = {0};
    size_t runs = 0;
    for (size_t i = 0; i < report->sources.count; i++) {
        const jf_sensor_totals *run = find_sensor(report->sources.items[i].summary, info);
        if (!run)
            continue;
        runs++;
        mean.idle_watts += (run->idle_watts - mean.idle_watts) / (double)runs;
        mean.gap_seconds += (run->gap_seconds - mean.gap_seconds) / (double)runs;
        mean.idle = pool_idle(mean.idle, run->idle);
        jf_energy_mean_add(&energy, run->energy);
    }
    mean.energy = jf_energy_mean_of(&energy, info->estimated);
    if (runs < report->sources.count && info->in_total)
        jf_report_warn(
            report,
            "%s is %s in only %zu of the %zu runs, so their totals do not cover the same things.",
            info->name, info->estimated ? "estimated" : "measured", runs, report->sources.count);
    return jf_array_push(&report->sensors, mean);
}

static bool average_sensors(jf_report *report) {
    for (size_t i = 0; i < report->sources.count; i++) {
        const jf_report *run = report->sources.items[i].summary;
        for (size_t s = 0; s < run->sensors.count; s++)
            if (!find_sensor(report, run->sensors.items[s].info) &&
                !average_sensor(report, run->sensors.items[s].info))
                return false;
    }
    return true;
}

static int compare_ids(const void *left, const void *right) {
    const size_t a = ((const jf_row *)left)->id, b = ((const jf_row *)right)->id;
    return (a > b) - (a < b);
}

bool jf_match_rows(jf_text_set *keys, jf_arena *arena, jf_row *rows, size_t count) {
    if (count == 0)
        return true;
    /* A parent's id is below its children's. */
    qsort(rows, count, sizeof *rows, compare_ids);
    size_t *new_ids;
    if (!JF_ARENA_FILL(arena, new_ids, rows[count - 1].id + 1))
        return false;
    for (jf_row *row = rows; row < rows + count; row++) {
        uint32_t number;
        row->parent_id = new_ids[row->parent_id];
        if (!jf_row_number(keys, row->parent_id, row->name, row->site, &number))
            return false;
        row->id = new_ids[row->id] = (size_t)number + 1;
    }
    return true;
}

static void add_row(jf_row *sum, row_mean *mean, const jf_row *row, double runs) {
    if (mean->runs++ == 0)
        *sum = (jf_row){.name = row->name,
                        .type = row->type,
                        .site = row->site,
                        .id = row->id,
                        .parent_id = row->parent_id,
                        .depth = row->depth,
                        .argument_shapes = ""};
    if (strcmp(sum->type, row->type) != 0)
        sum->type = "";
    sum->calls += row->calls;
    sum->seconds += row->seconds / runs;
    sum->own_seconds += row->own_seconds / runs;
    sum->own_seconds_error += row->own_seconds_error / runs;
    sum->error_joules += row->error_joules / runs;
    jf_energy_mean_add(&mean->own, row->own);
    jf_energy_mean_add(&mean->inclusive, row->inclusive);
    for (int kind = 0; kind < JF_KIND_COUNT; kind++)
        jf_energy_mean_add(&mean->by_kind[kind], row->by_kind[kind]);
    mean->resolved_runs += row->resolved;
    if (!isnan(row->argument_bytes)) {
        mean->argument_calls += row->calls;
        mean->argument_bytes += row->calls * row->argument_bytes;
    }
    if (!*sum->argument_shapes)
        sum->argument_shapes = row->argument_shapes;
}

/* How many runs have a total, and how many have each kind of sensor in it. */
typedef struct {
    double any, of_kind[JF_KIND_COUNT];
} read_runs;

static read_runs count_read_runs(const jf_report *report) {
    read_runs runs = {0};
    for (size_t i = 0; i < report->sources.count; i++) {
        const jf_report *run = report->sources.items[i].summary;
        runs.any += !isnan(run->totals.energy.joules);
        bool has_kind[JF_KIND_COUNT] = {false};
        for (size_t s = 0; s < run->sensors.count; s++)
            has_kind[run->sensors.items[s].info->kind] |= run->sensors.items[s].info->in_total;
        for (int kind = 0; kind < JF_KIND_COUNT; kind++)
            runs.of_kind[kind] += has_kind[kind];
    }
    return runs;
}

static void finish_row(jf_row *row, row_mean *mean, const read_runs *runs,
                       const jf_totals *totals) {
    const bool mostly_resolved = 2 * mean->resolved_runs > mean->runs;
    const double absent_runs = totals->runs - mean->runs;
    const bool errors_are_common = totals->estimated || !mostly_resolved;
    jf_energy_mean_pad(&mean->own, absent_runs, runs->any);
    jf_energy_mean_pad(&mean->inclusive, absent_runs, runs->any);
    row->calls /= totals->runs;
    row->own = jf_energy_mean_of(&mean->own, errors_are_common);
    row->inclusive = jf_energy_mean_of(&mean->inclusive, errors_are_common);
    for (int kind = 0; kind < JF_KIND_COUNT; kind++) {
        jf_energy_mean_pad(&mean->by_kind[kind], absent_runs, runs->of_kind[kind]);
        row->by_kind[kind] = jf_energy_mean_of(&mean->by_kind[kind], errors_are_common);
    }
    row->resolved = mostly_resolved && jf_is_resolved(&row->own);
    row->deviation_joules = jf_moments_deviation(&mean->own.joules);
    row->argument_bytes =
        mean->argument_calls > 0 ? mean->argument_bytes / mean->argument_calls : NAN;
}

/* In the order in which they began, and then the rows in brackets. */
static int compare_epochs(const void *left, const void *right) {
    const bool a = jf_names_a_call(((const jf_row *)left)->name);
    const bool b = jf_names_a_call(((const jf_row *)right)->name);
    return a != b ? b - a : a ? compare_ids(left, right) : jf_compare_rows(left, right);
}

static bool average_rows(jf_report *report, jf_text_set *keys, jf_arena *scratch) {
    for (size_t i = 0; i < report->sources.count; i++) {
        jf_report *run = report->sources.items[i].summary;
        if (!jf_match_rows(keys, scratch, run->rows.items, run->rows.count))
            return false;
    }
    const size_t count = keys->texts.count;
    row_mean *means;
    if (!JF_ARENA_FILL(scratch, means, count) || !jf_array_reserve(&report->rows, count + 1))
        return false;
    report->rows.count = count;
    for (size_t i = 0; i < report->sources.count; i++) {
        const jf_report *run = report->sources.items[i].summary;
        for (size_t r = 0; r < run->rows.count; r++) {
            const jf_row *row = &run->rows.items[r];
            add_row(&report->rows.items[row->id - 1], &means[row->id - 1], row,
                    report->totals.runs);
        }
    }
    const read_runs runs = count_read_runs(report);
    for (size_t i = 0; i < count; i++)
        finish_row(&report->rows.items[i], &means[i], &runs, &report->totals);
    if (report->key == JF_BY_TREE)
        return jf_order_tree(report->rows.items, count, scratch);
    qsort(report->rows.items, count, sizeof(jf_row),
          report->key == JF_BY_EPOCH ? compare_epochs : jf_compare_rows);
    return true;
}

static bool average_counts(jf_report *report) {
    const bool ok = jf_sum_counts_of_sources(report);
    for (size_t i = 0; i < report->counts.count; i++)
        report->counts.items[i].amount /= report->totals.runs;
    return ok;
}

bool jf_average_runs(jf_report *report) {
    jf_arena scratch = {0};
    jf_text_set keys = {0};
    average_totals(report);
    jf_find_parts(report);
    const bool ok = jf_gather_warnings(report, &scratch) && average_sensors(report) &&
                    average_rows(report, &keys, &scratch) && average_counts(report) &&
                    jf_average_isolated_calls(report);
    jf_text_set_free(&keys);
    jf_arena_free(&scratch);
    return ok && !report->out_of_memory;
}
