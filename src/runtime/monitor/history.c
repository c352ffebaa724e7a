/* Reading a monitor. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/names.h"
#include "device/backend.h"
#include "runtime/monitor/monitor.h"

JF_DEFINE_NAMES(jf_history_kind, "history", "latency", "throughput", "bandwidth", "peak_share",
                "energy", "error")

const jf_subject *jf_monitor_whole(const jf_monitor *monitor) {
    return monitor->whole;
}

const jf_subject *jf_subject_next(const jf_subject *subject) {
    return subject->next;
}

size_t jf_monitor_history_length(const jf_monitor *monitor) {
    return monitor->history_length;
}

static const jf_subject *maker_of(const jf_monitor *monitor, const jf_node *node) {
    const char *result =
        node->outputs[0] == JF_NO_EDGE ? NULL : monitor->graph->edges.items[node->outputs[0]].name;
    const jf_subject *subject = result ? monitor->whole->next : NULL;
    while (subject && strcmp(subject->result, result) != 0)
        subject = subject->next;
    return subject;
}

static bool reads_result_of(const jf_node *reader, const jf_node *node) {
    for (size_t i = 0; i < reader->input_count; i++)
        if (reader->inputs[i] == node->outputs[0] && node->outputs[0] != JF_NO_EDGE)
            return true;
    return false;
}

/* A fused step gives the result of its last node, so the search follows results downstream. */
const jf_subject *jf_monitor_find(const jf_monitor *monitor, const char *name) {
    const jf_subject *subject = jf_monitor_look_up(monitor, name);
    const jf_node *followed = NULL;
    for (size_t n = 0; !subject && n < monitor->graph->nodes.count; n++) {
        const jf_node *node = &monitor->graph->nodes.items[n];
        if (node->output_count == 0)
            continue;
        if (followed ? reads_result_of(node, followed) : strcmp(node->name, name) == 0) {
            followed = node;
            subject = maker_of(monitor, node);
        }
    }
    return subject;
}

void jf_monitor_state(jf_monitor *monitor, const jf_subject *subject, jf_subject_state *state) {
    jf_fork_lock_take(&monitor->lock);
    jf_subject_state now = subject->state;
    jf_fork_lock_give(&monitor->lock);
    if (subject == monitor->whole)
        now.runs = monitor->runs;
    now.size = state->size;
    memcpy(state, &now, JF_MIN(now.size, sizeof now));
}

static double peak_of(jf_monitor *monitor, const jf_observation *seen) {
    const jf_precision precision = (jf_precision)seen->precision;
    _Atomic double *peak = &monitor->peaks[seen->device][precision];
    if (*peak == 0 && seen->device != JF_DEVICE_CPU) {
        *peak = jf_backend_peak(monitor->backend, precision);
    } else if (*peak == 0) {
        const jf_multiplier *narrow = precision == JF_PRECISION_INT8
                                          ? monitor->level->int8
                                          : jf_level_multiplier(monitor->level, precision);
        *peak = jf_multiplier_peak(narrow ? narrow : &monitor->level->kernels->fp32);
    }
    return *peak * (seen->device == JF_DEVICE_CPU ? seen->threads : 1);
}

double jf_monitor_figure(jf_monitor *monitor, const jf_observation *seen, jf_history_kind kind) {
    const double seconds = seen->value > 0 ? seen->value : NAN;
    if (kind == JF_HISTORY_THROUGHPUT)
        return seen->operations / seconds;
    if (kind == JF_HISTORY_BANDWIDTH)
        return seen->bytes / seconds;
    return kind == JF_HISTORY_PEAK_SHARE ? seen->operations / seconds / peak_of(monitor, seen)
                                         : seen->value;
}

size_t jf_monitor_history(jf_monitor *monitor, const jf_subject *subject, jf_history_kind kind,
                          jf_history_point *points, size_t capacity) {
    if (!jf_history_kind_name(kind))
        return 0;
    if (kind == JF_HISTORY_ENERGY)
        jf_monitor_fetch_energy(monitor, true);
    const jf_ring *ring = &subject->rings[kind == JF_HISTORY_ENERGY  ? JF_RING_ENERGY
                                          : kind == JF_HISTORY_ERROR ? JF_RING_ERROR
                                                                     : JF_RING_LATENCY];
    /* They wait in the caller's room, since a peak is too slow to find under the lock. */
    _Static_assert(sizeof(jf_observation) <= sizeof *points, "an observation fits in a point");
    jf_fork_lock_take(&monitor->lock);
    const size_t count = JF_MIN(jf_ring_count(ring), capacity);
    for (size_t i = 0; i < count; i++)
        memcpy(&points[i], jf_ring_at(ring, count - 1 - i), sizeof(jf_observation));
    jf_fork_lock_give(&monitor->lock);
    size_t kept = 0;
    for (size_t i = 0; i < count; i++) {
        jf_observation seen;
        memcpy(&seen, &points[i], sizeof seen);
        points[kept] =
            (jf_history_point){jf_seconds(seen.time_ns), jf_monitor_figure(monitor, &seen, kind),
                               seen.estimated, !seen.unresolved};
        kept += !isnan(points[kept].value);
    }
    return kept;
}

static int compare_values(const void *left, const void *right) {
    const double a = *(const double *)left, b = *(const double *)right;
    return (a > b) - (a < b);
}

double jf_history_percentile(const jf_history_point *points, size_t count, double percent) {
    double *values = count && 0 <= percent && percent <= 100 ? calloc(count, sizeof *values) : NULL;
    if (!values)
        return NAN;
    for (size_t i = 0; i < count; i++)
        values[i] = points[i].value;
    qsort(values, count, sizeof *values, compare_values);
    const double place = percent / 100 * (double)(count - 1);
    const double low = values[(size_t)floor(place)], high = values[(size_t)ceil(place)];
    free(values);
    return low == high ? low : low + (high - low) * (place - floor(place));
}

double jf_history_trend(const jf_history_point *points, size_t count) {
    const size_t third = count / 3;
    if (third < 2)
        return NAN;
    const double earlier = jf_history_percentile(points, third, 50);
    const double later = jf_history_percentile(points + count - third, third, 50);
    return later == earlier ? 0 : earlier == 0 ? NAN : later / earlier - 1;
}
