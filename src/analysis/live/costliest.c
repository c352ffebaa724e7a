#include "analysis/live/costliest.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "analysis/phases.h"
#include "analysis/summary.h"
#include "base/clock.h"
#include "base/size.h"

/* A row with less of the joules than this is noise. */
static const double LEAST_SHARE = 1e-4;

static void cut_spans(jf_recording *stretch) {
    for (size_t t = 0; t < stretch->threads.count; t++) {
        jf_recorded_thread *thread = &stretch->threads.items[t];
        for (size_t i = 0; i < thread->spans.count; i++) {
            jf_recorded_span *span = &thread->spans.items[i];
            span->start_ns = JF_MAX(span->start_ns, stretch->run.start_ns);
            span->end_ns = JF_MIN(span->end_ns, stretch->run.end_ns);
        }
    }
}

static jf_costly_call call_of(const jf_totals *totals, const jf_row *row) {
    const double seconds = totals->seconds;
    jf_costly_call call = {.watts = {NAN, NAN},
                           .net_watts = row->own.net_joules / seconds,
                           .net_watts_low = row->own.net_joules_low / seconds,
                           .net_watts_high = row->own.net_joules_high / seconds,
                           .calls_per_s = row->calls / seconds,
                           .resolved = jf_is_resolved(&row->own)};
    for (int kind = 0; kind < JF_KIND_COUNT; kind++)
        jf_add_part(kind == JF_KIND_CPU && totals->estimated ? &call.watts.estimated
                                                             : &call.watts.measured,
                    row->by_kind[kind].joules / seconds);
    const size_t length = strlen(row->name);
    const size_t skipped = length < sizeof call.name ? 0 : length - (sizeof call.name - 1);
    snprintf(call.name, sizeof call.name, "%s", row->name + skipped);
    return call;
}

static void list_calls(const jf_report *report, jf_costliest *found) {
    const jf_totals *totals = &report->totals;
    found->seconds = totals->seconds;
    for (size_t i = 0; i < report->sensors.count; i++) {
        const jf_sensor_totals *sensor = &report->sensors.items[i];
        if (sensor->info->in_total)
            jf_add_part(sensor->info->estimated ? &found->watts.estimated : &found->watts.measured,
                        sensor->energy.joules / totals->seconds);
    }
    for (size_t i = 0; i < report->rows.count && found->count < JF_COSTLIEST_CALLS; i++)
        if (report->rows.items[i].own.joules > LEAST_SHARE * totals->energy.joules)
            found->calls[found->count++] = call_of(totals, &report->rows.items[i]);
}

void jf_find_costliest(const jf_latest *latest, int64_t until_ns, size_t most_items,
                       jf_costliest *found) {
    *found = (jf_costliest){.watts = {NAN, NAN}};
    jf_recording stretch;
    jf_report *report = calloc(1, sizeof *report);
    bool ok = jf_latest_stretch(latest, until_ns, most_items, &stretch) && report &&
              stretch.run.start_ns < stretch.run.end_ns;
    for (size_t i = 0; ok && i < latest->job.labels.count; i++)
        ok = jf_array_push(&stretch.labels, latest->job.labels.items[i]);
    if (ok) {
        jf_drop_marks(&stretch.threads, stretch.labels.items);
        cut_spans(&stretch);
        *report = (jf_report){.key = JF_BY_NAME, .is_recent = true};
        if (jf_summarise(&stretch, report))
            list_calls(report, found);
    }
    jf_report_free(report);
    jf_recording_free(&stretch);
}
