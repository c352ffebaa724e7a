#include "analysis/call_statistics.h"

#include <math.h>

#include "analysis/statistics.h"
#include "base/clock.h"

/* Neighbouring calls are alike, so their variation is judged between this many batches. */
enum { BATCHES = 20 };

typedef struct {
    double calls, bytes;
    const jf_recorded_arguments *commonest;
} argument_sums;

static void add_arguments(argument_sums *sums, double calls, double bytes,
                          const jf_recorded_arguments *candidate) {
    sums->calls += calls;
    sums->bytes += bytes;
    if (!sums->commonest || candidate->calls > sums->commonest->calls)
        sums->commonest = candidate;
}

static bool find_arguments(const jf_recording *recording, const jf_division *division,
                           jf_arena *arena, jf_grouping *grouping) {
    argument_sums *of_label, *of_row;
    if (!JF_ARENA_FILL(arena, of_label, recording->labels.count) ||
        !JF_ARENA_FILL(arena, of_row, grouping->row_count))
        return false;
    for (size_t i = 0; i < recording->arguments.count; i++) {
        const jf_recorded_arguments *sampled = &recording->arguments.items[i];
        add_arguments(&of_label[sampled->label], sampled->calls, sampled->bytes, sampled);
    }
    for (size_t i = JF_FIRST_CALL_NODE; i < grouping->timeline->nodes.count; i++) {
        const jf_node *node = &grouping->timeline->nodes.items[i];
        const argument_sums *sampled = &of_label[node->label];
        if (sampled->commonest)
            add_arguments(&of_row[division->row_of_node[i]], node->calls,
                          node->calls * sampled->bytes / sampled->calls, sampled->commonest);
    }
    for (size_t i = division->first_row; i < division->end_row; i++) {
        const argument_sums *sums = &of_row[i];
        grouping->rows[i].argument_bytes = sums->commonest ? sums->bytes / sums->calls : NAN;
        grouping->rows[i].argument_shapes = sums->commonest ? sums->commonest->shapes : "";
    }
    return true;
}

typedef struct {
    size_t count, seen;
    double batch_s[BATCHES], batch_count[BATCHES];
} segment_batches;

/* Steps between neighbouring batches leave out a trend that every run would have. */
static double error_of_sum_s(const segment_batches *row) {
    const size_t used = row->count < BATCHES ? row->count : BATCHES;
    if (used < 3)
        return NAN;
    double squares = 0;
    for (size_t i = 1; i < used; i++)
        squares += jf_square(row->batch_s[i] / row->batch_count[i] -
                             row->batch_s[i - 1] / row->batch_count[i - 1]);
    return (double)row->count * sqrt(squares / (2 * (double)(used - 1)) / (double)used);
}

static void batch_track(const jf_timeline *timeline, const jf_division *division,
                        const jf_track *track, bool only_counts, segment_batches *rows) {
    const jf_activity *activities = timeline->activities.items;
    for (size_t i = 0; i < track->count; i++) {
        const jf_segment *segment = &track->segments[i];
        segment_batches *row =
            &rows[division->row_of_node[activities[segment->activity].node] - division->first_row];
        if (only_counts) {
            row->count++;
            continue;
        }
        const size_t batch = row->count < BATCHES ? row->seen : row->seen * BATCHES / row->count;
        row->batch_s[batch] += jf_seconds(segment->end_ns - segment->start_ns);
        row->batch_count[batch]++;
        row->seen++;
    }
}

static bool find_variation(const jf_division *division, jf_arena *arena, jf_grouping *grouping) {
    const jf_timeline *timeline = grouping->timeline;
    segment_batches *rows;
    if (!JF_ARENA_FILL(arena, rows, division->end_row - division->first_row))
        return false;
    for (int pass = 0; pass < 2; pass++) {
        for (size_t i = 0; i < timeline->tracks.count; i++)
            batch_track(timeline, division, &timeline->tracks.items[i], pass == 0, rows);
        batch_track(timeline, division, &timeline->rest, pass == 0, rows);
    }
    for (size_t i = division->first_row; i < division->end_row; i++)
        grouping->rows[i].own_seconds_error =
            timeline->mixed_count > 0 ? NAN : error_of_sum_s(&rows[i - division->first_row]);
    return true;
}

bool jf_add_call_statistics(const jf_recording *recording, const jf_division *division,
                            jf_arena *arena, jf_grouping *grouping) {
    return find_arguments(recording, division, arena, grouping) &&
           find_variation(division, arena, grouping);
}
