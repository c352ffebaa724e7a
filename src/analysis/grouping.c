#include "analysis/grouping.h"

#include <string.h>

#include "base/text_set.h"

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

static bool find_row(jf_grouping *grouping, jf_text_set *keys, jf_arena *arena,
                     jf_recorded_label label, jf_row_key key, uint32_t *row_index) {
    /* What has no type keeps a row of its own. */
    const char *name = key == JF_BY_TYPE && *label.type ? label.type : label.name;
    const char *site = key == JF_BY_SITE ? label.site : "";
    const char *text = jf_arena_printf(arena, "%s%c%s", name, '\0', site);
    if (!text || !jf_text_set_add(keys, text, strlen(name) + 1 + strlen(site), row_index))
        return false;
    jf_row *row = &grouping->rows[*row_index];
    if (*row_index == grouping->row_count) {
        grouping->row_count++;
        *row = (jf_row){.name = name, .type = label.type, .site = site};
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
        ok = find_row(grouping, &keys, arena, label_of_node(recording, timeline, i), key, &row);
        if (!ok)
            break;
        uint32_t caller = node->parent;
        while (caller != JF_NONE && grouping->row_of_node[caller] != row)
            caller = timeline->nodes.items[caller].parent;
        grouping->row_of_node[i] = row;
        grouping->is_outermost[i] = caller == JF_NONE;
        grouping->rows[row].calls += node->calls;
        grouping->rows[row].own_seconds += node->own_seconds;
        grouping->rows[row].seconds += caller == JF_NONE ? node->seconds : 0;
    }
    jf_text_set_free(&keys);
    return ok;
}

bool jf_grouping_make(const jf_recording *recording, const jf_timeline *timeline, jf_row_key key,
                      jf_arena *arena, jf_grouping *grouping) {
    *grouping = (jf_grouping){.timeline = timeline};
    const size_t count = timeline->nodes.count;
    jf_lanes *nodes, *own, *inclusive;
    if (!JF_ARENA_FILL(arena, grouping->rows, count) ||
        !JF_ARENA_FILL(arena, grouping->idle_seconds, count) ||
        !JF_ARENA_FILL(arena, grouping->inclusive_idle_seconds, count) ||
        !JF_ARENA_FILL(arena, grouping->row_of_node, count) ||
        !JF_ARENA_FILL(arena, grouping->is_outermost, count) ||
        !JF_ARENA_FILL(arena, nodes, count) || !JF_ARENA_FILL(arena, own, count) ||
        !JF_ARENA_FILL(arena, inclusive, count) || !place_nodes(recording, key, arena, grouping))
        return false;
    for (size_t i = 0; i < count; i++)
        nodes[i][0] = timeline->nodes.items[i].idle_seconds;
    jf_grouping_sum(grouping, nodes, own, inclusive);
    for (size_t row = 0; row < grouping->row_count; row++) {
        grouping->idle_seconds[row] = own[row][0];
        grouping->inclusive_idle_seconds[row] = inclusive[row][0];
    }
    return true;
}

void jf_grouping_sum(const jf_grouping *grouping, jf_lanes *nodes, jf_lanes *own,
                     jf_lanes *inclusive) {
    const jf_timeline *timeline = grouping->timeline;
    memset(own, 0, grouping->row_count * sizeof *own);
    memset(inclusive, 0, grouping->row_count * sizeof *inclusive);
    for (size_t i = 0; i < timeline->nodes.count; i++)
        own[grouping->row_of_node[i]] += nodes[i];
    for (size_t i = timeline->nodes.count; i-- > 0;) {
        if (grouping->is_outermost[i])
            inclusive[grouping->row_of_node[i]] += nodes[i];
        if (timeline->nodes.items[i].parent != JF_NONE)
            nodes[timeline->nodes.items[i].parent] += nodes[i];
    }
}
