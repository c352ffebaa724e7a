#include "analysis/stretch.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "analysis/isolation.h"
#include "base/clock.h"
#include "base/size.h"

/* With fewer counts than this, one on the wrong side of an edge moves a figure by over a tenth. */
enum { FEWEST_COUNTS = 10 };

/* A stretch may hold no idle time, or too little, so it takes each baseline from the whole run. */
static bool keep_baselines(jf_recording *recording) {
    jf_report *whole = calloc(1, sizeof *whole);
    if (!whole)
        return false;
    whole->is_recent = true;
    const bool ok = jf_summarise(recording, whole);
    for (size_t i = 0; ok && i < recording->series.count; i++)
        recording->series.items[i].kept_idle = whole->idle_of_series[i];
    jf_report_free(whole);
    return ok;
}

/* An instant on the edge between two stretches belongs to the later. */
static bool holds(const jf_recording *stretch, int64_t time_ns) {
    return (!stretch->run.starts_late || time_ns >= stretch->run.start_ns) &&
           (!stretch->run.ends_early || time_ns < stretch->run.end_ns);
}

static void cut_spans(const jf_recording *stretch, jf_recorded_thread *thread) {
    size_t kept = 0;
    for (size_t i = 0; i < thread->spans.count; i++) {
        jf_recorded_span span = thread->spans.items[i];
        const bool starts_within = holds(stretch, span.start_ns);
        span.start_ns = JF_MAX(span.start_ns, stretch->run.start_ns);
        span.end_ns = JF_MIN(span.end_ns, stretch->run.end_ns);
        if (starts_within || span.start_ns < span.end_ns)
            thread->spans.items[kept++] = span;
    }
    thread->spans.count = kept;
}

void jf_cut_spans(jf_recording *recording, jf_window window) {
    jf_run_info *run = &recording->run;
    run->starts_late = window.start_ns > run->start_ns;
    run->ends_early = window.end_ns < run->end_ns;
    run->start_ns = window.start_ns;
    run->end_ns = window.end_ns;
    for (size_t i = 0; (run->starts_late || run->ends_early) && i < recording->threads.count; i++)
        cut_spans(recording, &recording->threads.items[i]);
}

/* An isolated call is judged with its wait and its tail, so it is none if either is cut. */
static void break_cut_isolations(const jf_recording *stretch, jf_recorded_thread *thread) {
    for (size_t i = 0; i < thread->spans.count; i++) {
        jf_recorded_span *span = &thread->spans.items[i];
        const char *name = stretch->labels.items[span->label].name;
        if (span->start_ns == span->end_ns)
            continue;
        if (!holds(stretch, span->start_ns) && strcmp(name, JF_SETTLING_NAME) == 0)
            span->end_ns--;
        else if (!holds(stretch, span->end_ns) && strcmp(name, JF_TAIL_NAME) == 0)
            span->start_ns++;
    }
}

static void cut_values(jf_recording *stretch) {
    size_t kept = 0;
    for (size_t i = 0; i < stretch->values.count; i++)
        if (holds(stretch, stretch->values.items[i].time_ns))
            stretch->values.items[kept++] = stretch->values.items[i];
    stretch->values.count = kept;
}

static double share_within(const jf_recording *stretch, jf_recorded_count count) {
    if (count.reach_ns == 0)
        return holds(stretch, count.time_ns);
    const int64_t within_ns = JF_MIN(count.time_ns + count.reach_ns, stretch->run.end_ns) -
                              JF_MAX(count.time_ns - count.reach_ns, stretch->run.start_ns);
    return (double)within_ns / 2 / (double)count.reach_ns;
}

static bool cut_counts(jf_recording *stretch, jf_report *report) {
    struct {
        size_t inside, outside;
    } *of_label = calloc(stretch->labels.count + 1, sizeof *of_label);
    if (!of_label)
        return false;
    size_t kept = 0;
    for (size_t i = 0; i < stretch->counts.count; i++) {
        jf_recorded_count count = stretch->counts.items[i];
        const double share = share_within(stretch, count);
        if (share > 0) {
            count.amount *= share;
            stretch->counts.items[kept++] = count;
            of_label[count.label].inside += count.reach_ns > 0 ? FEWEST_COUNTS : 1;
        } else {
            of_label[count.label].outside++;
        }
    }
    if (kept < stretch->counts.count && !stretch->run.counts_are_timed)
        jf_report_warn(report, "This recording dates its counts up to half a second late, so those "
                               "near the edges of the stretch may be on the wrong side.");
    stretch->counts.count = kept;
    for (size_t i = 0; i < stretch->labels.count; i++)
        if (of_label[i].outside > 0 && of_label[i].inside > 0 && of_label[i].inside < FEWEST_COUNTS)
            jf_report_warn(
                report,
                "The stretch holds fewer than %d counts of %s. Work that crosses its "
                "edges is counted on one side, which the figures per unit do not allow for.",
                FEWEST_COUNTS, stretch->labels.items[i].name);
    free(of_label);
    return true;
}

bool jf_summarise_stretch(jf_recording *recording, double from_s, double to_s, jf_report *report) {
    if (!keep_baselines(recording))
        return false;
    jf_run_info *run = &recording->run;
    const int64_t job_start_ns = run->start_ns;
    recording->run.starts_late = from_s > 0;
    recording->run.ends_early = to_s < jf_seconds(run->end_ns - job_start_ns);
    if (recording->run.ends_early)
        run->end_ns = job_start_ns + llround(to_s * 1e9);
    run->start_ns = JF_MIN(job_start_ns + llround(from_s * 1e9), run->end_ns);
    for (size_t i = 0; i < recording->threads.count; i++) {
        break_cut_isolations(recording, &recording->threads.items[i]);
        cut_spans(recording, &recording->threads.items[i]);
    }
    cut_values(recording);
    const bool ok = cut_counts(recording, report) && jf_summarise(recording, report);
    report->totals.is_stretch = true;
    report->totals.from_s = from_s;
    report->totals.to_s = jf_seconds(run->end_ns - job_start_ns);
    return ok;
}
