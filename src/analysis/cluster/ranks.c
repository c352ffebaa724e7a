#include "analysis/cluster/ranks.h"

#include <math.h>
#include <stdlib.h>

#include "analysis/cluster/node.h"
#include "analysis/findings/inspection.h"
#include "analysis/gpu/coverage.h"
#include "base/size.h"
#include "record/ranks.h"

/* The joined time of a rank's spans. It says whether there was one, within the run or not. */
static bool find_spans(const jf_inspection *run, int64_t rank, bool only_collectives,
                       jf_stretches *stretches, bool *any) {
    const jf_recording *recording = run->recording;
    stretches->count = 0;
    *any = false;
    for (size_t t = 0; t < recording->threads.count; t++) {
        const jf_recorded_thread *thread = &recording->threads.items[t];
        if (jf_rank_of_process(recording, thread->process_id) != rank)
            continue;
        for (size_t i = 0; i < thread->spans.count; i++) {
            const jf_recorded_span *span = &thread->spans.items[i];
            if (only_collectives && !jf_label_is_collective(&recording->labels.items[span->label]))
                continue;
            *any = true;
            if (!jf_add_stretch(run, stretches, span->start_ns, span->end_ns))
                return false;
        }
    }
    for (size_t i = 0; !only_collectives && i < recording->summed.count; i++) {
        const jf_summed_stretch *summed = &recording->summed.items[i];
        if ((summed->rank == rank || summed->rank == JF_NO_RANK) &&
            !jf_add_stretch(run, stretches, summed->start_ns, summed->end_ns))
            return false;
    }
    jf_join_stretches(stretches);
    return true;
}

/* It says whether there was any, as find_spans does, but never takes that back. */
static double summed_waiting_seconds(const jf_inspection *run, int64_t rank,
                                     const jf_span_sums *sums, bool *any) {
    const jf_recorded_label *labels = run->recording->labels.items;
    double seconds = 0;
    for (size_t i = 0; sums->view == JF_VIEW_CALLS && i < sums->node_count; i++) {
        bool waits = false;
        for (size_t at = sums->nodes[i].rank == rank ? i + 1 : 0, depth = 0;
             at && !waits && depth <= JF_DEEPEST_NODE; at = sums->nodes[at - 1].parent, depth++)
            waits = sums->nodes[at - 1].kind == JF_SUMMED_LABEL &&
                    jf_label_is_collective(&labels[sums->nodes[at - 1].label]);
        seconds += waits ? jf_seconds(sums->nodes[i].own_ns) : 0;
        *any |= waits;
    }
    return fmin(seconds, jf_seconds(sums->end_ns - sums->start_ns)) *
           jf_share_within(sums, run->start_ns, run->end_ns);
}

bool jf_time_ranks(const jf_recording *recording, double from_s, double to_s, jf_report *summary) {
    const jf_inspection run = jf_inspection_of(recording, from_s, to_s);
    jf_stretches waits = {0};
    bool ok = true, any;
    for (size_t i = 0; ok && i < recording->ranks.count; i++) {
        const jf_present_rank *rank = &recording->ranks.items[i];
        if (!(ok = find_spans(&run, rank->rank, true, &waits, &any)))
            break;
        double waiting_s = jf_covered_seconds(&waits, INT64_MIN, INT64_MAX);
        for (size_t s = 0; s < recording->summed.count; s++)
            for (size_t k = 0; k < recording->summed.items[s].intervals.count; k++)
                waiting_s += summed_waiting_seconds(
                    &run, rank->rank, &recording->summed.items[s].intervals.items[k], &any);
        const jf_rank_time time = {rank->rank, recording->node_name,
                                   jf_rank_seconds(rank, run.start_ns, run.end_ns),
                                   any ? waiting_s : NAN, .finished = rank->finished};
        ok = jf_array_push(&summary->rank_times, time);
    }
    free(waits.items);
    return ok;
}

static bool add_gaps(jf_recording *recording, const jf_present_rank *rank, uint32_t label,
                     const jf_stretches *busy) {
    const size_t thread_count = recording->threads.count;
    const int64_t last_id = thread_count ? recording->threads.items[thread_count - 1].id : 0;
    const jf_recorded_thread added = {.id = last_id + (last_id < INT64_MAX),
                                      .process_id = jf_stand_in_process(rank->rank)};
    if (!jf_array_push(&recording->threads, added))
        return false;
    jf_recorded_thread *thread = &recording->threads.items[recording->threads.count - 1];
    for (size_t i = 0; i <= busy->count; i++) {
        const jf_recorded_span gap = {i ? busy->items[i - 1].end_ns : rank->start_ns,
                                      i < busy->count ? busy->items[i].start_ns : rank->end_ns,
                                      .label = label};
        if (gap.start_ns < gap.end_ns && !jf_array_push(&thread->spans, gap))
            return false;
    }
    return true;
}

static bool add_stand_ins(jf_recording *recording) {
    for (size_t i = 0; i < recording->ranks.count; i++) {
        const int64_t rank = recording->ranks.items[i].rank;
        if (!jf_array_push(&recording->process_ranks,
                           (jf_process_rank){jf_stand_in_process(rank), rank}))
            return false;
    }
    jf_sort_process_ranks(recording);
    return true;
}

bool jf_fill_rank_gaps(jf_recording *recording) {
    if (recording->ranks.count < 2 || !jf_recording_has_spans(recording) ||
        !*recording->run.rest_name)
        return true;
    const jf_inspection run = jf_inspection_of(recording, 0, 0);
    const uint32_t label = (uint32_t)recording->labels.count;
    recording->rank_rest_label = label + 1;
    jf_stretches busy = {0};
    bool any, ok = jf_array_push(&recording->labels,
                                 (jf_recorded_label){recording->run.rest_name, "", ""});
    for (size_t i = 0; ok && i < recording->ranks.count; i++)
        ok = find_spans(&run, recording->ranks.items[i].rank, false, &busy, &any) &&
             add_gaps(recording, &recording->ranks.items[i], label, &busy);
    free(busy.items);
    return ok && add_stand_ins(recording);
}

static bool is_known_user(const jf_recording *recording, int64_t rank, const jf_sensor_info *card) {
    for (size_t i = 0; i < recording->gpu.queues.count; i++) {
        const jf_gpu_queue *queue = &recording->gpu.queues.items[i];
        if (jf_queue_is_on(queue, card) && jf_rank_of_process(recording, queue->process_id) == rank)
            return true;
    }
    for (size_t i = 0; i < recording->summed.count; i++)
        if (recording->summed.items[i].rank == rank &&
            jf_stretch_is_traced(&recording->summed.items[i], card))
            return true;
    return jf_rank_used_gpu(recording, rank, card->name);
}

/* For each rank, and for what belongs to none. All use a sensor that has no known user. The caller
 * frees the flags. NULL with no memory. */
static bool *find_users(const jf_recording *recording, const jf_sensor_info *sensor, bool *is_all) {
    const size_t count = recording->ranks.count;
    bool *uses = calloc(count + 1, sizeof *uses);
    size_t user_count = 0;
    for (size_t i = 0; uses && sensor->kind == JF_KIND_GPU && i < count; i++)
        user_count += uses[i] = is_known_user(recording, recording->ranks.items[i].rank, sensor);
    *is_all = user_count == 0 || user_count == count;
    for (size_t i = 0; uses && *is_all && i <= count; i++)
        uses[i] = true;
    return uses;
}

static bool keep_users(const jf_recording *recording, const jf_timeline *of_all, const bool *uses,
                       jf_timeline *timeline) {
    timeline->family_count = of_all->family_count;
    timeline->rest = of_all->rest;
    timeline->mixed = of_all->mixed;
    timeline->mixed_count = of_all->mixed_count;
    for (size_t i = 0; i < of_all->activities.count; i++) {
        jf_activity activity = of_all->activities.items[i];
        if (activity.node >= JF_FIRST_CALL_NODE &&
            !uses[jf_rank_index(recording, of_all->nodes.items[activity.node].rank)])
            activity.seconds = 0;
        if (!jf_array_push(&timeline->activities, activity))
            return false;
    }
    for (size_t i = 0; i < of_all->threads.count; i++) {
        const jf_thread_track *thread = &of_all->threads.items[i];
        const int64_t rank = jf_rank_of_process(recording, thread->thread->process_id);
        if (uses[jf_rank_index(recording, rank)] &&
            !(jf_array_push(&timeline->threads, *thread) &&
              jf_array_push(&timeline->tracks, thread->track)))
            return false;
    }
    timeline->nodes = of_all->nodes;
    return true;
}

bool jf_users_timeline_make(const jf_recording *recording, const jf_timeline *of_all,
                            const jf_sensor_info *sensor, jf_timeline *timeline) {
    *timeline = (jf_timeline){0};
    bool is_all, *uses = find_users(recording, sensor, &is_all);
    const bool ok = uses && (is_all || keep_users(recording, of_all, uses, timeline));
    free(uses);
    return ok;
}

void jf_users_timeline_free(jf_timeline *timeline) {
    free(timeline->activities.items);
    free(timeline->threads.items);
    free(timeline->tracks.items);
}

static bool give_idle_to_users(const jf_recording *recording, const jf_grouping *grouping,
                               const bool *uses, jf_coverage *coverage) {
    const jf_timeline *timeline = grouping->timeline;
    jf_arena scratch = {0};
    jf_lanes *nodes, *own, *inclusive;
    const bool ok = JF_ARENA_FILL(&scratch, nodes, timeline->nodes.count) &&
                    JF_ARENA_FILL(&scratch, own, grouping->row_count) &&
                    JF_ARENA_FILL(&scratch, inclusive, grouping->row_count);
    double users_s = 0;
    for (size_t i = JF_FIRST_CALL_NODE; ok && i < timeline->nodes.count; i++)
        if (uses[jf_rank_index(recording, timeline->nodes.items[i].rank)])
            users_s += nodes[i][0] = timeline->nodes.items[i].own_seconds;
    if (ok) {
        const double scale = users_s > coverage->seconds ? coverage->seconds / users_s : 1;
        for (size_t i = JF_FIRST_CALL_NODE; i < timeline->nodes.count; i++)
            nodes[i][0] *= scale;
        nodes[JF_NODE_REST][0] = fmax(coverage->seconds - users_s, 0);
        jf_grouping_sum(grouping, nodes, own, inclusive);
    }
    for (size_t row = 0; ok && row < grouping->row_count; row++) {
        coverage->own_seconds[row] = own[row][0];
        coverage->inclusive_seconds[row] = inclusive[row][0];
    }
    jf_arena_free(&scratch);
    return ok;
}

/* NaN unless the rank had a recording to itself. */
static double cpu_seconds(const jf_recording *recording, size_t rank) {
    const jf_recorded_series *series = &recording->ranks.items[rank].cpu_time;
    return series->samples.count > 0 ? jf_series_value_at(series, recording->run.end_ns) -
                                           jf_series_value_at(series, recording->run.start_ns)
                                     : NAN;
}

static double present_seconds(const jf_recording *recording, const bool *uses, size_t rank) {
    static const double LEAST_S = 1e-9; /* So that the sum can be divided by. */
    return uses[rank] ? fmax(jf_rank_seconds(&recording->ranks.items[rank], recording->run.start_ns,
                                             recording->run.end_ns),
                             LEAST_S)
                      : 0;
}

static void scale_calls(const jf_grouping *grouping, int64_t rank, double factor,
                        jf_attribution *result) {
    const jf_division *calls = jf_division_by(grouping, JF_BY_RANK_CALL);
    for (size_t row = calls->first_row; row < calls->end_row; row++) {
        if (jf_rank_of_row(&grouping->rows[row]) == rank) {
            result->own[row].joules *= factor;
            result->inclusive[row].joules *= factor;
        }
    }
}

bool jf_charge_ranks(const jf_recording *recording, const jf_series *series,
                     const jf_grouping *grouping, jf_attribution *result, jf_coverage *coverage) {
    bool is_all, *uses = find_users(recording, &series->sensor, &is_all);
    if (!uses || (!is_all && !give_idle_to_users(recording, grouping, uses, coverage))) {
        free(uses);
        return false;
    }
    const size_t count = recording->ranks.count;
    const size_t first_row = jf_division_by(grouping, JF_BY_RANK)->first_row;
    double all_s = 0, all_cpu_s = 0;
    for (size_t i = 0; i < count; i++) {
        all_s += present_seconds(recording, uses, i);
        all_cpu_s += cpu_seconds(recording, i);
    }
    const bool by_cpu_time = series->sensor.kind != JF_KIND_GPU && all_cpu_s > 0;
    const jf_net common = result->own[first_row + count];
    for (size_t i = 0, row = first_row; i < count; i++, row++) {
        const double time_share = present_seconds(recording, uses, i) / all_s;
        const double share = by_cpu_time ? cpu_seconds(recording, i) / all_cpu_s : time_share;
        jf_net *own = &result->own[row];
        own->joules += share * common.joules;
        own->variance_j2 += share * share * common.variance_j2;
        /* An estimate is CPU time, which needs no fit to be divided. */
        if (by_cpu_time && series->quantity == JF_JOB_CPU) {
            const double joules = share * result->total.joules;
            if (own->joules > 0)
                scale_calls(grouping, recording->ranks.items[i].rank, joules / own->joules, result);
            *own = (jf_net){joules, share * share * result->total.variance_j2};
        }
        result->inclusive[row] = *own;
        coverage->own_seconds[row] += time_share * coverage->own_seconds[first_row + count];
        coverage->inclusive_seconds[row] = coverage->own_seconds[row];
    }
    result->own[first_row + count] = result->inclusive[first_row + count] = (jf_net){0};
    coverage->own_seconds[first_row + count] = coverage->inclusive_seconds[first_row + count] = 0;
    free(uses);
    return true;
}
