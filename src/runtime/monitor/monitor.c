/* Subjects, and what is added to their histories. */
#include "runtime/monitor/monitor.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/hash.h"
#include "ops/difference.h"

/* A graph of very many nodes gets shorter histories by default, to keep within this many points. */
enum { DEFAULT_LENGTH = 256, SHORTEST_DEFAULT_LENGTH = 16, POINTS_OF_ALL_NODES = 400000 };
enum { LONGEST_LENGTH = 1 << 20, FEWEST_BASELINES = 3, MOST_BASELINES = 24 };
static const double DEFAULT_DRIFT_FACTOR = 2;

/* An interrupt can take longer than a small operator does, and rounding errs by the last. */
static const jf_drift_rule RULES[JF_RING_COUNT] = {
    [JF_RING_LATENCY] = {JF_MOST_BLOCK_VALUES, .least_rise = 20e-6},
    [JF_RING_ENERGY] = {.block_values = 1},
    [JF_RING_ERROR] = {1, .least_rise = 1e-6},
};

static char *append_text(char **end, const char *text) {
    char *copy = *end;
    *end = stpcpy(copy, text) + 1;
    return copy;
}

/* It is one block of memory, which never grows. */
static jf_subject *new_subject(const jf_monitor *monitor, const char *name, const char *type,
                               const char *result) {
    const size_t long_ring = monitor->history_length, short_ring = jf_divide_up(long_ring, 4);
    jf_subject *subject =
        calloc(1, sizeof *subject + monitor->baseline_count * sizeof(jf_baseline) +
                      (long_ring + 2 * short_ring) * sizeof(jf_observation) + strlen(name) +
                      strlen(type) + strlen(result) + 3);
    if (!subject)
        return NULL;
    subject->baselines = (jf_baseline *)(subject + 1);
    jf_observation *items = (jf_observation *)(subject->baselines + monitor->baseline_count);
    for (int ring = 0; ring < JF_RING_COUNT; items += subject->rings[ring++].capacity)
        subject->rings[ring] =
            (jf_ring){items, .capacity = ring == JF_RING_LATENCY ? long_ring : short_ring};
    char *texts = (char *)items;
    subject->state.name = append_text(&texts, name);
    subject->state.type = append_text(&texts, type);
    subject->result = append_text(&texts, result);
    subject->label = jf_label_get(name, type, monitor->site);
    return subject;
}

static jf_status check_options(const jf_session_options *options, jf_error *err) {
    if (options->history_length > LONGEST_LENGTH)
        return jf_fail(err, JF_BAD_ARGUMENT, "a history can have %d points at most, not %zu",
                       LONGEST_LENGTH, options->history_length);
    if (!(options->check_share <= 1))
        return jf_fail(err, JF_BAD_ARGUMENT, "check_share is %g, but must be 1 at most",
                       options->check_share);
    if (options->drift_factor != 0 && !(options->drift_factor > 1))
        return jf_fail(err, JF_BAD_ARGUMENT, "drift_factor is %g, but must be above 1",
                       options->drift_factor);
    return JF_OK;
}

jf_status jf_monitor_create(const jf_graph *graph, const jf_session_options *options,
                            const jf_context *context, jf_choices *choices, jf_monitor **made,
                            jf_error *err) {
    JF_TRY(check_options(options, err));
    jf_monitor *monitor = *made = calloc(1, sizeof *monitor);
    if (!monitor)
        return jf_fail_memory(err);
    const size_t nodes = graph->nodes.count + 1;
    const size_t fitting =
        JF_MAX(JF_MIN(POINTS_OF_ALL_NODES / nodes, DEFAULT_LENGTH), SHORTEST_DEFAULT_LENGTH);
    monitor->graph = graph;
    monitor->site = context->site;
    monitor->level = context->level;
    monitor->backend = context->backend;
    monitor->choices = choices;
    monitor->history_length = options->history_length ? options->history_length : fitting;
    monitor->baseline_count = JF_MAX(fitting * MOST_BASELINES / DEFAULT_LENGTH, FEWEST_BASELINES);
    monitor->check_share = options->check_share;
    monitor->drift_factor =
        options->drift_factor != 0 ? options->drift_factor : DEFAULT_DRIFT_FACTOR;
    monitor->max_error = options->max_error;
    monitor->widens = options->widens;
    monitor->next_check_run = 2; /* The first result is not kept waiting. */
    monitor->bucket_count = nodes + DEFAULT_LENGTH;
    monitor->buckets = calloc(monitor->bucket_count, sizeof *monitor->buckets);
    monitor->whole = monitor->last = new_subject(monitor, "jouleflow.Session.run", "", "");
    return monitor->buckets && monitor->whole ? jf_monitor_keep_plan(monitor, options->plan, err)
                                              : jf_fail_memory(err);
}

void jf_monitor_free(jf_monitor *monitor) {
    if (!monitor)
        return;
    for (jf_subject *subject = monitor->whole, *next; subject; subject = next) {
        next = subject->next;
        free(subject);
    }
    jf_tuned_plan_free(monitor->plan);
    free((void *)monitor->buckets);
    free(monitor);
}

static jf_subject *_Atomic *bucket_of(const jf_monitor *monitor, const char *name) {
    return &monitor->buckets[jf_hash_bytes(name, strlen(name)) % monitor->bucket_count];
}

jf_subject *jf_monitor_look_up(const jf_monitor *monitor, const char *name) {
    jf_subject *subject = *bucket_of(monitor, name);
    while (subject && strcmp(subject->state.name, name) != 0)
        subject = subject->next_in_bucket;
    return subject;
}

jf_subject *jf_monitor_subject(jf_monitor *monitor, const char *name, const char *type,
                               const char *result) {
    jf_subject *subject = jf_monitor_look_up(monitor, name);
    if (subject)
        return subject;
    subject = new_subject(monitor, name, type, result);
    if (!subject)
        return NULL;
    jf_subject *_Atomic *bucket = bucket_of(monitor, name);
    subject->next_in_bucket = *bucket;
    monitor->last->next = subject;
    monitor->last = subject;
    *bucket = subject;
    return subject;
}

/* Work is of one kind if it runs in the same way, and its size is the same within about a fifth.
 * Errors do not depend on the size. */
static uint32_t kind_of_work(jf_ring_kind ring, const jf_observation *seen) {
    const float size = seen->operations + seen->bytes + 1;
    uint32_t bits;
    memcpy(&bits, &size, sizeof bits);
    const uint64_t way = (uint64_t)ring << 8 | (uint64_t)seen->precision << 4 | seen->device;
    const uint64_t amount =
        ring == JF_RING_ERROR ? 0 : (uint64_t)(bits >> 21) << 16 | seen->threads;
    return (uint32_t)jf_hash_mix(way << 32 | amount) | 1;
}

static jf_drift *drift_for(const jf_monitor *monitor, jf_subject *subject, jf_ring_kind ring,
                           const jf_observation *seen) {
    const uint32_t kind = kind_of_work(ring, seen);
    jf_baseline *found = subject->baselines, *end = found + monitor->baseline_count;
    /* The rare kinds are not pushed out by the latencies of many shapes. */
    const size_t rare = monitor->baseline_count / 6 + 1;
    found += ring == JF_RING_LATENCY ? 2 * rare : ring == JF_RING_ENERGY ? rare : 0;
    end = ring == JF_RING_LATENCY ? end : found + rare;
    for (jf_baseline *baseline = found; baseline < end && found->kind != kind; baseline++)
        if (baseline->kind == kind || baseline->last_used < found->last_used)
            found = baseline;
    if (found->kind != kind)
        *found = (jf_baseline){.kind = kind};
    found->last_used = subject->rings[ring].added;
    return &found->drift;
}

void jf_monitor_observe(jf_monitor *monitor, jf_subject *subject, jf_ring_kind kind,
                        jf_observation seen) {
    static const jf_history_kind histories[] = {JF_HISTORY_LATENCY, JF_HISTORY_ENERGY,
                                                JF_HISTORY_ERROR};
    if (!subject)
        return;
    jf_ring *ring = &subject->rings[kind];
    ring->items[ring->added % ring->capacity] = seen;
    ring->added++;
    if (kind == JF_RING_LATENCY) {
        subject->state.runs++;
        subject->state.precision = (jf_precision)seen.precision;
        subject->state.device = (jf_device)seen.device;
        subject->operations_since_energy += seen.operations;
        subject->bytes_since_energy += seen.bytes;
        subject->runs_since_energy++;
    }
    if (seen.unresolved && !seen.estimated)
        return;
    jf_drift *drift = drift_for(monitor, subject, kind, &seen);
    jf_drift_rule rule = RULES[kind];
    rule.factor = monitor->drift_factor;
    if (kind == JF_RING_ERROR)
        subject->error_baseline = drift->baseline;
    if (jf_drift_add(drift, rule, seen.value)) {
        subject->state.drifts++;
        jf_monitor_raise(monitor, (jf_alert){JF_ALERT_DRIFT, subject, histories[kind],
                                             drift->median, drift->baseline, NULL});
    }
}

void jf_subject_count_faults(jf_subject *subject, unsigned faults) {
    if (!subject)
        return;
    subject->state.inspections++;
    subject->state.nans += (faults & JF_FAULT_NAN) != 0;
    subject->state.overflows += (faults & JF_FAULT_OVERFLOW) != 0;
}

void jf_monitor_reset_baselines(jf_monitor *monitor) {
    jf_fork_lock_take(&monitor->lock);
    for (jf_subject *subject = monitor->whole; subject; subject = subject->next)
        memset(subject->baselines, 0, monitor->baseline_count * sizeof(jf_baseline));
    jf_fork_lock_give(&monitor->lock);
}
