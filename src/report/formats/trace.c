/* Chrome's trace events, which Perfetto opens. docs/formats/trace.md describes them. */
#include "report/trace/trace.h"

#include <math.h>

#include "analysis/cluster/sum.h"
#include "base/size.h"
#include "report/formats.h"
#include "report/open/reopen.h"
#include "report/run_titles.h"

/* For all the runs together. They make a file of about 150 MB, which a browser can still hold. */
enum { MOST_CALLS = 500000, MOST_MARKS = 100000, MOST_READINGS = 300000 };

/* Enough for nanoseconds in a week. */
#define EVENT_FLAGS (JSON_COMPACT | JSON_REAL_PRECISION(15))

bool jf_trace_write(jf_trace *trace, json_t *event) {
    fputs(trace->event_count++ ? ",\n" : "\n", trace->out);
    const bool ok = event && json_dumpf(event, trace->out, EVENT_FLAGS) == 0;
    json_decref(event);
    return ok;
}

bool jf_trace_name(jf_trace *trace, jf_trace_place place, const char *kind, const char *name) {
    return place.process && place.thread &&
           jf_trace_write(trace,
                          json_pack("{ss ss sI sI s{ss}}", "ph", "M", "name", kind, "pid",
                                    place.process, "tid", place.thread, "args", "name", name));
}

typedef struct {
    size_t count;   /* Each node of a job counts as one. */
    int64_t number; /* Of the run that is being written. */
    double calls;   /* Of all those runs. */
    size_t left_out;
} chosen_runs;

static double count_calls(const jf_report *run) {
    double calls = 0;
    for (size_t i = 0; i < run->rows.count; i++)
        calls += run->rows.items[i].calls;
    return calls;
}

static jf_status write_marks(jf_trace *trace, const jf_source *source, jf_row_key key,
                             chosen_runs *runs, jf_error *err) {
    jf_recording recording;
    jf_status status = jf_source_load(source, key, &recording, err);
    if (status == JF_OK &&
        !jf_trace_write_spans(trace, &recording, key, MOST_MARKS / JF_MAX(runs->count, 1),
                              &runs->left_out))
        status = jf_fail_memory(err);
    jf_recording_free(&recording);
    return status;
}

static jf_status write_run(jf_trace *trace, const jf_source *source, const jf_recording *recording,
                           chosen_runs *runs, jf_error *err) {
    const jf_report *summary = trace->summary = source->summary;
    const size_t run_count = JF_MAX(runs->count, 1);
    const char *title = jf_run_title(source, &trace->arena);
    trace->run_prefix =
        run_count == 1 ? ""
        : title ? jf_arena_printf(&trace->arena, "run %lld (%s): ", (long long)runs->number, title)
                : NULL;
    const double most_calls = runs->calls > MOST_CALLS
                                  ? round(MOST_CALLS * count_calls(summary) / runs->calls)
                                  : MOST_CALLS;
    if (!trace->run_prefix || !jf_tracks_make(recording, summary, &trace->tracks) ||
        !jf_trace_write_sensors(trace, MOST_READINGS / run_count) ||
        !jf_trace_write_spans(trace, recording, JF_BY_NAME, (size_t)most_calls, &runs->left_out))
        return jf_fail_memory(err);
    if (summary->has_epochs)
        JF_TRY(write_marks(trace, source, JF_BY_EPOCH, runs, err));
    return summary->has_phases ? write_marks(trace, source, JF_BY_PHASE, runs, err) : JF_OK;
}

static jf_status write_node(jf_trace *trace, const jf_source *node, chosen_runs *runs,
                            jf_error *err) {
    jf_recording recording;
    jf_status status = jf_source_load(node, JF_BY_NAME, &recording, err);
    trace->tracks = (jf_tracks){0};
    if (status == JF_OK)
        status = write_run(trace, node, &recording, runs, err);
    jf_tracks_free(&trace->tracks);
    jf_recording_free(&recording);
    return status;
}

static jf_status write_runs(jf_trace *trace, const jf_report *report, size_t only_run,
                            size_t *left_out, jf_error *err) {
    const jf_source *sources = report->sources.items;
    const jf_source *first = sources + (only_run ? only_run - 1 : 0),
                    *end = sources + (only_run ? only_run : report->sources.count);
    chosen_runs runs = {0};
    for (const jf_source *source = first; source < end; source++) {
        runs.calls += count_calls(source->summary);
        runs.count += JF_MAX(source->summary->sources.count, 1);
    }
    trace->run = first - sources;
    for (const jf_source *source = first; source < end; source++) {
        size_t count;
        const jf_source *nodes = jf_nodes_of(source, &count);
        runs.number = source - sources + 1;
        for (size_t i = 0; i < count; i++) {
            trace->run++;
            JF_TRY(write_node(trace, &nodes[i], &runs, err));
        }
    }
    *left_out = runs.left_out;
    return JF_OK;
}

/* Viewers hide a trace's metadata, so the warning is an event too. */
static bool warn_about_limit(jf_trace *trace, const jf_format_options *options, size_t left_out,
                             json_t *warnings) {
    const char *text = jf_arena_printf(
        &trace->arena,
        "The trace leaves out the %zu shortest spans, to stay small enough to open. "
        "A stretch from --from and --to shows more of them.",
        left_out);
    if (text && options->warn)
        options->warn(text);
    return json_array_append_new(warnings, json_string(text)) == 0 &&
           jf_trace_write(trace, json_pack("{ss ss ss ss si si so}", "ph", "i", "s", "g", "cat",
                                           "warning", "name", text, "pid", 0, "tid", 0, "ts",
                                           jf_trace_time(trace, trace->summary->window.start_ns)));
}

static bool write_ending(jf_trace *trace, const jf_report *report, const jf_format_options *options,
                         size_t left_out) {
    json_t *warnings = JF_JSON_LIST(report->warnings, jf_json_text_item);
    const bool is_warned = left_out == 0 || warn_about_limit(trace, options, left_out, warnings);
    json_t *metadata = json_pack("{ss sb sI so}", "program", report->totals.program, "estimated",
                                 report->totals.estimated, "spans_left_out", (json_int_t)left_out,
                                 "warnings", warnings);
    fputs("\n],\"displayTimeUnit\":\"ms\",\"otherData\":", trace->out);
    const bool ok = is_warned && metadata && json_dumpf(metadata, trace->out, EVENT_FLAGS) == 0;
    fputs("}\n", trace->out);
    json_decref(metadata);
    return ok;
}

static jf_status write_report(const jf_report *report, const jf_format_options *options, FILE *out,
                              jf_error *err) {
    jf_trace trace = {.out = out};
    jf_report *reopened = NULL;
    size_t left_out = 0;
    jf_status status =
        report->has_views ? JF_OK : jf_report_reopen(report, JF_BY_SITE, &reopened, err);
    fputs("{\"traceEvents\":[", out);
    if (status == JF_OK)
        status = write_runs(&trace, reopened ? reopened : report, options->run, &left_out, err);
    if (status == JF_OK && !write_ending(&trace, report, options, left_out))
        status = jf_fail_memory(err);
    jf_trace_ids_free(&trace.ids);
    jf_arena_free(&trace.arena);
    jf_report_free(reopened);
    return status;
}

const jf_format jf_format_trace = {
    .info = {"trace", "a trace for Perfetto", .reads_recordings = true, .is_for_charts = true},
    .write = write_report,
};
