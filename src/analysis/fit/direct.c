#include "analysis/fit/direct.h"

#include <math.h>
#include <stdlib.h>

#include "analysis/fit/direct_baseline.h"
#include "analysis/statistics.h"

/* The lanes of a node. The errors of its edges add up plainly, since a late sensor is late at every
 * call. */
enum { JOULES, COVERED_S, EDGE_ERROR_J };

/* With this, the 95% interval of a call that is shorter than a sample holds all that the samples
 * saw above their neighbours, even if it lies across two. */
static const double EDGE_ERROR_SHARE = 0.4;

/* How far from an edge a change of power may belong to it, in halves of the resolution. */
enum { EDGE_REACH = 4 };

typedef struct {
    int64_t time_ns;
    uint32_t node;
    int32_t step; /* 1 where a segment starts, and -1 where it ends. */
} edge;

typedef JF_ARRAY(edge) edges;

static bool add_edges(const jf_timeline *timeline, const jf_track *track, edges *list) {
    for (size_t i = 0; i < track->count; i++) {
        const jf_segment *segment = &track->segments[i];
        const uint32_t node = timeline->activities.items[segment->activity].node;
        if (!jf_array_push(list, (edge){segment->start_ns, node, 1}) ||
            !jf_array_push(list, (edge){segment->end_ns, node, -1}))
            return false;
    }
    return true;
}

static int compare_edges(const void *left, const void *right) {
    const int64_t a = ((const edge *)left)->time_ns, b = ((const edge *)right)->time_ns;
    return (a > b) - (a < b);
}

/* One standard error of the joules that may lie on the wrong side of an instant. */
static double edge_error_j(const jf_energy_curve *curve, int64_t time_ns, double idle_watts) {
    const int64_t step_ns = (int64_t)(fmin(curve->resolution_s, 1e6) * 1e9 / 2);
    double lowest = INFINITY, highest = 0;
    for (int i = -EDGE_REACH; i < EDGE_REACH; i++) {
        const int64_t start_ns = time_ns + i * step_ns;
        const jf_integral near = jf_curve_between(curve, start_ns, start_ns + step_ns);
        const double watts =
            near.covered_ns > 0 ? near.joules / jf_seconds(near.covered_ns) : idle_watts;
        lowest = fmin(lowest, watts);
        highest = fmax(highest, watts);
    }
    return EDGE_ERROR_SHARE * (highest - lowest) * curve->resolution_s;
}

static bool integrate_nodes(const jf_timeline *timeline, const jf_energy_curve *curve,
                            double idle_watts, jf_lanes *nodes) {
    edges list = {0};
    bool ok = add_edges(timeline, &timeline->rest, &list);
    for (size_t i = 0; ok && i < timeline->tracks.count; i++)
        ok = add_edges(timeline, &timeline->tracks.items[i], &list);
    if (ok && list.count > 0)
        qsort(list.items, list.count, sizeof *list.items, compare_edges);
    /* What a track would have got by now, had it always been busy. */
    double share_j = 0, share_s = 0;
    int64_t busy_count = 0;
    for (size_t i = 0; ok && i < list.count; i++) {
        const edge *here = &list.items[i];
        if (busy_count > 0) {
            const jf_integral since = jf_curve_between(curve, here[-1].time_ns, here->time_ns);
            share_j += since.joules / (double)busy_count;
            share_s += jf_seconds(since.covered_ns) / (double)busy_count;
        }
        busy_count += here->step;
        nodes[here->node][JOULES] -= here->step * share_j;
        nodes[here->node][COVERED_S] -= here->step * share_s;
        nodes[here->node][EDGE_ERROR_J] += edge_error_j(curve, here->time_ns, idle_watts);
    }
    free(list.items);
    return ok;
}

static jf_net net_of(const jf_lanes *sums, const jf_baseline *baseline) {
    const double seconds = (*sums)[COVERED_S];
    return (jf_net){(*sums)[JOULES] - baseline->watts * seconds,
                    jf_square((*sums)[EDGE_ERROR_J]) + jf_square(baseline->error_watts * seconds)};
}

static bool attribute(const jf_run_info *run, const jf_energy_curve *curve,
                      const jf_baseline *baseline, const jf_grouping *grouping,
                      jf_attribution *result, jf_coverage *coverage) {
    const size_t node_count = grouping->timeline->nodes.count;
    jf_lanes *nodes = calloc(node_count + 2 * grouping->row_count, sizeof *nodes);
    if (!nodes || !integrate_nodes(grouping->timeline, curve, baseline->watts, nodes)) {
        free(nodes);
        return false;
    }
    jf_lanes *own = nodes + node_count, *inclusive = own + grouping->row_count;
    jf_grouping_sum(grouping, nodes, own, inclusive);
    for (size_t row = 0; row < grouping->row_count; row++) {
        result->own[row] = net_of(&own[row], baseline);
        result->inclusive[row] = net_of(&inclusive[row], baseline);
        coverage->own_seconds[row] = own[row][COVERED_S];
        coverage->inclusive_seconds[row] = inclusive[row][COVERED_S];
    }
    free(nodes);

    const jf_integral whole = jf_curve_between(curve, run->start_ns, run->end_ns);
    coverage->seconds = jf_seconds(whole.covered_ns);
    coverage->unread_seconds = jf_seconds(run->end_ns - run->start_ns - whole.covered_ns);
    coverage->has_baseline = baseline->measured;
    jf_lanes total = {0};
    total[JOULES] = whole.joules;
    total[COVERED_S] = coverage->seconds;
    total[EDGE_ERROR_J] = edge_error_j(curve, run->start_ns, baseline->watts) +
                          edge_error_j(curve, run->end_ns, baseline->watts);
    result->total = net_of(&total, baseline);
    result->idle =
        (jf_found_idle){true, baseline->measured, baseline->watts, baseline->error_watts, 0, 0};
    return true;
}

bool jf_attribute_directly(const jf_recording *recording, const jf_recorded_series *series,
                           const jf_grouping *grouping, jf_attribution *result,
                           jf_coverage *coverage) {
    const jf_calibrated_idle *known = &series->series.idle;
    const jf_found_idle *kept = &series->kept_idle;
    jf_baseline baseline = kept->is_known
                               ? (jf_baseline){kept->was_seen, kept->watts, kept->error_watts, 0}
                               : (jf_baseline){true, known->watts, known->error_watts, 0};
    jf_energy_curve curve;
    bool ok = jf_curve_of_samples(series, &curve);
    coverage->has_energy = jf_curve_until(&curve, INT64_MAX).joules > 0;
    if (ok && coverage->has_energy)
        ok = (kept->is_known || known->error_watts > 0 ||
              jf_direct_baseline_find(recording, &curve, &baseline)) &&
             attribute(&recording->run, &curve, &baseline, grouping, result, coverage);
    free(curve.pieces.items);
    return ok;
}
