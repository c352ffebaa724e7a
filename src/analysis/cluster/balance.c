/* A job's figures for each rank and node, and how evenly they are spread. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "analysis/cluster/rank_ranges.h"
#include "analysis/cluster/sum.h"
#include "analysis/findings/rules.h"
#include "analysis/runs/views.h"
#include "base/clock.h"
#include "record/ranks.h"

/* Clocks that are kept in step differ by far less. */
static const double NOTABLE_LEAD_S = 1;

static const jf_energy UNKNOWN = {NAN, NAN, NAN, NAN};

static double plus(double a, double b) {
    return isnan(a) ? b : isnan(b) ? a : a + b;
}

static int compare_times(const void *left, const void *right) {
    const jf_rank_time *a = left, *b = right;
    return a->rank != b->rank ? JF_ORDER(a->rank, b->rank) : JF_ORDER(a->order, b->order);
}

/* Leaves one for each rank, in order. */
static bool gather_times(const jf_source *run) {
    jf_report *job = run->summary;
    for (size_t n = 0; n < job->sources.count; n++) {
        const jf_report *node = job->sources.items[n].summary;
        for (size_t i = 0; i < node->rank_times.count; i++) {
            jf_rank_time time = node->rank_times.items[i];
            time.order = n;
            if (!jf_array_push(&job->rank_times, time))
                return false;
        }
    }
    jf_rank_time *times = job->rank_times.items;
    qsort(times, job->rank_times.count, sizeof *times, compare_times);
    size_t kept = 1;
    for (size_t i = 1; i < job->rank_times.count; i++) {
        jf_rank_time *last = &times[kept - 1];
        if (last->rank != times[i].rank) {
            times[kept++] = times[i];
            continue;
        }
        last->node_name = times[i].node_name;
        last->seconds += times[i].seconds;
        last->waiting_seconds = plus(last->waiting_seconds, times[i].waiting_seconds);
        last->finished &= times[i].finished;
    }
    job->rank_times.count = kept;
    return true;
}

static int compare_rank(const void *rank, const void *totals) {
    return JF_ORDER(*(const int64_t *)rank, ((const jf_rank_totals *)totals)->rank);
}

static int compare_calls(const void *left, const void *right) {
    const int64_t a = jf_rank_of_row(left), b = jf_rank_of_row(right);
    return a != b ? JF_ORDER(a, b) : jf_compare_rows(left, right);
}

/* Returns the joules of waiting that are not resolved. */
static double give_calls(jf_rows *calls, jf_rank_totals *ranks, size_t count) {
    double unresolved_j = 0;
    if (calls->count > 0)
        qsort(calls->items, calls->count, sizeof(jf_row), compare_calls);
    for (size_t i = 0; i < calls->count; i++) {
        const jf_row *row = &calls->items[i];
        const int64_t number = jf_rank_of_row(row);
        jf_rank_totals *rank = bsearch(&number, ranks, count, sizeof *ranks, compare_rank);
        if (!rank)
            continue;
        rank->rows = rank->row_count++ ? rank->rows : row;
        if (strcmp(row->type, JF_COLLECTIVE_TYPE) == 0) {
            rank->waiting_joules = plus(rank->waiting_joules, row->own.joules);
            unresolved_j = plus(unresolved_j, row->resolved ? 0 : row->own.joules);
        }
    }
    return unresolved_j;
}

static bool list_ranks(jf_report *summary, jf_cluster_job *job) {
    const size_t count = job->rank_count = summary->rank_times.count;
    jf_rank_totals *ranks;
    if (!JF_ARENA_FILL(&summary->arena, ranks, count))
        return false;
    for (size_t i = 0; i < count; i++) {
        const jf_rank_time *time = &summary->rank_times.items[i];
        ranks[i] = (jf_rank_totals){time->rank,
                                    time->node_name,
                                    time->seconds,
                                    UNKNOWN,
                                    .finished = time->finished,
                                    .waiting_seconds = time->waiting_seconds,
                                    .waiting_joules = NAN};
    }
    const jf_rows *rows = jf_rows_of_run(summary, JF_BY_RANK);
    for (size_t i = 0; i < rows->count; i++) {
        const int64_t number = strtoll(rows->items[i].name + strlen(JF_RANK_PREFIX), NULL, 10);
        jf_rank_totals *rank = bsearch(&number, ranks, count, sizeof *ranks, compare_rank);
        if (rank) {
            rank->energy = rows->items[i].own;
            rank->resolved = rows->items[i].resolved;
        }
    }
    const double unresolved_j = give_calls(&summary->views[JF_BY_RANK_CALL], ranks, count);
    job->ranks = ranks;
    job->waiting_joules = NAN;
    for (size_t i = 0; i < count; i++)
        job->waiting_joules = plus(job->waiting_joules, ranks[i].waiting_joules);
    job->waiting_resolved = 2 * unresolved_j <= job->waiting_joules;
    return true;
}

static bool add_stay(const jf_source *source, jf_node_totals *node, jf_rank_list *ranks) {
    const jf_report *summary = source->summary;
    if (!node->name)
        *node = (jf_node_totals){source->stay->node_name, .start_seconds = source->stay->begin_s,
                                 .energy = UNKNOWN, .finished = true};
    node->seconds += summary->totals.seconds;
    node->estimated |= summary->totals.estimated;
    node->finished &= source->stay->finished;
    node->clock_ahead_seconds = jf_seconds(source->stay->clock_ahead_ns);
    for (size_t i = 0; i < summary->rank_times.count; i++)
        if (!jf_array_push(ranks, summary->rank_times.items[i].rank))
            return false;
    return true;
}

static bool list_nodes(const jf_source *run, jf_cluster_job *job) {
    jf_report *summary = run->summary;
    size_t count;
    const jf_source *stays = jf_nodes_of(run, &count);
    jf_text_set names = {0};
    jf_node_totals *nodes;
    jf_rank_list *ranks;
    uint32_t number;
    bool ok = JF_ARENA_FILL(&summary->arena, nodes, count) &&
              JF_ARENA_FILL(&summary->arena, ranks, count);
    for (size_t i = 0; ok && i < count; i++) {
        const char *name = stays[i].stay->node_name;
        ok = jf_text_set_add(&names, name, strlen(name), &number) &&
             add_stay(&stays[i], &nodes[number], &ranks[number]);
    }
    for (size_t i = 0; i < names.texts.count; i++) {
        jf_line line = "";
        jf_rank_list_sort(&ranks[i]);
        jf_write_ranks(&ranks[i], line);
        ok &= (nodes[i].ranks = jf_arena_printf(&summary->arena, "%s", line)) != NULL;
        free(ranks[i].items);
    }
    const jf_rows *rows = jf_rows_of_run(summary, JF_BY_NODE);
    for (size_t i = 0; ok && i < rows->count; i++)
        if (jf_text_set_find(&names, rows->items[i].name, strlen(rows->items[i].name), &number))
            nodes[number].energy = rows->items[i].own;
    job->nodes = nodes;
    job->node_count = names.texts.count;
    jf_text_set_free(&names);
    return ok;
}

typedef struct {
    double count, sum_j, most_j;
} spread;

static void add_to_spread(spread *s, double joules) {
    if (!isnan(joules))
        *s = (spread){s->count + 1, s->sum_j + joules, fmax(s->most_j, joules)};
}

static double imbalance_of(spread s) {
    return s.count > 1 && s.sum_j > 0 ? s.most_j * s.count / s.sum_j - 1 : NAN;
}

static void find_imbalance(jf_cluster_job *job) {
    spread ranks = {0}, nodes = {0};
    for (size_t i = 0; i < job->rank_count; i++)
        add_to_spread(&ranks, job->ranks[i].energy.joules);
    for (size_t i = 0; i < job->node_count; i++)
        add_to_spread(&nodes, job->nodes[i].energy.joules);
    job->rank_imbalance = imbalance_of(ranks);
    job->node_imbalance = imbalance_of(nodes);
}

static void warn_about_nodes(jf_report *summary, jf_cluster_job *job) {
    const jf_node_totals *furthest = job->nodes, *unread = NULL;
    size_t wrong_count = 0, unread_count = 0;
    for (const jf_node_totals *node = job->nodes; node < job->nodes + job->node_count; node++) {
        wrong_count += fabs(node->clock_ahead_seconds) > NOTABLE_LEAD_S;
        if (fabs(node->clock_ahead_seconds) > fabs(furthest->clock_ahead_seconds))
            furthest = node;
        if (isnan(node->energy.joules) && unread_count++ == 0)
            unread = node;
    }
    if (wrong_count > 0)
        jf_report_warn(summary,
                       "The clock of %s seems to be %.1f s %s%s. The job's times allow for that.",
                       furthest->name, fabs(furthest->clock_ahead_seconds),
                       furthest->clock_ahead_seconds > 0 ? "ahead" : "behind",
                       wrong_count > 1 ? ", and others are off too" : "");
    if (unread && unread_count < job->node_count) {
        jf_report_warn(summary, "The total is partial. There is no energy reading from %s%s.",
                       unread->name, unread_count > 1 ? " and other nodes" : "");
        job->partial = true;
    }
}

bool jf_describe_job(const jf_source *run) {
    jf_report *summary = run->summary;
    const jf_job_layout *layout = run->layout;
    if (!layout->is_cluster && summary->rank_times.count < 2)
        return true;
    jf_cluster_job *job;
    if (!JF_ARENA_FILL(&summary->arena, job, 1))
        return false;
    *job = (jf_cluster_job){.partial = *layout->lack,
                            .missing_ranks = layout->missing_ranks,
                            .segment_count = layout->segment_count,
                            .estimated = summary->totals.estimated,
                            .joules = summary->totals.energy.joules};
    if (!gather_times(run) || !list_nodes(run, job) || !list_ranks(summary, job))
        return false;
    find_imbalance(job);
    if (job->partial)
        jf_report_warn(summary, "The total is partial. %s", layout->lack);
    warn_about_nodes(summary, job);
    summary->totals.partial = job->partial;
    summary->job = job;
    return jf_find_straggler(summary) && !summary->out_of_memory;
}
