#include "analysis/sweep.h"

#include <stdlib.h>

#include "base/clock.h"
#include "base/pages.h"

/* A track's next boundary, in a heap with the earliest on top. */
typedef struct {
    int64_t time_ns;
    const jf_segment *segment, *end;
    jf_mix *mixes; /* NULL for threads. */
    bool inside;
    double share_at_start_s;
} track_cursor;

static void sift_down(track_cursor *heap, size_t count, size_t at) {
    for (size_t child; (child = 2 * at + 1) < count; at = child) {
        child += child + 1 < count && heap[child + 1].time_ns < heap[child].time_ns;
        if (heap[at].time_ns <= heap[child].time_ns)
            return;
        const track_cursor later = heap[at];
        heap[at] = heap[child];
        heap[child] = later;
    }
}

static inline void add_rest(jf_track *rest, int64_t start_ns, int64_t end_ns) {
    if (start_ns < end_ns)
        rest->segments[rest->count++] = (jf_segment){start_ns, end_ns, JF_NONE};
}

static inline double *idle_seconds_at(jf_timeline *timeline, const track_cursor *cursor) {
    const uint32_t activity = cursor->segment->activity;
    return cursor->mixes
               ? &cursor->mixes[activity].idle_seconds
               : &timeline->nodes.items[timeline->activities.items[activity].node].idle_seconds;
}

static void sweep(const jf_run_info *run, jf_timeline *timeline, track_cursor *heap, size_t count) {
    for (size_t i = count; i-- > 0;)
        sift_down(heap, count, i);
    int64_t now_ns = run->start_ns;
    size_t busy_count = 0;
    double share_s = 0; /* What a track would have got by now, had it always been busy. */
    while (count > 0) {
        track_cursor *next = &heap[0];
        if (busy_count > 0)
            share_s += jf_seconds(next->time_ns - now_ns) / (double)busy_count;
        else
            add_rest(&timeline->rest, now_ns, next->time_ns);
        now_ns = next->time_ns;
        next->inside = !next->inside;
        if (next->inside) {
            busy_count++;
            next->share_at_start_s = share_s;
            next->time_ns = next->segment->end_ns;
        } else {
            busy_count--;
            *idle_seconds_at(timeline, next) += share_s - next->share_at_start_s;
            if (++next->segment < next->end)
                next->time_ns = next->segment->start_ns;
            else
                *next = heap[--count];
        }
        sift_down(heap, count, 0);
    }
    add_rest(&timeline->rest, now_ns, run->end_ns);
}

bool jf_sweep_tracks(const jf_run_info *run, jf_timeline *timeline) {
    const size_t track_count = timeline->tracks.count + timeline->mixed_count;
    track_cursor *heap = calloc(track_count + 1, sizeof *heap);
    size_t count = 0, segment_count = 0;
    for (size_t i = 0; heap && i < track_count; i++) {
        const jf_mixed_track *mixed = i < timeline->mixed_count ? &timeline->mixed[i] : NULL;
        const jf_track track =
            mixed ? mixed->track : timeline->tracks.items[i - timeline->mixed_count];
        segment_count += track.count;
        if (track.count > 0)
            heap[count++] =
                (track_cursor){track.segments[0].start_ns, track.segments,
                               track.segments + track.count, .mixes = mixed ? mixed->mixes : NULL};
    }
    timeline->rest.segments = jf_pages_alloc((segment_count + 1) * sizeof(jf_segment));
    const bool ok = heap && timeline->rest.segments;
    if (ok)
        sweep(run, timeline, heap, count);
    free(heap);
    return ok;
}
