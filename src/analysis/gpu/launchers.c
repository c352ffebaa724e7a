#include "analysis/gpu/launchers.h"

#include <stdlib.h>

#include "base/size.h"
#include "base/text_set.h"

/* A job can have thousands of threads, of which few live while this many pieces are launched. */
enum { PIECES_IN_A_BATCH = 4096 };

/* The likeliest to have asked for the work come first. */
typedef enum { ITSELF, LAUNCHING_MAIN, LAUNCHING, MAIN, OTHER, UNRELATED } kinship;

typedef struct {
    jf_track track;
    kinship kinship;
    size_t latest; /* The segment that the last search found. */
} candidate;

/* The threads of the queue's process that have a queue. */
static bool list_launching(const jf_gpu_trace *trace, const jf_gpu_queue *queue, jf_text_set *ids) {
    uint32_t number;
    for (size_t i = 0; i < trace->queues.count; i++)
        if (trace->queues.items[i].process_id == queue->process_id &&
            !jf_text_set_add(ids, &trace->queues.items[i].thread_id, sizeof(int64_t), &number))
            return false;
    return true;
}

static kinship kinship_of(const jf_text_set *launching, const jf_gpu_queue *queue,
                          const jf_recorded_thread *thread) {
    if (thread->process_id != queue->process_id)
        return UNRELATED;
    if (thread->thread_id == queue->thread_id)
        return ITSELF;
    if (queue->thread_id == queue->process_id)
        return UNRELATED;
    const bool is_main = thread->thread_id == thread->process_id;
    if (jf_text_set_find(launching, &thread->thread_id, sizeof(int64_t), &(uint32_t){0}))
        return is_main ? LAUNCHING_MAIN : LAUNCHING;
    return is_main ? MAIN : OTHER;
}

static int compare_candidates(const void *left, const void *right) {
    const candidate *a = left, *b = right;
    if (a->kinship != b->kinship)
        return a->kinship < b->kinship ? -1 : 1;
    const int64_t a_ns = a->track.segments->start_ns, b_ns = b->track.segments->start_ns;
    return (a_ns > b_ns) - (a_ns < b_ns);
}

static uint32_t activity_at(candidate *c, int64_t time_ns) {
    const jf_segment *segments = c->track.segments;
    size_t low = segments[c->latest].start_ns <= time_ns ? c->latest : 0, step = 1;
    /* Launches come nearly in order, so the search widens from the last one. */
    for (; low + step < c->track.count && segments[low + step].start_ns <= time_ns; step *= 2)
        low += step;
    while ((step /= 2) > 0)
        if (low + step < c->track.count && segments[low + step].start_ns <= time_ns)
            low += step;
    c->latest = low;
    return segments[low].start_ns <= time_ns && time_ns < segments[low].end_ns
               ? segments[low].activity
               : JF_NONE;
}

static void place_batch(candidate *candidates, size_t candidate_count, const jf_gpu_work *work,
                        size_t count, uint32_t *activities) {
    int64_t first_ns = INT64_MAX, last_ns = INT64_MIN;
    for (size_t i = 0; i < count; i++) {
        first_ns = JF_MIN(first_ns, work[i].launch_ns);
        last_ns = JF_MAX(last_ns, work[i].launch_ns);
        activities[i] = JF_NONE;
    }
    for (candidate *c = candidates; c < candidates + candidate_count; c++) {
        if (c->track.segments[0].start_ns > last_ns ||
            c->track.segments[c->track.count - 1].end_ns < first_ns)
            continue;
        for (size_t i = 0; i < count; i++)
            if (activities[i] == JF_NONE)
                activities[i] = activity_at(c, work[i].launch_ns);
    }
}

bool jf_find_launchers(const jf_recording *recording, const jf_timeline *timeline,
                       const jf_gpu_queue *queue, uint32_t *activities) {
    candidate *candidates = calloc(timeline->threads.count + 1, sizeof *candidates);
    jf_text_set launching = {0};
    if (!candidates || !list_launching(&recording->gpu, queue, &launching)) {
        jf_text_set_free(&launching);
        free(candidates);
        return false;
    }
    size_t count = 0;
    for (size_t i = 0; i < timeline->threads.count; i++) {
        const jf_thread_track *thread = &timeline->threads.items[i];
        candidates[count] =
            (candidate){thread->track, kinship_of(&launching, queue, thread->thread), 0};
        count += candidates[count].kinship != UNRELATED && thread->track.count > 0;
    }
    jf_text_set_free(&launching);
    qsort(candidates, count, sizeof *candidates, compare_candidates);
    for (size_t first = 0; first < queue->work.count; first += PIECES_IN_A_BATCH)
        place_batch(candidates, count, queue->work.items + first,
                    JF_MIN(queue->work.count - first, PIECES_IN_A_BATCH), activities + first);
    free(candidates);
    return true;
}
