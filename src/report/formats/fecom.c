/* FECoM's experiment file: a list with a record for each call. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "analysis/cluster/node.h"
#include "analysis/cluster/sum.h"
#include "analysis/fit/attribution.h"
#include "analysis/phases.h"
#include "analysis/readings/sensor_curve.h"
#include "base/line.h"
#include "base/size.h"
#include "base/text.h"
#include "record/fecom/layout.h"
#include "record/reader.h"
#include "report/fecom/calls.h"
#include "report/fecom/record.h"
#include "report/formats.h"

/* The intervals that FECoM's own data has. */
static const double SHORTEST_STEP_S = 0.1, LONGEST_STEP_S = 0.5;

/* For the calls of a file, and as many again for their tails. Past this, rows get longer. */
static const double MOST_ROWS = 100000;
static const double MOST_ROWS_AFTER_A_CALL = 300;

typedef struct {
    FILE *out;
    size_t record_count, left_out;
    size_t run_count, run_number; /* The number is written only if there are several. */
} record_list;

static bool add_sensors(jf_fecom_run *run, const jf_report *summary) {
    for (size_t i = 0; i < summary->sensors.count; i++) {
        const jf_sensor_totals *totals = &summary->sensors.items[i];
        const jf_recorded_series *series = jf_series_of_sensor(run->recording, totals->info);
        if (!series || !totals->info->in_total || totals->info->kind == JF_KIND_OTHER)
            continue;
        /* The margin of the total is at least that of its baseline. */
        const double margin_j = totals->energy.net_joules_high - totals->energy.net_joules;
        const bool has_margin = !series->series.sensor.estimated && summary->totals.seconds > 0;
        const jf_fecom_sensor sensor = {
            .info = series->series.sensor,
            .idle_watts = fmax(totals->idle_watts, 0),
            .idle_error_watts =
                has_margin ? margin_j / JF_ERRORS_IN_95 / summary->totals.seconds : 0,
            .temperature = jf_recording_find(run->recording, totals->info->name, JF_TEMPERATURE)};
        if (!jf_array_push(&run->sensors, sensor) ||
            !jf_sensor_curve(run->recording, series,
                             &run->sensors.items[run->sensors.count - 1].curve))
            return false;
    }
    return true;
}

static void choose_rows(jf_fecom_run *run, const jf_fecom_choice *choice, double most_rows) {
    double step_s = LONGEST_STEP_S, calls_s = 0;
    for (size_t i = 0; i < run->sensors.count; i++)
        step_s = fmin(step_s, run->sensors.items[i].curve.resolution_s);
    for (size_t i = 0; i < choice->calls.count; i++)
        calls_s +=
            jf_seconds(choice->calls.items[i].call.end_ns - choice->calls.items[i].call.start_ns);
    run->step_ns =
        llround(fmin(fmax(fmax(step_s, SHORTEST_STEP_S), calls_s / most_rows), 1e9) * 1e9);
    run->most_rows_after =
        (int64_t)fmin(most_rows / (double)choice->calls.count, MOST_ROWS_AFTER_A_CALL);
}

/* When the next call starts or ends, among the few that end next. */
static int64_t quiet_until_ns(const jf_fecom_choice *choice, size_t index) {
    enum { MOST_SEARCHED = 64 };
    const int64_t end_ns = choice->calls.items[index].call.end_ns;
    int64_t until_ns = INT64_MAX;
    for (size_t i = index + 1; i < JF_MIN(choice->calls.count, index + MOST_SEARCHED); i++) {
        const jf_fecom_call *later = &choice->calls.items[i].call;
        until_ns = JF_MIN(until_ns, later->start_ns >= end_ns ? later->start_ns : later->end_ns);
    }
    return until_ns;
}

static json_t *count_or_nothing(size_t count) {
    return count ? json_integer((json_int_t)count) : NULL;
}

static bool write_records(record_list *list, const jf_fecom_run *run,
                          const jf_fecom_choice *choice) {
    for (size_t i = 0; i < choice->calls.count; i++) {
        const jf_fecom_chosen_call *chosen = &choice->calls.items[i];
        json_t *notes = json_pack("{ss* so* so*}", "row", chosen->row_name, "run",
                                  count_or_nothing(list->run_count > 1 ? list->run_number : 0),
                                  "calls_left_out", count_or_nothing(choice->left_out));
        json_t *record = jf_fecom_record(run, &chosen->call, quiet_until_ns(choice, i), notes);
        fputs(list->record_count++ ? ",\n" : "[", list->out);
        const bool ok = record && json_dumpf(record, list->out, 0) == 0;
        json_decref(record);
        if (!ok)
            return false;
    }
    return true;
}

static jf_status write_run(record_list *list, const jf_recording *recording,
                           const jf_report *summary, const jf_fecom_choice *choice,
                           int64_t unix_offset_ns, jf_error *err) {
    jf_fecom_run run = {.recording = recording, .unix_offset_ns = unix_offset_ns};
    bool ok = add_sensors(&run, summary);
    choose_rows(&run, choice, MOST_ROWS / (double)list->run_count);
    ok = ok && write_records(list, &run, choice);
    list->left_out += choice->left_out;
    for (size_t i = 0; i < run.sensors.count; i++)
        free(run.sensors.items[i].curve.pieces.items);
    free(run.sensors.items);
    return ok ? JF_OK : jf_fail_memory(err);
}

/* An import's clock may be Unix time already. Otherwise the date is good to about a second. */
static int64_t unix_offset_of(const jf_run_info *run) {
    const int64_t latest_s = JF_TIME_LIMIT_NS / JF_NS_PER_S;
    const int64_t started_s = JF_MIN(JF_MAX(run->started_unix_s, 0), latest_s);
    return (started_s - run->start_ns / JF_NS_PER_S) * JF_NS_PER_S;
}

static jf_status require_single_calls(const jf_recording *recording, jf_error *err) {
    for (size_t i = 0; i < recording->summed.count; i++)
        if (recording->summed.items[i].intervals.count > 0)
            return jf_fail(err, JF_UNSUPPORTED,
                           "FECoM's format needs single calls, and this recording keeps some as "
                           "sums, to stay within its size; record with --max-size none");
    return JF_OK;
}

static jf_status write_node(record_list *list, const jf_source *source, size_t node_count,
                            jf_error *err) {
    jf_recording recording;
    jf_fecom_choice choice = {0};
    jf_status status = jf_stay_load(source->stay, false, &recording, err);
    if (status == JF_OK)
        status = require_single_calls(&recording, err);
    jf_drop_marks(&recording.threads, recording.labels.items);
    const size_t most_calls = JF_MAX(JF_FECOM_MOST_CALLS / list->run_count / node_count, 1);
    if (status == JF_OK && !jf_fecom_choose_calls(&recording, most_calls, &choice))
        status = jf_fail_memory(err);
    if (status == JF_OK)
        status = write_run(list, &recording, source->summary, &choice,
                           unix_offset_of(&recording.run), err);
    free(choice.calls.items);
    jf_recording_free(&recording);
    return status;
}

static jf_status write_source(record_list *list, const jf_source *source, jf_error *err) {
    size_t count;
    const jf_source *nodes = jf_nodes_of(source, &count);
    for (size_t i = 0; i < count; i++)
        JF_TRY(write_node(list, &nodes[i], count, err));
    return JF_OK;
}

static bool has_components(const jf_report *report) {
    for (size_t i = 0; i < report->sensors.count; i++)
        if (report->sensors.items[i].info->in_total &&
            report->sensors.items[i].info->kind != JF_KIND_OTHER)
            return true;
    return false;
}

static jf_status write_report(const jf_report *report, const jf_format_options *options, FILE *out,
                              jf_error *err) {
    if (report->totals.is_stretch)
        return jf_fail(err, JF_UNSUPPORTED, "FECoM's records are of whole runs, not of a stretch");
    if (!has_components(report))
        return jf_fail(err, JF_UNSUPPORTED,
                       "FECoM's format is for sensors of the kinds cpu, ram and gpu, and the "
                       "recording has none");
    const jf_source *sources = report->sources.items + (options->run ? options->run - 1 : 0);
    record_list list = {.out = out, .run_count = options->run ? 1 : report->sources.count};
    while (list.run_number < list.run_count)
        JF_TRY(write_source(&list, &sources[list.run_number++], err));
    fputs("]\n", out);
    if (list.left_out && options->warn) {
        jf_line text = "";
        jf_line_append(text, "only the longest %zu calls have records, and %zu have none",
                       list.record_count, list.left_out);
        options->warn(text);
    }
    return JF_OK;
}

static jf_status take_calls(const jf_fecom_call *calls, size_t count, jf_arena *arena,
                            jf_fecom_choice *choice, jf_error *err) {
    for (size_t i = 0; i < count; i++) {
        jf_fecom_call call = calls[i];
        if (!call.name || call.start_ns < 0 || call.end_ns < call.start_ns ||
            call.end_ns > JF_TIME_LIMIT_NS)
            return jf_fail(err, JF_BAD_ARGUMENT, "call %zu has no name, or impossible times",
                           i + 1);
        call.name = jf_text_valid_utf8(arena, call.name);
        if (!call.name || !jf_array_push(&choice->calls, (jf_fecom_chosen_call){call, NULL}))
            return jf_fail_memory(err);
    }
    return JF_OK;
}

static jf_status write_calls(FILE *out, const char *path, const jf_fecom_call *calls, size_t count,
                             int64_t unix_offset_ns, jf_error *err) {
    jf_report *summary = calloc(1, sizeof *summary);
    if (!summary)
        return jf_fail_memory(err);
    jf_recording recording;
    jf_fecom_choice choice = {0};
    record_list list = {.out = out, .run_count = 1};
    jf_status status = jf_recording_load(path, JF_LAST_RUN, NULL, &recording, err);
    if (status == JF_OK)
        status = take_calls(calls, count, &recording.arena, &choice, err);
    if (status == JF_OK &&
        !(jf_choose_spans(&recording, summary) && jf_summarise(&recording, summary)))
        status = jf_fail_memory(err);
    if (status == JF_OK)
        status = write_run(&list, &recording, summary, &choice, unix_offset_ns, err);
    fputs("]\n", out);
    free(choice.calls.items);
    jf_report_free(summary);
    jf_recording_free(&recording);
    return status;
}

jf_status jf_fecom_format_calls(const char *path, const jf_fecom_call *calls, size_t count,
                                int64_t unix_offset_ns, char **text, jf_error *err) {
    if (!path || count == 0 || unix_offset_ns < -JF_TIME_LIMIT_NS ||
        unix_offset_ns > JF_TIME_LIMIT_NS)
        return jf_fail(err, JF_BAD_ARGUMENT,
                       "records need a recording, a call and a usable offset");
    jf_text_stream stream;
    JF_TRY(jf_text_stream_open(&stream, err));
    return jf_text_stream_close(
        &stream, write_calls(stream.out, path, calls, count, unix_offset_ns, err), text, err);
}

const jf_format jf_format_fecom = {
    .info = {"fecom", "FECoM's experiment file", .reads_recordings = true},
    .write = write_report,
};
