#include <stdlib.h>

#include "base/size.h"
#include "report/formats/json.h"
#include "report/sections/cluster.h"

static json_t *call_json(const void *item) {
    const jf_row *row = item;
    return jf_json_joined(json_pack("{ss ss so so so sb}", "name", row->name, "type", row->type,
                                    "calls", jf_json_amount(row->calls), JF_FIELD(row, seconds),
                                    JF_FIELD(row, own_seconds), "resolved", row->resolved),
                          jf_energy_json(&row->own));
}

static json_t *rank_json(const jf_rank_totals *rank, size_t most_rows) {
    json_t *head =
        json_pack("{sI ss so sb sb so so}", "rank", (json_int_t)rank->rank, "node", rank->node,
                  JF_FIELD(rank, seconds), "finished", rank->finished, "resolved", rank->resolved,
                  JF_FIELD(rank, waiting_seconds), JF_FIELD(rank, waiting_joules));
    json_t *rows =
        jf_json_list(rank->rows, JF_MIN(rank->row_count, most_rows), sizeof(jf_row), call_json);
    return jf_json_joined(jf_json_joined(head, jf_energy_json(&rank->energy)),
                          json_pack("{so}", "rows", rows));
}

static json_t *node_json(const jf_node_totals *node) {
    return jf_json_joined(
        json_pack("{ss ss so so sb sb so}", "name", node->name, "ranks", node->ranks,
                  JF_FIELD(node, start_seconds), JF_FIELD(node, seconds), "estimated",
                  node->estimated, "finished", node->finished, JF_FIELD(node, clock_ahead_seconds)),
        jf_energy_json(&node->energy));
}

static json_t *places_json(const jf_cluster_job *job, bool of_nodes, size_t most,
                           size_t most_rows) {
    size_t count, *chosen = jf_choose_extremes(job, of_nodes, most, &count);
    json_t *list = json_array();
    bool ok = chosen;
    for (size_t i = 0; ok && i < count; i++)
        ok = json_array_append_new(list, of_nodes
                                             ? node_json(&job->nodes[chosen[i]])
                                             : rank_json(&job->ranks[chosen[i]], most_rows)) == 0;
    free(chosen);
    return jf_json_if(ok, list);
}

json_t *jf_job_json(const jf_cluster_job *job, size_t most_places, size_t most_rows) {
    return json_pack("{si sb ss sI sI sI sb so so sb so so so so}", "run", job->run, "partial",
                     job->partial, "missing_ranks", job->missing_ranks, "segment_count",
                     (json_int_t)job->segment_count, "node_count", (json_int_t)job->node_count,
                     "rank_count", (json_int_t)job->rank_count, "estimated", job->estimated,
                     JF_FIELD(job, joules), JF_FIELD(job, waiting_joules), "waiting_resolved",
                     job->waiting_resolved, JF_FIELD(job, rank_imbalance),
                     JF_FIELD(job, node_imbalance), "nodes", places_json(job, true, most_places, 0),
                     "ranks", places_json(job, false, most_places, most_rows));
}

static json_t *whole_job_json(const void *item) {
    return jf_job_json(item, SIZE_MAX, SIZE_MAX);
}

json_t *jf_jobs_json(const jf_report *report) {
    return json_pack("{sb so}", "partial", report->totals.partial, "jobs",
                     JF_JSON_LIST(report->jobs, whole_job_json));
}
