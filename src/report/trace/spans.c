/* Calls, phases and epochs as the slices of a trace. */
#include <math.h>
#include <stdlib.h>

#include "analysis/runs/views.h"
#include "analysis/statistics.h"
#include "report/run_titles.h"
#include "report/trace/trace.h"

enum { JOULES_DIGITS = 5 };

/* The readings that straddle the edges of a shorter span are a large part of it. */
enum { FEWEST_READINGS = 10 };
static const double LEAST_COVERED_SHARE = 0.999;

typedef struct {
    jf_trace *trace;
    const jf_recording *recording;
    jf_row_key key;
    const jf_row **row_of_label; /* NULL for a mark. */
    /* Spans are kept if they are longer than this; and so many of those that are just as long. */
    double cutoff_ns;
    size_t ties_left;
    JF_ARRAY(int64_t) open_ends_ns;
} span_writer;

static double length_ns(const jf_recorded_span *span) {
    return (double)(span->end_ns - span->start_ns);
}

/* A span is never shorter than those in it, and comes before them, so it is kept if they are. */
static bool find_cutoff(span_writer *w, size_t most_spans, size_t *left_out) {
    const jf_recorded_threads *threads = &w->recording->threads;
    size_t count = 0;
    for (size_t t = 0; t < threads->count; t++)
        count += threads->items[t].spans.count;
    w->cutoff_ns = -1;
    if (count <= most_spans)
        return true;
    double *lengths_ns = calloc(count, sizeof *lengths_ns), *next = lengths_ns;
    if (!lengths_ns)
        return false;
    for (size_t t = 0; t < threads->count; t++)
        for (size_t i = 0; i < threads->items[t].spans.count; i++)
            *next++ = length_ns(&threads->items[t].spans.items[i]);
    jf_sort(lengths_ns, count);
    w->cutoff_ns = lengths_ns[count - most_spans - 1];
    for (size_t i = count - most_spans; i < count && lengths_ns[i] == w->cutoff_ns; i++)
        w->ties_left++;
    *left_out += count - most_spans;
    free(lengths_ns);
    return true;
}

static bool is_kept(span_writer *w, const jf_recorded_span *span) {
    if (length_ns(span) != w->cutoff_ns || w->ties_left == 0)
        return length_ns(span) > w->cutoff_ns;
    w->ties_left--;
    return true;
}

static bool find_rows(span_writer *w, jf_arena *scratch) {
    const jf_rows *rows = jf_rows_of_run(w->trace->summary, JF_BY_SITE);
    jf_text_set keys = {0};
    uint32_t number;
    bool ok = JF_ARENA_FILL(scratch, w->row_of_label, w->recording->labels.count);
    for (size_t i = 0; ok && !jf_is_by_mark(w->key) && i < rows->count; i++)
        ok = jf_row_number(&keys, 0, rows->items[i].name, rows->items[i].site, &number);
    for (size_t i = 0; ok && !jf_is_by_mark(w->key) && i < w->recording->labels.count; i++) {
        const jf_recorded_label *label = &w->recording->labels.items[i];
        ok = jf_row_number(&keys, 0, label->name, label->site, &number);
        w->row_of_label[i] = ok && number < rows->count ? &rows->items[number] : NULL;
    }
    jf_text_set_free(&keys);
    return ok;
}

/* What the sensors in the total saw during the span; NaN if they cannot tell. */
static double machine_joules(const jf_tracks *tracks, const jf_recorded_span *span) {
    double joules = NAN;
    for (size_t i = 0; i < tracks->powers.count; i++) {
        const jf_power_track *track = &tracks->powers.items[i];
        if (!track->sensor->info->in_total)
            continue;
        if (jf_seconds(span->end_ns - span->start_ns) <=
            FEWEST_READINGS * track->curve.resolution_s)
            return NAN;
        const jf_integral seen = jf_curve_between(&track->curve, span->start_ns, span->end_ns);
        if ((double)seen.covered_ns < LEAST_COVERED_SHARE * length_ns(span))
            return NAN;
        joules = seen.joules + (isnan(joules) ? 0 : joules);
    }
    return joules;
}

/* These give NULL for a key that json_pack is to leave out. */
static json_t *joules_or_nothing(double joules) {
    return isfinite(joules) ? jf_json_rounded(joules, JOULES_DIGITS) : NULL;
}

static const char *text_or_nothing(const char *text) {
    return *text ? text : NULL;
}

static json_t *arguments_json(const span_writer *w, const jf_recorded_span *span) {
    const jf_recorded_label *label = &w->recording->labels.items[span->label];
    const jf_row *row = w->row_of_label[span->label];
    const double share = row ? jf_seconds(span->end_ns - span->start_ns) / row->seconds : NAN;
    const jf_energy energy = row ? row->inclusive : (jf_energy){0};
    const bool is_resolved = !row || row->resolved ||
                             (row->inclusive.joules > row->own.joules && jf_is_resolved(&energy));
    return json_pack("{so* so* so* so* so* ss* ss*}", "joules_at_mean_power",
                     joules_or_nothing(share * energy.joules), "net_joules_at_mean_power",
                     joules_or_nothing(share * energy.net_joules), "machine_joules",
                     joules_or_nothing(machine_joules(&w->trace->tracks, span)), "estimated",
                     w->trace->summary->totals.estimated ? json_true() : NULL, "resolved",
                     is_resolved ? NULL : json_false(), "type",
                     row ? text_or_nothing(label->type) : NULL, "site",
                     text_or_nothing(label->site));
}

static json_t *event_json(const span_writer *w, jf_trace_place place, const jf_recorded_span *span,
                          const char *phase, int64_t time_ns) {
    return json_pack("{ss ss ss sI sI so}", "ph", phase, "cat", jf_mark_name_or(w->key, "call"),
                     "name", w->recording->labels.items[span->label].name, "pid", place.process,
                     "tid", place.thread, "ts", jf_trace_time(w->trace, time_ns));
}

/* The slices of a thread must nest. A task, or a span that crosses another, is asynchronous. */
static bool write_span(span_writer *w, jf_trace_place place, const jf_recorded_span *span) {
    while (w->open_ends_ns.count > 0 &&
           w->open_ends_ns.items[w->open_ends_ns.count - 1] <= span->start_ns)
        w->open_ends_ns.count--;
    const bool nests =
        !span->task && (w->open_ends_ns.count == 0 ||
                        span->end_ns <= w->open_ends_ns.items[w->open_ends_ns.count - 1]);
    if (nests)
        return jf_array_push(&w->open_ends_ns, span->end_ns) &&
               jf_trace_write(
                   w->trace,
                   jf_json_joined(event_json(w, place, span, "X", span->start_ns),
                                  json_pack("{so so}", "dur",
                                            jf_trace_length(span->end_ns - span->start_ns), "args",
                                            arguments_json(w, span))));
    const json_int_t id = (json_int_t)w->trace->event_count;
    return jf_trace_write(w->trace, jf_json_joined(event_json(w, place, span, "b", span->start_ns),
                                                   json_pack("{s{sI} so}", "id2", "local", id,
                                                             "args", arguments_json(w, span)))) &&
           jf_trace_write(w->trace, jf_json_joined(event_json(w, place, span, "e", span->end_ns),
                                                   json_pack("{s{sI}}", "id2", "local", id)));
}

static bool name_thread(span_writer *w, const jf_recorded_thread *thread, jf_trace_place *place) {
    jf_trace *trace = w->trace;
    const bool is_mark = jf_is_by_mark(w->key);
    place->process = jf_trace_id(
        &trace->ids, (jf_trace_actor){trace->run, thread->process_id, thread->process_id, 0});
    place->thread =
        jf_trace_id(&trace->ids, (jf_trace_actor){trace->run, thread->process_id, thread->thread_id,
                                                  is_mark ? w->key : 0});
    const char *title = jf_thread_title(w->recording, thread, &trace->arena),
               *program = trace->summary->totals.program;
    if (title && is_mark)
        title = jf_arena_printf(&trace->arena, "%ss of %s", jf_mark_name_or(w->key, ""), title);
    return jf_trace_name(trace, *place, "process_name",
                         jf_arena_printf(&trace->arena, "%s%s", trace->run_prefix,
                                         *program ? program : "job")) &&
           jf_trace_name(trace, *place, "thread_name", title);
}

bool jf_trace_write_spans(jf_trace *trace, const jf_recording *recording, jf_row_key key,
                          size_t most_spans, size_t *left_out) {
    span_writer w = {trace, recording, .key = key};
    jf_arena scratch = {0};
    bool ok = find_rows(&w, &scratch) && find_cutoff(&w, most_spans, left_out);
    for (size_t t = 0; ok && t < recording->threads.count; t++) {
        const jf_recorded_thread *thread = &recording->threads.items[t];
        jf_trace_place place = {0, 0};
        w.open_ends_ns.count = 0;
        for (size_t i = 0; ok && i < thread->spans.count; i++)
            if (is_kept(&w, &thread->spans.items[i]))
                ok = (place.thread || name_thread(&w, thread, &place)) &&
                     write_span(&w, place, &thread->spans.items[i]);
    }
    free(w.open_ends_ns.items);
    jf_arena_free(&scratch);
    return ok;
}
