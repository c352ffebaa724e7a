#include "analysis/gpu/timeline.h"

#include <stdlib.h>

#include "analysis/gpu/coverage.h"
#include "analysis/gpu/launchers.h"
#include "analysis/mixes.h"
#include "base/clock.h"
#include "base/pages.h"
#include "base/size.h"

/* Work beside this many other pieces waits for one of them to end. */
enum { MOST_TRACKS = 32 };

/* There is a pause of microseconds after most kernels. Within this long, which no sensor can see
 * into, they are gathered into one, and the kernels are moved up. No duration changes. */
static const int64_t GATHERING_NS = 2 * JF_NS_PER_MS;

enum { PAUSE_ACTIVITY };

typedef struct {
    const jf_recording *recording;
    const jf_timeline *of_threads;
    jf_timeline *timeline;
    jf_stretches untraced, pieces;
    /* Each holds an activity, or 0. */
    uint32_t *of_node;  /* For each node and class of duration. */
    uint32_t *of_span;  /* For each of the threads' activities. */
    uint32_t *of_guess; /* As of_node, for the guesses in sums. */
} builder;

static bool find_activity(builder *b, uint32_t *slot, jf_activity like, bool is_guess) {
    if (*slot)
        return true;
    *slot = (uint32_t)b->timeline->activities.count;
    return jf_array_push(&b->timeline->activities,
                         (jf_activity){like.node, like.family, .is_guess = is_guess,
                                       .duration_class = like.duration_class});
}

static uint32_t *slot_in(uint32_t *slots, jf_activity like) {
    return &slots[(size_t)like.node * JF_DURATION_CLASSES + like.duration_class];
}

/* The first untraced stretch that ends after the time. */
static size_t untraced_after(const builder *b, int64_t time_ns) {
    size_t low = 0, high = b->untraced.count;
    while (low < high) {
        const size_t middle = low + (high - low) / 2;
        if (b->untraced.items[middle].end_ns > time_ns)
            high = middle;
        else
            low = middle + 1;
    }
    return low;
}

static bool add_piece(builder *b, int64_t start_ns, int64_t end_ns, uint32_t activity) {
    return start_ns >= end_ns ||
           jf_array_push(&b->pieces, (jf_segment){start_ns, end_ns, activity});
}

static bool add_work(builder *b, jf_gpu_work work, jf_activity launcher) {
    int64_t start_ns = JF_MAX(work.start_ns, b->recording->run.start_ns);
    const int64_t end_ns = JF_MIN(work.end_ns, b->recording->run.end_ns);
    if (start_ns >= end_ns)
        return true;
    launcher.duration_class = (uint8_t)jf_duration_class(work.end_ns - work.start_ns);
    uint32_t *slot = slot_in(b->of_node, launcher);
    if (!find_activity(b, slot, launcher, false))
        return false;
    for (size_t i = untraced_after(b, start_ns);
         i < b->untraced.count && b->untraced.items[i].start_ns < end_ns; i++) {
        if (!add_piece(b, start_ns, b->untraced.items[i].start_ns, *slot))
            return false;
        start_ns = b->untraced.items[i].end_ns;
    }
    return add_piece(b, start_ns, end_ns, *slot);
}

static bool add_queue(builder *b, const jf_gpu_queue *queue) {
    const jf_run_info *run = &b->recording->run;
    const jf_activity unknown = {JF_NODE_UNATTRIBUTED, .family = JF_NONE};
    const jf_activity rest = {JF_NODE_REST, .family = JF_NONE};
    uint32_t *launchers = calloc(queue->work.count + 1, sizeof *launchers);
    bool ok = launchers && jf_find_launchers(b->recording, b->of_threads, queue, launchers);
    for (size_t i = 0; ok && i < queue->work.count; i++) {
        const jf_gpu_work work = queue->work.items[i];
        if (queue->thread_id == JF_UNKNOWN_LAUNCHER || work.launch_ns < run->start_ns)
            ok = add_work(b, work, unknown);
        else if (launchers[i] == JF_NONE)
            ok = add_work(b, work, *run->rest_name ? rest : unknown);
        else
            ok = add_work(b, work, b->of_threads->activities.items[launchers[i]]);
    }
    free(launchers);
    return ok;
}

static bool add_spans(builder *b, jf_track track) {
    for (size_t s = 0; s < track.count && b->untraced.count > 0; s++) {
        const jf_segment span = track.segments[s];
        uint32_t *slot = &b->of_span[span.activity];
        for (size_t i = untraced_after(b, span.start_ns);
             i < b->untraced.count && b->untraced.items[i].start_ns < span.end_ns; i++)
            if (!find_activity(b, slot, b->of_threads->activities.items[span.activity],
                               !b->recording->run.gpu_synced) ||
                !add_piece(b, JF_MAX(span.start_ns, b->untraced.items[i].start_ns),
                           JF_MIN(span.end_ns, b->untraced.items[i].end_ns), *slot))
                return false;
    }
    return true;
}

static bool find_pieces(builder *b, const jf_sensor_info *sensor) {
    const jf_gpu_trace *trace = &b->recording->gpu;
    size_t count = 0;
    for (size_t i = 0; i < trace->queues.count; i++)
        if (jf_queue_is_on(&trace->queues.items[i], sensor))
            count += trace->queues.items[i].work.count;
    b->pieces.items = jf_pages_alloc(count * sizeof(jf_segment));
    b->pieces.capacity = count;
    bool ok = b->pieces.items;
    for (size_t i = 0; ok && i < trace->queues.count; i++)
        ok = !jf_queue_is_on(&trace->queues.items[i], sensor) ||
             add_queue(b, &trace->queues.items[i]);
    for (size_t i = 0; ok && i < b->of_threads->tracks.count; i++)
        ok = add_spans(b, b->of_threads->tracks.items[i]);
    return ok && (!*b->recording->run.rest_name || add_spans(b, b->of_threads->rest));
}

static bool add_to_mix(builder *b, jf_mix *mix, jf_segment within, jf_activity like,
                       int64_t busy_ns) {
    uint32_t *slot = slot_in(like.is_guess ? b->of_guess : b->of_node, like);
    if (!find_activity(b, slot, like, like.is_guess))
        return false;
    jf_mix_add(b->timeline, mix, within, *slot, busy_ns);
    return true;
}

/* The ages of summed pauses are unknown, so their power is fitted like that of any work. */
static bool fill_mix(builder *b, const jf_sensor_info *sensor, jf_mix *mix, jf_segment within) {
    const jf_span_sums *sums = mix->sums;
    const int64_t length_ns = sums->end_ns - sums->start_ns;
    double work_ns = 0, pause_ns = 0;
    bool ok = JF_ARENA_FILL(&b->timeline->arena, mix->parts, sums->work_count + 1);
    for (size_t i = 0; ok && i < sums->work_count; i++) {
        const jf_summed_work *work = &sums->work[i];
        if (!jf_summed_work_is_on(work, sensor))
            continue;
        const uint32_t node = mix->nodes[work->node];
        const uint32_t family =
            node < JF_FIRST_CALL_NODE ? JF_NONE : b->of_threads->nodes.items[node].family;
        *(node == JF_NODE_TAIL ? &pause_ns : &work_ns) += (double)work->busy_ns;
        ok = add_to_mix(b, mix, within,
                        (jf_activity){node, family, .is_guess = work->is_apart,
                                      .duration_class = work->duration_class},
                        work->busy_ns);
    }
    for (size_t i = 0; ok && work_ns > 0 && i < mix->part_count; i++)
        if (b->timeline->activities.items[mix->parts[i].activity].node != JF_NODE_TAIL)
            mix->parts[i].overlap = jf_overlap_of((double)length_ns - pause_ns, work_ns);
    const jf_activity pause = {JF_NODE_TAIL, JF_NONE, .duration_class = JF_DURATION_CLASSES - 1};
    return ok && (mix->part_count > 0 || add_to_mix(b, mix, within, pause, length_ns));
}

static bool add_mixes(builder *b, const jf_sensor_info *sensor) {
    jf_timeline *timeline = b->timeline;
    bool ok = JF_ARENA_FILL(&timeline->arena, timeline->mixed, b->of_threads->mixed_count);
    for (size_t t = 0; ok && t < b->of_threads->mixed_count; t++) {
        const jf_mixed_track *of_threads = &b->of_threads->mixed[t];
        if (!jf_stretch_is_traced(of_threads->stretch, sensor))
            continue;
        jf_mixed_track *mixed = &timeline->mixed[timeline->mixed_count++];
        *mixed = *of_threads;
        ok = JF_ARENA_FILL(&timeline->arena, mixed->mixes, mixed->track.count);
        for (size_t i = 0; ok && i < mixed->track.count; i++) {
            mixed->mixes[i] =
                (jf_mix){of_threads->mixes[i].sums, .nodes = of_threads->mixes[i].nodes};
            ok = fill_mix(b, sensor, &mixed->mixes[i], mixed->track.segments[i]);
        }
    }
    return ok;
}

static int64_t free_from_ns(const jf_stretches *track) {
    return track->count ? track->items[track->count - 1].end_ns : INT64_MIN;
}

/* A free track that has just run the same activity, so that a call's kernels join; else the first
 * free one; else the first to become free. */
static jf_stretches *track_for(jf_stretches *tracks, jf_segment piece) {
    jf_stretches *best = tracks;
    for (jf_stretches *track = tracks; track < tracks + MOST_TRACKS; track++) {
        if (free_from_ns(best) > piece.start_ns && free_from_ns(track) < free_from_ns(best))
            best = track;
        if (track->count == 0)
            break;
        if (free_from_ns(track) <= piece.start_ns &&
            track->items[track->count - 1].activity == piece.activity)
            return track;
    }
    return best;
}

static bool place_on_track(jf_timeline *timeline, jf_stretches *tracks, jf_segment piece) {
    jf_stretches *track = track_for(tracks, piece);
    piece.start_ns = JF_MAX(piece.start_ns, free_from_ns(track));
    if (piece.start_ns >= piece.end_ns)
        return true;
    timeline->activities.items[piece.activity].seconds += jf_seconds(piece.end_ns - piece.start_ns);
    if (free_from_ns(track) < piece.start_ns ||
        track->items[track->count - 1].activity != piece.activity)
        return jf_array_push(track, piece);
    track->items[track->count - 1].end_ns = piece.end_ns;
    return true;
}

/* Summed time has its own pauses. */
static bool add_pause(const jf_timeline *timeline, jf_stretches *pauses, int64_t start_ns,
                      int64_t end_ns) {
    while (start_ns < end_ns) {
        jf_segment next = {end_ns, end_ns, 0};
        for (size_t i = 0; i < timeline->mixed_count; i++) {
            const jf_summed_stretch *summed = timeline->mixed[i].stretch;
            if (summed->end_ns > start_ns && summed->start_ns < next.start_ns)
                next = (jf_segment){summed->start_ns, summed->end_ns, 0};
        }
        if (start_ns < next.start_ns &&
            !jf_array_push(pauses, (jf_segment){start_ns, next.start_ns, PAUSE_ACTIVITY}))
            return false;
        start_ns = next.end_ns;
    }
    return true;
}

static bool lay_out(builder *b, jf_stretches *tracks, jf_stretches *pauses) {
    const jf_run_info *run = &b->recording->run;
    jf_segments_sort(b->pieces.items, b->pieces.count);
    /* The first track grows over the pieces that have been read. */
    const jf_stretches pieces = b->pieces;
    tracks[0] = (jf_stretches){pieces.items, 0, pieces.capacity};
    b->pieces = (jf_stretches){0};
    int64_t busy_until_ns = run->start_ns, gather_until_ns = run->start_ns, moved_ns = 0;
    for (size_t i = 0; i < pieces.count; i++) {
        jf_segment piece = pieces.items[i];
        if (piece.start_ns >= busy_until_ns && piece.start_ns >= gather_until_ns) {
            if (!add_pause(b->timeline, pauses, busy_until_ns - moved_ns, piece.start_ns))
                return false;
            gather_until_ns = piece.start_ns + GATHERING_NS;
            moved_ns = 0;
        } else {
            moved_ns += JF_MAX(piece.start_ns - busy_until_ns, 0);
        }
        busy_until_ns = JF_MAX(busy_until_ns, piece.end_ns);
        piece.start_ns -= moved_ns;
        piece.end_ns -= moved_ns;
        if (!place_on_track(b->timeline, tracks, piece))
            return false;
    }
    return add_pause(b->timeline, pauses, busy_until_ns - moved_ns, run->end_ns);
}

static bool make_tracks(builder *b) {
    jf_timeline *timeline = b->timeline;
    jf_stretches tracks[MOST_TRACKS] = {0}, pauses = {0};
    if (!jf_array_reserve(&timeline->tracks, MOST_TRACKS))
        return false;
    const bool ok = lay_out(b, tracks, &pauses);
    for (size_t i = 0; i < MOST_TRACKS && tracks[i].items; i++)
        timeline->tracks.items[timeline->tracks.count++] =
            (jf_track){tracks[i].items, tracks[i].count};
    timeline->rest = (jf_track){pauses.items, pauses.count};
    return ok;
}

bool jf_gpu_timeline_make(const jf_recording *recording, const jf_timeline *of_threads,
                          const jf_sensor_info *sensor, jf_timeline *timeline) {
    *timeline = (jf_timeline){.family_count = of_threads->family_count, .is_of_gpu = true};
    builder b = {recording, of_threads, .timeline = timeline};
    b.of_node = calloc(of_threads->nodes.count, JF_DURATION_CLASSES * sizeof *b.of_node);
    b.of_span = calloc(of_threads->activities.count + 1, sizeof *b.of_span);
    b.of_guess = calloc(of_threads->mixed_count ? of_threads->nodes.count : 1,
                        JF_DURATION_CLASSES * sizeof *b.of_guess);
    const bool ok =
        b.of_node && b.of_span && b.of_guess &&
        jf_array_push(&timeline->activities, (jf_activity){JF_NONE, .family = JF_NONE}) &&
        jf_find_untraced_time(recording, sensor, &b.untraced) && find_pieces(&b, sensor) &&
        add_mixes(&b, sensor) && make_tracks(&b);
    free(b.of_node);
    free(b.of_span);
    free(b.of_guess);
    free(b.untraced.items);
    free(b.pieces.items);
    return ok;
}
