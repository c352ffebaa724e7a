/* A rank that the others wait for. It comes last to each collective, so it waits the least. */
#include <math.h>
#include <stdlib.h>

#include "analysis/findings/rules.h"
#include "analysis/statistics.h"

/* How much more of its time the typical other rank must spend waiting. */
static const double LEAST_EXCESS_SHARE = 0.1;

/* A rank that was killed left the others waiting, which is no matter of balance. */
static const jf_rank_totals *find_least_waiting(const jf_cluster_job *job) {
    const jf_rank_totals *least = NULL;
    for (const jf_rank_totals *rank = job->ranks; rank < job->ranks + job->rank_count; rank++)
        if (rank->waiting_seconds >= 0 &&
            (!least || rank->waiting_seconds < least->waiting_seconds))
            least = rank;
    return job->partial ? NULL : least;
}

bool jf_find_straggler(jf_report *summary) {
    const jf_cluster_job *job = summary->job;
    const jf_rank_totals *last = find_least_waiting(job);
    if (!last)
        return true;
    double *waits_s = calloc(job->rank_count, sizeof *waits_s);
    if (!waits_s)
        return false;
    size_t count = 0;
    double excess_s = 0, all_s = 0;
    for (const jf_rank_totals *rank = job->ranks; rank < job->ranks + job->rank_count; rank++) {
        all_s += rank->seconds;
        if (rank != last && rank->waiting_seconds >= 0) {
            waits_s[count++] = rank->waiting_seconds;
            excess_s += rank->waiting_seconds - last->waiting_seconds;
        }
    }
    const double typical_s = count ? jf_quantile(waits_s, count, 0.5) : 0;
    free(waits_s);
    const double joules = job->joules * excess_s / all_s;
    if (typical_s - last->waiting_seconds < LEAST_EXCESS_SHARE * last->seconds ||
        !(joules > JF_LEAST_STAKE_SHARE * job->joules))
        return true;
    jf_arena *texts = &summary->arena;
    return jf_add_finding(
        summary,
        (jf_finding){
            "straggler",
            jf_arena_printf(texts, "The other ranks wait for rank %lld", (long long)last->rank),
            jf_arena_printf(texts,
                            "Rank %lld, on %s, spent %.3g s of its %.3g s in collectives, and the "
                            "others typically %.3g s.",
                            (long long)last->rank, last->node, last->waiting_seconds, last->seconds,
                            typical_s),
            "Set its calls against another rank's with `report --by rank`. Even out the batches, "
            "spread what only it does, such as logging and checkpoints, or check its node for "
            "throttling.",
            joules, .estimated = true, .row = ""});
}
