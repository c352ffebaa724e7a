#include "analysis/mixes.h"

#include "base/clock.h"
#include "base/size.h"

static bool make_track(const jf_run_info *run, jf_arena *arena, jf_mixed_track *mixed) {
    const size_t count = mixed->stretch->intervals.count;
    jf_track *track = &mixed->track;
    if (!JF_ARENA_FILL(arena, track->segments, count) || !JF_ARENA_FILL(arena, mixed->mixes, count))
        return false;
    int64_t now_ns = run->start_ns;
    for (size_t i = 0; i < count; i++) {
        const jf_span_sums *sums = &mixed->stretch->intervals.items[i];
        const jf_segment within = {JF_MAX(sums->start_ns, now_ns),
                                   JF_MIN(sums->end_ns, run->end_ns), (uint32_t)track->count};
        if (within.start_ns >= within.end_ns)
            continue;
        mixed->mixes[track->count].sums = sums;
        track->segments[track->count++] = within;
        now_ns = within.end_ns;
    }
    return true;
}

bool jf_mixed_tracks_make(const jf_recording *recording, jf_timeline *timeline) {
    bool ok = JF_ARENA_FILL(&timeline->arena, timeline->mixed, recording->summed.count);
    for (size_t i = 0; ok && i < recording->summed.count; i++) {
        jf_mixed_track *mixed = &timeline->mixed[timeline->mixed_count];
        *mixed = (jf_mixed_track){.stretch = &recording->summed.items[i]};
        ok = make_track(&recording->run, &timeline->arena, mixed);
        timeline->mixed_count += mixed->track.count > 0;
    }
    return ok;
}

void jf_mix_add(jf_timeline *timeline, jf_mix *mix, jf_segment within, uint32_t activity,
                int64_t busy_ns) {
    jf_activity *added = &timeline->activities.items[activity];
    const double density = (double)busy_ns / (double)(mix->sums->end_ns - mix->sums->start_ns);
    const int64_t middle_of_class_ns = INT64_C(2048) << 2 * added->duration_class;
    added->seconds += density * jf_seconds(within.end_ns - within.start_ns);
    mix->parts[mix->part_count++] =
        (jf_mix_part){activity, (float)density, .piece_s = (float)jf_seconds(middle_of_class_ns)};
}

/* Other recorders' tracks may have run beside it, so its idle time is scaled to what it was given.
 */
static void add_to_nodes(jf_timeline *timeline, const jf_mix *mix, jf_segment within) {
    const jf_span_sums *sums = mix->sums;
    const double share = jf_share_within(sums, within.start_ns, within.end_ns);
    double idle_s = 0;
    for (size_t i = 0; i < sums->node_count; i++)
        idle_s += jf_seconds(sums->nodes[i].idle_ns);
    const double idle_scale = idle_s > 0 ? mix->idle_seconds / idle_s : 0;
    timeline->nodes.items[JF_NODE_REST].idle_seconds += idle_s > 0 ? 0 : mix->idle_seconds;
    for (size_t i = 0; i < sums->node_count; i++) {
        const jf_summed_node *summed = &sums->nodes[i];
        jf_node *node = &timeline->nodes.items[mix->nodes[i]];
        node->calls += round(share * (double)summed->calls);
        node->seconds += share * jf_seconds(summed->open_ns);
        node->own_seconds += share * jf_seconds(summed->own_ns);
        node->idle_seconds += idle_scale * jf_seconds(summed->idle_ns);
    }
    jf_mix_part *part = mix->parts;
    for (const jf_summed_work *work = sums->work; work < sums->work + sums->work_count; work++) {
        const jf_summed_node *summed = &sums->nodes[work->node];
        /* Tasks share their thread's time, which is no overlap. */
        const bool is_of_tasks = work->duration_class == JF_DURATION_CLASSES - 1;
        if (!work->gpu)
            (part++)->overlap = is_of_tasks ? 0
                                            : jf_overlap_of(idle_scale * (double)summed->idle_ns,
                                                            share * (double)summed->own_ns);
    }
}

void jf_mixes_add_to_nodes(jf_timeline *timeline) {
    for (size_t t = 0; t < timeline->mixed_count; t++)
        for (size_t i = 0; i < timeline->mixed[t].track.count; i++)
            add_to_nodes(timeline, &timeline->mixed[t].mixes[i],
                         timeline->mixed[t].track.segments[i]);
}
