#include "analysis/live/recent.h"

#include <math.h>
#include <stdlib.h>

#include "analysis/phases.h"
#include "analysis/summary.h"
#include "base/size.h"

typedef struct {
    uint32_t label;          /* Its number in the job. */
    double calls;            /* Those that have ended, each by its share inside the stretch. */
    double ended_ns, all_ns; /* Inside the stretch: of those calls, and with the open ones. */
} tally;

typedef struct {
    const jf_latest *latest;
    jf_recording stretch;
    JF_ARRAY(tally) tallies; /* For each label of the stretch. */
    uint32_t *places;        /* For each label of the job: its number in the stretch, plus one. */
} analysis;

/* Its site becomes its number, so that rows by site are rows by label. */
static bool add_label(analysis *a, uint32_t label) {
    jf_recorded_label numbered = a->latest->job.labels.items[label];
    numbered.site = jf_arena_printf(&a->stretch.arena, "%zu", a->tallies.count);
    a->places[label] = (uint32_t)a->tallies.count + 1;
    return numbered.site && jf_array_push(&a->stretch.labels, numbered) &&
           jf_array_push(&a->tallies, (tally){.label = label});
}

static bool cut_and_tally(analysis *a, jf_recorded_span *span) {
    if (!a->places[span->label] && !add_label(a, span->label))
        return false;
    const jf_recorded_span whole = *span;
    *span = (jf_recorded_span){JF_MAX(whole.start_ns, a->stretch.run.start_ns),
                               JF_MIN(whole.end_ns, a->stretch.run.end_ns),
                               a->places[whole.label] - 1, whole.task, whole.parent_task};
    tally *sum = &a->tallies.items[span->label];
    const double inside_ns = (double)(span->end_ns - span->start_ns);
    sum->all_ns += inside_ns;
    if (whole.end_ns != JF_STILL_OPEN) {
        const double whole_ns = (double)(whole.end_ns - whole.start_ns);
        sum->calls += whole_ns > 0 ? inside_ns / whole_ns : 1;
        sum->ended_ns += inside_ns;
    }
    return true;
}

/* An open call is taken to be as long as those that have ended. */
static double calls_of(const tally *sum) {
    return sum->ended_ns > 0 ? sum->calls * sum->all_ns / sum->ended_ns : sum->calls;
}

static bool list_rows(const analysis *a, const jf_report *report, jf_recent_rows *rows) {
    for (size_t i = 0; i < report->rows.count; i++) {
        const jf_row *row = &report->rows.items[i];
        if (!*row->site || isnan(row->inclusive.joules))
            continue;
        const tally *sum = &a->tallies.items[strtoul(row->site, NULL, 10)];
        const double calls = calls_of(sum);
        const jf_energy *energy = &row->inclusive;
        if (calls > 0 &&
            !jf_array_push(
                rows, (jf_recent_row){a->latest->job.labels.items[sum->label],
                                      {a->stretch.run.end_ns, calls, energy->joules / calls,
                                       energy->net_joules / calls, energy->net_joules_low / calls,
                                       energy->net_joules_high / calls, row->resolved,
                                       report->totals.estimated}}))
            return false;
    }
    return true;
}

bool jf_find_recent_joules(const jf_latest *latest, int64_t until_ns, size_t most_items,
                           jf_recent_rows *rows) {
    analysis a = {latest, .places = calloc(latest->job.labels.count + 1, sizeof *a.places)};
    jf_report *report = calloc(1, sizeof *report);
    bool ok = report && a.places && jf_latest_stretch(latest, until_ns, most_items, &a.stretch);
    jf_drop_marks(&a.stretch.threads, latest->job.labels.items);
    for (size_t t = 0; ok && t < a.stretch.threads.count; t++)
        for (size_t i = 0; ok && i < a.stretch.threads.items[t].spans.count; i++)
            ok = cut_and_tally(&a, &a.stretch.threads.items[t].spans.items[i]);
    if (ok && a.tallies.count > 0) {
        *report = (jf_report){.key = JF_BY_SITE, .is_recent = true};
        ok = jf_summarise(&a.stretch, report) && list_rows(&a, report, rows);
    }
    jf_report_free(report);
    jf_recording_free(&a.stretch);
    free(a.tallies.items);
    free(a.places);
    return ok;
}
