/* Putting the stays of a job on one clock. Each node's joules rest on its own clock alone. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "analysis/cluster/job_layout.h"
#include "analysis/statistics.h"
#include "base/clock.h"
#include "base/size.h"
#include "record/ranks.h"

/* Most ends of the same collectives lie this close together, once the clocks are right. */
static const double MEETING_SPREAD_S = 0.05;

/* A launcher starts its ranks within about this, and they end about as close together. */
static const int64_t LAUNCH_SPREAD_NS = 2 * JF_NS_PER_S;

/* In a broadcast or a send, one rank may be done long before another has come. */
static const char *kind_of_meeting(const jf_recorded_label *label) {
    static const char *const kinds[] = {"barrier",   "all_reduce", "allreduce", "all_gather",
                                        "allgather", "all_to_all", "alltoall",  "reduce_scatter"};
    for (size_t i = 0; jf_label_is_collective(label) && i < JF_COUNT_OF(kinds); i++)
        if (strcasestr(label->name, kinds[i]))
            return kinds[i];
    return NULL;
}

bool jf_find_meetings(const jf_recording *recording, jf_arena *arena, jf_meeting **meetings,
                      size_t *count) {
    const char **kinds = calloc(recording->labels.count + 1, sizeof *kinds);
    for (size_t i = 0; kinds && i < recording->labels.count; i++)
        kinds[i] = kind_of_meeting(&recording->labels.items[i]);
    bool ok = kinds;
    *count = 0;
    /* Later ones could not be matched by their order. */
    const int64_t until_ns =
        recording->summed.count > 0 ? recording->summed.items->start_ns : recording->run.end_ns;
    for (size_t t = 0; ok && t < recording->threads.count; t++) {
        const jf_recorded_thread *thread = &recording->threads.items[t];
        jf_meeting found[JF_MOST_MEETINGS];
        size_t found_count = 0;
        for (size_t i = 0; i < thread->spans.count && found_count < JF_MOST_MEETINGS; i++) {
            const jf_recorded_span *span = &thread->spans.items[i];
            if (kinds[span->label] && span->end_ns < until_ns)
                found[found_count++] = (jf_meeting){kinds[span->label], span->end_ns};
        }
        if (found_count > *count && (ok = JF_ARENA_FILL(arena, *meetings, found_count))) {
            memcpy(*meetings, found, found_count * sizeof *found);
            *count = found_count;
        }
    }
    free(kinds);
    return ok;
}

static int64_t wall_ns(const jf_stay *stay, int64_t time_ns) {
    return stay->pieces->run.started_unix_ns + (time_ns - stay->start_ns);
}

static bool lead_by_meetings(const jf_stay *stay, const jf_stay *reference, int64_t *lead_ns) {
    double leads_s[JF_MOST_MEETINGS];
    size_t count = 0, close_count = 0;
    for (; count < JF_MIN(stay->meeting_count, reference->meeting_count) &&
           stay->meetings[count].kind == reference->meetings[count].kind;
         count++)
        leads_s[count] = jf_seconds(wall_ns(stay, stay->meetings[count].end_ns)) -
                         jf_seconds(wall_ns(reference, reference->meetings[count].end_ns));
    if (count == 0)
        return false;
    const double lead_s = jf_quantile(leads_s, count, 0.5);
    for (size_t i = 0; i < count; i++)
        close_count += fabs(leads_s[i] - lead_s) <= MEETING_SPREAD_S;
    *lead_ns = llround(lead_s * 1e9);
    return 2 * close_count > count;
}

/* A node may start late or end early, but one that does both late or both early has a wrong clock.
 */
static int64_t lead_by_window_ns(const jf_stay *stay, const jf_stay *reference) {
    const int64_t start_ns =
        wall_ns(stay, stay->start_ns) - wall_ns(reference, reference->start_ns);
    const int64_t end_ns = stay->finished && reference->finished
                               ? wall_ns(stay, stay->end_ns) - wall_ns(reference, reference->end_ns)
                               : start_ns;
    const int64_t lead_ns = (start_ns < 0) != (end_ns < 0)    ? 0
                            : llabs(start_ns) < llabs(end_ns) ? start_ns
                                                              : end_ns;
    return llabs(lead_ns) > LAUNCH_SPREAD_NS ? lead_ns : 0;
}

static int64_t true_start_ns(const jf_stay *stay) {
    return wall_ns(stay, stay->start_ns) - stay->clock_ahead_ns;
}

static int compare_starts(const void *left, const void *right) {
    const jf_stay *a = *(jf_stay *const *)left, *b = *(jf_stay *const *)right;
    return true_start_ns(a) != true_start_ns(b) ? JF_ORDER(true_start_ns(a), true_start_ns(b))
                                                : JF_ORDER(a, b);
}

static int compare_nodes(const void *left, const void *right) {
    const jf_stay *a = *(jf_stay *const *)left, *b = *(jf_stay *const *)right;
    const int by_node = strcmp(a->node_name, b->node_name);
    return by_node ? by_node : JF_ORDER(a->start_ns, b->start_ns);
}

/* The clock in the middle is the likeliest to be right. */
static void find_leads(jf_stay **stays, size_t count) {
    qsort((void *)stays, count, sizeof(jf_stay *), compare_starts);
    const jf_stay *reference = stays[(count - 1) / 2];
    qsort((void *)stays, count, sizeof(jf_stay *), compare_nodes);
    for (size_t i = 0; i < count; i++) {
        jf_stay *stay = stays[i];
        if (strcmp(stay->node_name, reference->node_name) == 0)
            continue;
        if (i > 0 && strcmp(stay->node_name, stays[i - 1]->node_name) == 0)
            stay->clock_ahead_ns = stays[i - 1]->clock_ahead_ns;
        else if (!lead_by_meetings(stay, reference, &stay->clock_ahead_ns))
            stay->clock_ahead_ns = lead_by_window_ns(stay, reference);
    }
}

/* Time in which no node was at work is no part of the job. */
static void place_segment(jf_stay **stays, size_t count, double *job_s) {
    qsort((void *)stays, count, sizeof(jf_stay *), compare_starts);
    int64_t covered_ns = true_start_ns(stays[0]);
    for (size_t i = 0; i < count; i++) {
        const int64_t start_ns = true_start_ns(stays[i]);
        const int64_t end_ns = start_ns + (stays[i]->end_ns - stays[i]->start_ns);
        covered_ns = JF_MAX(covered_ns, start_ns);
        stays[i]->begin_s = fmax(*job_s - jf_seconds(covered_ns - start_ns), 0);
        *job_s += jf_seconds(JF_MAX(end_ns - covered_ns, 0));
        covered_ns = JF_MAX(covered_ns, end_ns);
    }
}

bool jf_align_clocks(jf_job_layout *layout) {
    jf_stay **stays = (jf_stay **)calloc(layout->stay_count, sizeof(jf_stay *));
    if (!stays)
        return false;
    for (size_t first = 0, end = 0; first < layout->stay_count; first = end) {
        for (; end < layout->stay_count &&
               jf_segment_of(&layout->stays[end]) == jf_segment_of(&layout->stays[first]);
             end++)
            stays[end] = &layout->stays[end];
        find_leads(stays + first, end - first);
        place_segment(stays + first, end - first, &layout->seconds);
    }
    free((void *)stays);
    return true;
}
