#include "analysis/summary.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "analysis/cluster/ranks.h"
#include "analysis/counts.h"
#include "analysis/fit/attribution.h"
#include "analysis/fit/direct.h"
#include "analysis/fit/sensor_fit.h"
#include "analysis/idle_statistics.h"
#include "analysis/isolation.h"
#include "analysis/readings/sensor_readings.h"
#include "analysis/running_process.h"
#include "analysis/warnings.h"
#include "base/size.h"

/* A total with more of its time filled in than this is no longer a measurement. */
static const double MOST_FILLED_SHARE = 0.05;

/* Less than this is rounding. */
static const double LEAST_HOLE_S = 1e-3;
enum { MOST_PARTIAL_WARNINGS = 5 };

/* The readings that straddle the edges of a shorter stretch are a large part of it. */
enum { FEWEST_STRETCH_READINGS = 10 };

/* A sum over sensors, whose errors are taken as independent. */
typedef struct {
    bool any;
    double idle_j, net_j, variance_j2;
    double estimated_j; /* The part of the net joules that rests on published coefficients. */
} energy_sum;

typedef struct {
    energy_sum own, inclusive, by_kind[JF_KIND_COUNT];
    double read_seconds[JF_KIND_COUNT]; /* In a direct run: how much of its own time is covered. */
    bool is_partial;
} row_sums;

typedef struct {
    const jf_recording *recording;
    jf_report *report;
    jf_timeline timeline;
    jf_grouping grouping;
    jf_attribution attribution;
    jf_coverage coverage; /* Of that attribution, in a direct run. */
    energy_sum total;
    row_sums *rows;
    bool cpu_measured, has_kind[JF_KIND_COUNT];
    jf_arena scratch;
} summariser;

void jf_report_warn(jf_report *report, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    const char *text = jf_arena_vprintf(&report->arena, format, arguments);
    va_end(arguments);
    report->out_of_memory |= !text || !jf_array_push(&report->warnings, text);
}

const char *jf_source_title(jf_report *report, const jf_source *source) {
    return report->sources.count == 1
               ? source->path
               : jf_arena_printf(&report->arena, "run %lld of %s", (long long)source->run_number,
                                 source->path);
}

static void add_energy(energy_sum *sum, jf_net net, double idle_j, bool from_coefficients) {
    sum->any = true;
    sum->idle_j += idle_j;
    sum->net_j += net.joules;
    sum->variance_j2 += net.variance_j2;
    sum->estimated_j += from_coefficients ? net.joules : 0;
}

static jf_energy energy_of(energy_sum sum) {
    if (!sum.any)
        return (jf_energy){NAN, NAN, NAN, NAN};
    const double margin_j = JF_ERRORS_IN_95 * sqrt(sum.variance_j2);
    const double smaller_j = fabs(sum.estimated_j) * (1 - 1 / JF_ESTIMATE_FACTOR);
    const double larger_j = fabs(sum.estimated_j) * (JF_ESTIMATE_FACTOR - 1);
    const bool is_negative = sum.estimated_j < 0;
    return (jf_energy){sum.idle_j + sum.net_j, sum.net_j,
                       sum.net_j - hypot(margin_j, is_negative ? larger_j : smaller_j),
                       sum.net_j + hypot(margin_j, is_negative ? smaller_j : larger_j)};
}

static double gap_seconds(const jf_readings *readings, const jf_run_info *run) {
    double seconds = 0;
    for (size_t i = 0; i < readings->list.count; i++) {
        const jf_reading *reading = &readings->list.items[i];
        const int64_t start_ns = JF_MAX(jf_edge_middle_ns(reading->start), run->start_ns);
        const int64_t end_ns = JF_MIN(jf_edge_middle_ns(reading->end), run->end_ns);
        /* The wait for the last update, or the first, is no fault of the sensor. */
        const bool is_at_end = i == 0 || i + 1 == readings->list.count;
        if (reading->missing && jf_seconds(end_ns - start_ns) > (is_at_end ? readings->lag_s : 0))
            seconds += jf_seconds(end_ns - start_ns);
    }
    return seconds;
}

static bool attribute_sensor(summariser *s, const jf_recorded_series *recorded,
                             jf_readings *readings) {
    const jf_series *series = &recorded->series;
    jf_attribution *result = &s->attribution;
    result->total = (jf_net){0};
    memset(result->own, 0, s->grouping.row_count * sizeof(jf_net));
    memset(result->inclusive, 0, s->grouping.row_count * sizeof(jf_net));

    jf_sensor_fit model = {0};
    jf_timeline of_users;
    bool ok = jf_users_timeline_make(s->recording, &s->timeline, &series->sensor, &of_users);
    const jf_timeline *timeline = of_users.nodes.count > 0 ? &of_users : &s->timeline;
    ok = ok && jf_sensor_fit_make(s->recording, timeline, series, readings, &model) &&
         jf_attribute(&model.fit, &s->grouping, result);
    if (recorded->kept_idle.is_known)
        result->idle.was_seen = recorded->kept_idle.was_seen;
    if (ok && !result->idle.was_seen && series->sensor.in_total)
        jf_report_warn(
            s->report,
            "%s was never read while idle, so its idle power is fitted and less certain.",
            series->sensor.name);
    if (ok && model.window_s > 0)
        jf_report_warn(s->report,
                       "%s seems to average over about %.2f s, which it does not state. The "
                       "figures allow for that.",
                       series->sensor.name, model.window_s);
    else if (ok && model.lag_s > 0)
        jf_report_warn(s->report, "%s answers about %.0f ms late. The figures allow for that.",
                       series->sensor.name, 1e3 * model.lag_s);
    const double shifts_s[] = {model.timing_doubt_s, -2 * model.timing_doubt_s};
    for (size_t i = 0; ok && model.timing_doubt_s > 0 && i < 2; i++)
        ok = jf_sensor_fit_shift(s->recording, timeline, series, readings, shifts_s[i], &model) &&
             jf_attribution_widen(&model.fit, &s->grouping, 0.5, result);
    jf_sensor_fit_free(&model);
    jf_users_timeline_free(&of_users);
    jf_share_by_cpu_time(s->recording, series, &s->grouping, result);
    return ok;
}

static void add_to_rows(summariser *s, jf_sensor_kind kind, const jf_coverage *coverage,
                        bool from_coefficients) {
    const jf_attribution *result = &s->attribution;
    for (size_t row = 0; row < s->grouping.row_count; row++) {
        /* A call of which the sensor saw nothing has no figure from it. */
        if (s->grouping.inclusive_idle_seconds[row] > 0 && coverage->inclusive_seconds[row] == 0 &&
            s->grouping.rows[row].calls > 0)
            continue;
        const double idle_j = result->idle.watts * coverage->own_seconds[row];
        add_energy(&s->rows[row].own, result->own[row], idle_j, from_coefficients);
        add_energy(&s->rows[row].by_kind[kind], result->own[row], idle_j, from_coefficients);
        add_energy(&s->rows[row].inclusive, result->inclusive[row],
                   result->idle.watts * coverage->inclusive_seconds[row], from_coefficients);
    }
}

/* Gives the coverage that the rows are to be charged by. NULL with no memory. */
static const jf_coverage *charge_ranks(summariser *s, const jf_series *series,
                                       const jf_coverage *coverage) {
    if (s->recording->ranks.count == 0)
        return coverage;
    const size_t bytes = s->grouping.row_count * sizeof(double);
    s->coverage.seconds = coverage->seconds;
    memmove(s->coverage.own_seconds, coverage->own_seconds, bytes);
    memmove(s->coverage.inclusive_seconds, coverage->inclusive_seconds, bytes);
    return jf_charge_ranks(s->recording, series, &s->grouping, &s->attribution, &s->coverage)
               ? &s->coverage
               : NULL;
}

static void warn_about_short_stretch(const summariser *s, const char *sensor,
                                     const jf_readings *readings) {
    const double seconds = s->report->totals.seconds;
    if ((s->recording->run.starts_late || s->recording->run.ends_early) &&
        seconds < FEWEST_STRETCH_READINGS * readings->period_s)
        jf_report_warn(s->report,
                       "%s gives a reading every %.3g s, which is coarse for a stretch of %.3g s. "
                       "Its joules rest partly on the time around it.",
                       sensor, readings->period_s, seconds);
}

static bool add_attribution(summariser *s, const jf_recorded_series *recorded,
                            const jf_readings *readings, const jf_coverage *coverage,
                            bool from_coefficients, double gap_s) {
    jf_report *report = s->report;
    const jf_series *series = &recorded->series;
    report->idle_of_series[recorded - s->recording->series.items] = s->attribution.idle;
    jf_sensor_info *info;
    if (!JF_ARENA_FILL(&report->arena, info, 1))
        return false;
    *info = series->sensor;
    info->in_total |= from_coefficients;
    const bool is_filled_in = !s->recording->run.direct;
    info->estimated |= is_filled_in && gap_s > MOST_FILLED_SHARE * report->totals.seconds;

    const double idle_j = s->attribution.idle.watts * coverage->seconds;
    energy_sum sum = {0};
    add_energy(&sum, s->attribution.total, idle_j, from_coefficients);
    jf_sensor_totals totals = {.info = info,
                               .idle_watts = s->attribution.idle.watts,
                               .energy = energy_of(sum),
                               .gap_seconds = gap_s};
    jf_idle_statistics_find(s->recording, &s->timeline, series, readings, &totals.idle);
    if (info->in_total) {
        warn_about_short_stretch(s, info->name, readings);
        add_energy(&s->total, s->attribution.total, idle_j, from_coefficients);
        const jf_coverage *charged = charge_ranks(s, series, coverage);
        if (!charged)
            return false;
        add_to_rows(s, info->kind, charged, from_coefficients);
        report->totals.estimated |= info->estimated;
        report->assumed_idle_joules += from_coefficients ? idle_j : 0;
        s->cpu_measured |= info->kind == JF_KIND_CPU;
    }
    return jf_array_push(&report->sensors, totals);
}

static bool add_sensor(summariser *s, const jf_recorded_series *recorded, jf_readings *readings) {
    const jf_series *series = &recorded->series;
    jf_report *report = s->report;
    const double gap_s = gap_seconds(readings, &s->recording->run);
    const bool from_coefficients = series->quantity == JF_JOB_CPU;
    const jf_coverage whole = {.seconds = report->totals.seconds,
                               .own_seconds = s->grouping.idle_seconds,
                               .inclusive_seconds = s->grouping.inclusive_idle_seconds};
    if (!attribute_sensor(s, recorded, readings))
        return false;
    if (gap_s > 0 && (series->sensor.in_total || from_coefficients))
        jf_report_warn(
            report, "%s has a gap of %.2f s with no usable reading%s. The fit fills it in.",
            series->sensor.name, gap_s,
            readings->fall_count ? " (its counter fell or jumped, and no wrap explains it)" : "");
    if (from_coefficients)
        jf_report_warn(report, "No CPU sensor could be read, so the CPU's joules are an estimate "
                               "from CPU time. `jouleflow sensors` says why.");
    const bool counts = series->sensor.in_total || from_coefficients;
    return add_attribution(s, recorded, readings, &whole, from_coefficients, gap_s) &&
           (!counts || jf_add_isolated_calls(s->recording, readings,
                                             from_coefficients ? JF_ESTIMATE_FACTOR : 1, report));
}

/* Time with no reading is left out, since nothing shows what ran in it. */
static bool add_direct_series(summariser *s, const jf_recorded_series *recorded) {
    const jf_series *series = &recorded->series;
    jf_coverage *coverage = &s->coverage;
    if (!jf_attribute_directly(s->recording, recorded, &s->grouping, &s->attribution, coverage))
        return false;
    if (!coverage->has_energy) {
        jf_report_warn(s->report, "%s gave no usable reading, so it is left out.",
                       series->sensor.name);
        return true;
    }
    if (!coverage->has_baseline)
        jf_report_warn(s->report, "%s was never read while idle, so its net joules are uncertain.",
                       series->sensor.name);
    if (series->sensor.estimated)
        jf_report_warn(s->report,
                       "The records give the %s's joules as an estimate, not a measurement.",
                       jf_sensor_kind_name(series->sensor.kind));
    for (size_t row = 0; row < s->grouping.row_count; row++)
        s->rows[row].read_seconds[series->sensor.kind] += coverage->own_seconds[row];
    s->has_kind[series->sensor.kind] = true;
    jf_readings readings;
    const bool ok = jf_readings_make(recorded, &s->recording->run, &readings) &&
                    add_attribution(s, recorded, &readings, coverage, series->sensor.estimated,
                                    coverage->unread_seconds);
    jf_readings_free(&readings);
    return ok;
}

static bool add_series(summariser *s, const jf_recorded_series *series) {
    if (s->recording->run.direct)
        return add_direct_series(s, series);
    const jf_sensor_info *info = &series->series.sensor;
    jf_readings readings;
    bool ok = jf_sensor_readings(s->recording, series, s->report, &readings);
    if (ok && !readings.dead)
        ok = add_sensor(s, series, &readings);
    else if (ok && info->in_total)
        jf_report_warn(s->report, "%s %s, so it is left out.", info->name,
                       series->samples.count < 2 || readings.fall_count
                           ? "gave no usable reading"
                           : "never changed its value");
    jf_readings_free(&readings);
    return ok;
}

static bool add_sensors(summariser *s) {
    const jf_recording *recording = s->recording;
    for (size_t i = 0; i < recording->series.count; i++)
        if (jf_leads_its_sensor(recording, &recording->series.items[i]) &&
            !add_series(s, &recording->series.items[i]))
            return false;
    const jf_recorded_series *cpu_time = jf_recording_find(recording, NULL, JF_JOB_CPU);
    return s->cpu_measured || !cpu_time || !cpu_time->series.sensor.estimated ||
           add_series(s, cpu_time);
}

/* The time between traces is no part of the figures, so it is taken out of the seconds too. */
static void leave_out_holes(summariser *s, const jf_division *division) {
    const uint32_t rest = division->row_of_node[JF_NODE_REST];
    double read_s = 0;
    for (int kind = 0; kind < JF_KIND_COUNT; kind++)
        read_s = fmax(read_s, s->rows[rest].read_seconds[kind]);
    if (jf_is_by_place(division->key))
        return;
    jf_row *row = &s->grouping.rows[rest];
    const double unread_s = row->own_seconds - read_s;
    if (row->calls > 0 || unread_s < LEAST_HOLE_S)
        return;
    row->seconds = row->own_seconds = read_s;
    if (division->key != s->report->key)
        return;
    s->report->totals.seconds -= unread_s;
    jf_report_warn(s->report,
                   "Between the traces, %.1f s were not measured. They are left out of the "
                   "seconds and the joules.",
                   unread_s);
}

static void mark_partial_calls(summariser *s) {
    size_t count = 0;
    for (size_t i = 0; i < s->grouping.row_count; i++) {
        const jf_row *row = &s->grouping.rows[i];
        for (int kind = 0; row->calls > 0 && !s->rows[i].is_partial && kind < JF_KIND_COUNT;
             kind++) {
            const double unread_s = s->grouping.idle_seconds[i] - s->rows[i].read_seconds[kind];
            s->rows[i].is_partial = s->has_kind[kind] && unread_s >= LEAST_HOLE_S;
            if (s->rows[i].is_partial && i < s->grouping.divisions->end_row &&
                count++ < MOST_PARTIAL_WARNINGS)
                jf_report_warn(s->report,
                               "No trace of the %s covers %.2f s of %s, so its joules are too low.",
                               jf_sensor_kind_name((jf_sensor_kind)kind), unread_s, row->name);
        }
    }
    if (count > MOST_PARTIAL_WARNINGS)
        jf_report_warn(s->report, "The traces miss a part of %zu more rows, which are unresolved.",
                       count - MOST_PARTIAL_WARNINGS);
}

/* A call cannot use less than nothing, or more than the whole job. An integral may still come out
 * below the baseline, and its interval then holds it. */
static void bound(jf_energy *energy, const jf_energy *total) {
    if (isnan(energy->net_joules))
        return;
    energy->net_joules_low = fmax(energy->net_joules_low, fmin(energy->net_joules, 0));
    energy->net_joules_high =
        fmax(fmin(energy->net_joules_high, total->net_joules_high), energy->net_joules);
}

bool jf_is_resolved(const jf_energy *energy) {
    const double half_width_j = (energy->net_joules_high - energy->net_joules_low) / 2;
    return half_width_j <= fmax(fabs(energy->net_joules) / 4, energy->joules / 20);
}

int jf_compare_rows(const void *left, const void *right) {
    const jf_row *a = left, *b = right;
    if (a->own.net_joules > b->own.net_joules || a->own.net_joules < b->own.net_joules)
        return a->own.net_joules > b->own.net_joules ? -1 : 1;
    if (a->own_seconds != b->own_seconds)
        return a->own_seconds > b->own_seconds ? -1 : 1;
    const int by_name = strcmp(a->name, b->name);
    return by_name ? by_name : strcmp(a->site, b->site);
}

static bool list_rows(summariser *s, const jf_division *division) {
    jf_report *report = s->report;
    jf_rows *rows = division->key == report->key ? &report->rows : &report->views[division->key];
    for (size_t i = division->first_row; i < division->end_row; i++) {
        jf_row row = s->grouping.rows[i];
        row.own = energy_of(s->rows[i].own);
        row.inclusive = energy_of(s->rows[i].inclusive);
        for (int kind = 0; kind < JF_KIND_COUNT; kind++)
            row.by_kind[kind] = energy_of(s->rows[i].by_kind[kind]);
        /* Judged before the bounds, which narrow an interval without any reading of the row. */
        row.resolved =
            jf_is_resolved(report->is_recent ? &row.inclusive : &row.own) && !s->rows[i].is_partial;
        row.error_joules = sqrt(s->rows[i].own.variance_j2);
        if (i != division->row_of_node[JF_NODE_UNATTRIBUTED] || jf_is_by_place(division->key)) {
            bound(&row.own, &report->totals.energy);
            bound(&row.inclusive, &report->totals.energy);
        }
        const bool is_empty = row.calls == 0 && row.own_seconds == 0 && !(fabs(row.own.joules) > 0);
        if (!is_empty && !jf_array_push(rows, row))
            return false;
    }
    if (rows->count > 0)
        qsort(rows->items, rows->count, sizeof(jf_row), jf_compare_rows);
    return true;
}

static bool list_divisions(summariser *s) {
    jf_totals *totals = &s->report->totals;
    totals->calls = energy_of(s->rows[s->grouping.calls_row].inclusive);
    bound(&totals->calls, &totals->energy);
    for (size_t i = 0; i < s->grouping.division_count; i++)
        if (!list_rows(s, &s->grouping.divisions[i]))
            return false;
    return true;
}

bool jf_summarise(const jf_recording *recording, jf_report *report) {
    const jf_run_info *run = &recording->run;
    report->totals = (jf_totals){.program = run->program,
                                 .runs = 1,
                                 .seconds = jf_seconds(run->end_ns - run->start_ns),
                                 .unit = "",
                                 .unit_amount = NAN};
    report->window = (jf_window){run->start_ns, run->end_ns};
    summariser s = {
        .recording = recording, .report = report, .attribution.few_trials = report->is_recent};
    bool ok = jf_timeline_make(recording, &s.timeline) &&
              jf_grouping_make(recording, &s.timeline, report->key, report->has_views, &s.scratch,
                               &report->arena, &s.grouping) &&
              JF_ARENA_FILL(&s.scratch, s.rows, s.grouping.row_count) &&
              JF_ARENA_FILL(&s.scratch, s.attribution.own, s.grouping.row_count) &&
              JF_ARENA_FILL(&s.scratch, s.attribution.inclusive, s.grouping.row_count) &&
              JF_ARENA_FILL(&s.scratch, s.coverage.own_seconds, s.grouping.row_count) &&
              JF_ARENA_FILL(&s.scratch, s.coverage.inclusive_seconds, s.grouping.row_count) &&
              JF_ARENA_FILL(&report->arena, report->idle_of_series, recording->series.count) &&
              add_sensors(&s);
    if (ok && recording->run.direct && s.total.any) {
        for (size_t i = 0; i < s.grouping.division_count; i++)
            leave_out_holes(&s, &s.grouping.divisions[i]);
        mark_partial_calls(&s);
    }
    report->totals.energy = energy_of(s.total);
    report->totals.error_joules = sqrt(s.total.variance_j2);
    ok = ok && list_divisions(&s) && jf_list_counts(recording, report);
    jf_warn_about_run(recording, report);
    jf_timeline_free(&s.timeline);
    jf_arena_free(&s.scratch);
    return ok && !report->out_of_memory;
}
