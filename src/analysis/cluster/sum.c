#include "analysis/cluster/sum.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "analysis/counts.h"
#include "analysis/run_notes.h"
#include "analysis/runs/repeats.h"
#include "analysis/runs/shared_warnings.h"
#include "analysis/runs/views.h"
#include "base/size.h"

/* Nodes' errors are independent, but for an estimate, and where the fit cannot tell rows apart. */
static void add_energy(jf_energy *sum, jf_energy part, bool errors_are_common) {
    if (isnan(part.joules) || isnan(sum->joules)) {
        *sum = isnan(part.joules) ? *sum : part;
        return;
    }
    const double below[] = {sum->net_joules - sum->net_joules_low,
                            part.net_joules - part.net_joules_low};
    const double above[] = {sum->net_joules_high - sum->net_joules,
                            part.net_joules_high - part.net_joules};
    sum->joules += part.joules;
    sum->net_joules += part.net_joules;
    sum->net_joules_low =
        sum->net_joules - (errors_are_common ? below[0] + below[1] : hypot(below[0], below[1]));
    sum->net_joules_high =
        sum->net_joules + (errors_are_common ? above[0] + above[1] : hypot(above[0], above[1]));
}

static void add_row(jf_row *sum, const jf_row *row, bool estimated) {
    const bool errors_are_common = estimated || !row->resolved || !sum->resolved;
    if (strcmp(sum->type, row->type) != 0)
        sum->type = "";
    if (isnan(sum->argument_bytes)) {
        sum->argument_bytes = row->argument_bytes;
        sum->argument_shapes = row->argument_shapes;
    } else if (!isnan(row->argument_bytes) && row->calls > 0) {
        sum->argument_bytes +=
            (row->argument_bytes - sum->argument_bytes) * row->calls / (sum->calls + row->calls);
    }
    sum->calls += row->calls;
    sum->seconds += row->seconds;
    sum->own_seconds += row->own_seconds;
    sum->own_seconds_error += row->own_seconds_error;
    sum->error_joules = errors_are_common ? sum->error_joules + row->error_joules
                                          : hypot(sum->error_joules, row->error_joules);
    add_energy(&sum->own, row->own, errors_are_common);
    add_energy(&sum->inclusive, row->inclusive, errors_are_common);
    for (int kind = 0; kind < JF_KIND_COUNT; kind++)
        add_energy(&sum->by_kind[kind], row->by_kind[kind], errors_are_common);
    sum->resolved = (sum->resolved || row->resolved) && jf_is_resolved(&sum->own);
}

static bool sum_rows(jf_report *job, jf_row_key key) {
    jf_rows *sums = key == job->key ? &job->rows : &job->views[key];
    jf_text_set keys = {0};
    jf_arena scratch = {0};
    bool ok = true;
    for (size_t i = 0; ok && i < job->sources.count; i++) {
        jf_report *node = job->sources.items[i].summary;
        jf_rows *rows = key == job->key ? &node->rows : &node->views[key];
        ok = jf_match_rows(&keys, &scratch, rows->items, rows->count);
        for (size_t r = 0; ok && r < rows->count; r++) {
            if (rows->items[r].id > sums->count)
                ok = jf_array_push(sums, rows->items[r]);
            else
                add_row(&sums->items[rows->items[r].id - 1], &rows->items[r],
                        node->totals.estimated);
        }
        if (key != job->key) {
            free(rows->items);
            *rows = (jf_rows){0};
        }
    }
    jf_text_set_free(&keys);
    jf_arena_free(&scratch);
    return ok;
}

/* The sensors of one name on all nodes are shown as one, whose idle power is a mean over the job.
 */
static bool add_sensor(jf_report *job, jf_sensor_totals sensor, double time_share) {
    const jf_sensor_info *info = sensor.info;
    sensor.idle_watts *= time_share;
    sensor.idle = (jf_idle_statistics){NAN, NAN, NAN, NAN, NAN, NAN};
    for (size_t i = 0; i < job->sensors.count; i++) {
        jf_sensor_totals *sum = &job->sensors.items[i];
        if (strcmp(sum->info->name, info->name) != 0 || sum->info->kind != info->kind ||
            sum->info->estimated != info->estimated || sum->info->in_total != info->in_total)
            continue;
        sum->idle_watts += sensor.idle_watts;
        sum->gap_seconds += sensor.gap_seconds;
        add_energy(&sum->energy, sensor.energy, info->estimated);
        return true;
    }
    return jf_array_push(&job->sensors, sensor);
}

static bool add_finding(jf_report *job, jf_finding finding, const char *node_name) {
    for (size_t i = 0; i < job->findings.count; i++) {
        jf_finding *known = &job->findings.items[i];
        if (strcmp(known->title, finding.title) == 0) {
            known->joules += finding.joules;
            known->estimated |= finding.estimated;
            return true;
        }
    }
    finding.evidence = jf_arena_printf(&job->arena, "First on %s: %s", node_name, finding.evidence);
    return finding.evidence && jf_array_push(&job->findings, finding);
}

static bool add_script(jf_report *job, jf_recorded_script script) {
    for (size_t i = 0; i < job->scripts.count; i++)
        if (strcmp(job->scripts.items[i].name, script.name) == 0)
            return true;
    return jf_array_push(&job->scripts, script);
}

static void add_totals(jf_report *job, const jf_report *node) {
    jf_totals *totals = &job->totals;
    add_energy(&totals->energy, node->totals.energy, node->totals.estimated);
    add_energy(&totals->calls, node->totals.calls, node->totals.estimated);
    totals->error_joules = hypot(totals->error_joules, node->totals.error_joules);
    totals->estimated |= node->totals.estimated;
    totals->settled &= node->totals.settled;
    job->assumed_idle_joules += node->assumed_idle_joules;
    job->has_phases |= node->has_phases;
    job->has_epochs |= node->has_epochs;
    job->largest_argument_bytes = fmax(job->largest_argument_bytes, node->largest_argument_bytes);
}

static bool add_node(jf_report *job, const jf_source *source) {
    const jf_report *node = source->summary;
    const double time_share =
        job->totals.seconds > 0 ? node->totals.seconds / job->totals.seconds : 1;
    add_totals(job, node);
    bool ok = jf_merge_notes(&job->notes, &node->notes, &job->arena);
    for (size_t i = 0; ok && i < node->sensors.count; i++)
        ok = add_sensor(job, node->sensors.items[i], time_share);
    for (size_t i = 0; ok && i < node->findings.count; i++)
        ok = add_finding(job, node->findings.items[i], source->stay->node_name);
    for (size_t i = 0; ok && i < node->scripts.count; i++)
        ok = add_script(job, node->scripts.items[i]);
    for (size_t i = 0; ok && i < node->isolated.count; i++)
        ok = jf_array_push(&job->isolated, node->isolated.items[i]);
    return ok;
}

/* Each is that of the lowest rank that has it, in the last segment that does. */
static bool choose_metrics(jf_report *job) {
    const jf_source *nodes = job->sources.items;
    jf_text_set names = {0};
    bool ok = true;
    for (size_t end = job->sources.count, first; end > 0; end = first) {
        first = end - 1;
        while (first > 0 &&
               jf_segment_of(nodes[first - 1].stay) == jf_segment_of(nodes[first].stay))
            first--;
        for (const jf_source *node = nodes + first; node < nodes + end; node++) {
            for (size_t i = 0; ok && i < node->summary->metrics.count; i++) {
                const jf_metric_mean metric = node->summary->metrics.items[i];
                uint32_t number;
                ok = jf_text_set_add(&names, metric.name, strlen(metric.name), &number) &&
                     (number < job->metrics.count || jf_array_push(&job->metrics, metric));
            }
        }
    }
    jf_text_set_free(&names);
    return ok;
}

/* Each segment gives a history from the first node that has it. */
static bool choose_histories(jf_report *job) {
    jf_text_set keys = {0};
    bool ok = true;
    for (size_t n = 0; n < job->sources.count; n++) {
        const jf_source *node = &job->sources.items[n];
        for (size_t i = 0; ok && i < node->summary->histories.count; i++) {
            const jf_recorded_history history = node->summary->histories.items[i];
            uint32_t number;
            ok = jf_row_number(&keys, (size_t)jf_segment_of(node->stay), history.subject,
                               history.quantity, &number) &&
                 (number < job->histories.count || jf_array_push(&job->histories, history));
        }
    }
    jf_text_set_free(&keys);
    return ok;
}

bool jf_sum_nodes(jf_report *job, double seconds) {
    const jf_report *first = job->sources.items[0].summary;
    job->totals = first->totals;
    job->totals.seconds = seconds;
    job->totals.error_joules = 0;
    job->totals.energy = job->totals.calls = (jf_energy){NAN, NAN, NAN, NAN};
    job->job_id = first->job_id;
    job->node_id = first->node_id;
    job->study = first->study;
    job->recorded_start_ns = first->recorded_start_ns;
    job->net_watts_per_cpu = first->net_watts_per_cpu;
    job->trade_off = first->trade_off;
    job->provenance = jf_provenance_of_runs(job);
    jf_arena scratch = {0};
    bool ok = jf_gather_warnings(job, &scratch) && jf_sum_counts_of_sources(job) &&
              choose_metrics(job) && choose_histories(job) &&
              (!jf_is_by_mark(job->key) || sum_rows(job, job->key));
    jf_arena_free(&scratch);
    for (int key = 0; ok && key < JF_CALL_KEY_COUNT; key++)
        ok = sum_rows(job, (jf_row_key)key);
    for (size_t i = 0; ok && i < job->sources.count; i++)
        ok = add_node(job, &job->sources.items[i]);
    return ok && !job->out_of_memory;
}
