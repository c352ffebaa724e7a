#include "analysis/grouping.h"

#include <string.h>

#include "analysis/call_statistics.h"

static jf_recorded_label label_of_node(const jf_recording *recording, const jf_timeline *timeline,
                                       uint32_t node) {
    static const char *const names[JF_FIRST_CALL_NODE] = {
        [JF_NODE_REST] = "(idle)",
        [JF_NODE_OTHER_PROCESSES] = "(other processes)",
        [JF_NODE_GPU_HELD] = "(gpu held)",
        [JF_NODE_TAIL] = "(tail)",
        [JF_NODE_UNATTRIBUTED] = "(unattributed)",
    };
    if (node >= JF_FIRST_CALL_NODE)
        return recording->labels.items[timeline->nodes.items[node].label];
    const bool is_named_rest = node == JF_NODE_REST && *recording->run.rest_name;
    return (jf_recorded_label){is_named_rest ? recording->run.rest_name : names[node], "", ""};
}

bool jf_row_number(jf_text_set *keys, jf_arena *arena, size_t parent_id, const char *name,
                   const char *site, uint32_t *number) {
    const char *text = jf_arena_printf(arena, "%zu %zu %s%s", parent_id, strlen(name), name, site);
    return text && jf_text_set_add(keys, text, strlen(text), number);
}

static bool find_row(jf_grouping *grouping, jf_text_set *keys, jf_arena *arena,
                     jf_recorded_label label, jf_row_key key, size_t parent_id,
                     uint32_t *row_index) {
    /* What has no type keeps a row of its own. */
    const char *name = key == JF_BY_TYPE && *label.type ? label.type : label.name;
    const char *site = key == JF_BY_SITE ? label.site : "";
    if (!jf_row_number(keys, arena, parent_id, name, site, row_index))
        return false;
    jf_row *row = &grouping->rows[*row_index];
    if (*row_index == grouping->row_count) {
        grouping->row_count++;
        *row = (jf_row){.name = name,
                        .type = label.type,
                        .site = site,
                        .id = grouping->row_count,
                        .parent_id = parent_id,
                        .depth = parent_id ? grouping->rows[parent_id - 1].depth + 1 : 0};
    } else if (strcmp(row->type, label.type) != 0) {
        row->type = "";
    }
    return true;
}

static bool place_nodes(const jf_recording *recording, jf_row_key key, jf_arena *arena,
                        jf_grouping *grouping) {
    const jf_timeline *timeline = grouping->timeline;
    jf_text_set keys = {0};
    bool ok = true;
    for (uint32_t i = 0; i < timeline->nodes.count; i++) {
        const jf_node *node = &timeline->nodes.items[i];
        uint32_t row;
        jf_recorded_label label = label_of_node(recording, timeline, i);
        if (jf_is_by_mark(key))
            label.type = "";
        const size_t parent_id = key == JF_BY_TREE && node->parent != JF_NONE
                                     ? grouping->row_of_node[node->parent] + 1
                                     : 0;
        ok = find_row(grouping, &keys, arena, label, key, parent_id, &row);
        if (!ok)
            break;
        uint32_t caller = node->parent;
        while (caller != JF_NONE && grouping->row_of_node[caller] != row)
            caller = timeline->nodes.items[caller].parent;
        grouping->row_of_node[i] = row;
        grouping->is_call[i] = i >= JF_FIRST_CALL_NODE && jf_names_a_call(label.name);
        grouping->is_outermost[i] = caller == JF_NONE;
        grouping->rows[row].calls += jf_is_by_mark(key) && !grouping->is_call[i] ? 0 : node->calls;
        grouping->rows[row].own_seconds += node->own_seconds;
        grouping->rows[row].seconds += caller == JF_NONE ? node->seconds : 0;
    }
    jf_text_set_free(&keys);
    grouping->calls_row = grouping->row_count++;
    grouping->rows[grouping->calls_row] = (jf_row){.name = "", .type = "", .site = ""};
    return ok;
}

bool jf_grouping_make(const jf_recording *recording, const jf_timeline *timeline, jf_row_key key,
                      jf_arena *arena, jf_grouping *grouping) {
    *grouping = (jf_grouping){.timeline = timeline};
    const size_t count = timeline->nodes.count + 1;
    jf_lanes *nodes, *own, *inclusive;
    if (!JF_ARENA_FILL(arena, grouping->rows, count) ||
        !JF_ARENA_FILL(arena, grouping->idle_seconds, count) ||
        !JF_ARENA_FILL(arena, grouping->inclusive_idle_seconds, count) ||
        !JF_ARENA_FILL(arena, grouping->row_of_node, count) ||
        !JF_ARENA_FILL(arena, grouping->is_outermost, count) ||
        !JF_ARENA_FILL(arena, grouping->is_call, count) || !JF_ARENA_FILL(arena, nodes, count) ||
        !JF_ARENA_FILL(arena, own, count) || !JF_ARENA_FILL(arena, inclusive, count) ||
        !place_nodes(recording, key, arena, grouping) ||
        !jf_add_call_statistics(recording, arena, grouping))
        return false;
    for (size_t i = 0; i < timeline->nodes.count; i++)
        nodes[i][0] = timeline->nodes.items[i].idle_seconds;
    jf_grouping_sum(grouping, nodes, own, inclusive);
    for (size_t row = 0; row < grouping->row_count; row++) {
        grouping->idle_seconds[row] = own[row][0];
        grouping->inclusive_idle_seconds[row] = inclusive[row][0];
    }
    return true;
}

static void share_out_pools(const jf_timeline *timeline, jf_lanes *nodes) {
    const jf_share *shares = timeline->shares.items;
    for (size_t i = 0; i < timeline->shares.count; i++) {
        nodes[shares[i].node] += shares[i].share * nodes[shares[i].pool];
        if (i + 1 == timeline->shares.count || shares[i + 1].pool != shares[i].pool)
            nodes[shares[i].pool] = (jf_lanes){0};
    }
}

void jf_grouping_sum(const jf_grouping *grouping, jf_lanes *nodes, jf_lanes *own,
                     jf_lanes *inclusive) {
    const jf_timeline *timeline = grouping->timeline;
    share_out_pools(timeline, nodes);
    memset(own, 0, grouping->row_count * sizeof *own);
    memset(inclusive, 0, grouping->row_count * sizeof *inclusive);
    for (size_t i = 0; i < timeline->nodes.count; i++) {
        own[grouping->row_of_node[i]] += nodes[i];
        if (grouping->is_call[i])
            inclusive[grouping->calls_row] += nodes[i];
    }
    for (size_t i = timeline->nodes.count; i-- > 0;) {
        if (grouping->is_outermost[i])
            inclusive[grouping->row_of_node[i]] += nodes[i];
        if (timeline->nodes.items[i].parent != JF_NONE)
            nodes[timeline->nodes.items[i].parent] += nodes[i];
    }
}
