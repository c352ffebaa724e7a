#include "analysis/grouping.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "analysis/call_statistics.h"
#include "base/clock.h"
#include "base/size.h"
#include "record/ranks.h"

int64_t jf_rank_of_row(const jf_row *row) {
    return strtoll(row->site, NULL, 10);
}

size_t jf_rank_index(const jf_recording *recording, int64_t rank) {
    size_t index = 0;
    while (index < recording->ranks.count && recording->ranks.items[index].rank != rank)
        index++;
    return index;
}

double jf_rank_seconds(const jf_present_rank *rank, int64_t start_ns, int64_t end_ns) {
    const int64_t present_ns = JF_MIN(rank->end_ns, end_ns) - JF_MAX(rank->start_ns, start_ns);
    return jf_seconds(JF_MAX(present_ns, 0));
}

const jf_division *jf_division_by(const jf_grouping *grouping, jf_row_key key) {
    const jf_division *division = grouping->divisions;
    while (division->key != key)
        division++;
    return division;
}

static jf_recorded_label label_of_node(const jf_recording *recording, const jf_timeline *timeline,
                                       uint32_t node) {
    static const char *const names[JF_FIRST_CALL_NODE] = {
        [JF_NODE_REST] = "(idle)",
        [JF_NODE_OTHER_PROCESSES] = "(other processes)",
        [JF_NODE_GPU_HELD] = "(gpu held)",
        [JF_NODE_TAIL] = "(tail)",
        [JF_NODE_UNATTRIBUTED] = "(unattributed)",
        [JF_NODE_OTHER_RANKS] = "(other ranks)",
    };
    if (node >= JF_FIRST_CALL_NODE)
        return recording->labels.items[timeline->nodes.items[node].label];
    const bool is_named_rest = node == JF_NODE_REST && *recording->run.rest_name;
    return (jf_recorded_label){is_named_rest ? recording->run.rest_name : names[node], "", ""};
}

bool jf_row_number(jf_text_set *keys, size_t parent_id, const char *name, const char *site,
                   uint32_t *number) {
    char *text;
    const int length = asprintf(&text, "%zu %zu %s%s", parent_id, strlen(name), name, site);
    if (length < 0)
        return false;
    const bool ok = jf_text_set_add(keys, text, (size_t)length, number);
    free(text);
    return ok;
}

static bool find_row(jf_grouping *grouping, const jf_division *division, jf_text_set *keys,
                     jf_recorded_label label, size_t parent_id, uint32_t *row_index) {
    /* What has no type, or no line, keeps a row of its own. */
    const char *name = division->key == JF_BY_TYPE && *label.type   ? label.type
                       : division->key == JF_BY_LINE && *label.site ? label.site
                                                                    : label.name;
    const char *site = division->key == JF_BY_SITE || division->key == JF_BY_LINE ||
                               division->key == JF_BY_RANK_CALL
                           ? label.site
                           : "";
    uint32_t number;
    if (!jf_row_number(keys, parent_id, name, site, &number))
        return false;
    jf_row *rows = grouping->rows + division->first_row, *row = &rows[number];
    *row_index = (uint32_t)division->first_row + number;
    if (*row_index == grouping->row_count) {
        grouping->row_count++;
        *row = (jf_row){.name = name,
                        .type = label.type,
                        .site = site,
                        .id = (size_t)number + 1,
                        .parent_id = parent_id,
                        .depth = parent_id ? rows[parent_id - 1].depth + 1 : 0};
    } else if (strcmp(row->type, label.type) != 0) {
        row->type = "";
    }
    return true;
}

/* False with no memory. */
static bool label_by_place(const jf_recording *recording, jf_row_key key, int64_t rank,
                           jf_arena *arena, jf_recorded_label *label) {
    if (key == JF_BY_RANK_CALL)
        return (label->site = jf_arena_printf(arena, "%lld", (long long)rank));
    if (key == JF_BY_NODE)
        *label = (jf_recorded_label){recording->node_name, "", ""};
    if (key != JF_BY_RANK)
        return true;
    const bool is_listed = jf_rank_index(recording, rank) < recording->ranks.count;
    *label = (jf_recorded_label){
        jf_arena_printf(arena, JF_RANK_PREFIX "%lld", (long long)(is_listed ? rank : JF_NO_RANK)),
        recording->node_name, ""};
    return label->name;
}

static bool add_rank_rows(const jf_recording *recording, const jf_division *division,
                          jf_text_set *keys, jf_grouping *grouping) {
    for (size_t i = 0; division->key == JF_BY_RANK && i <= recording->ranks.count; i++) {
        const int64_t rank =
            i < recording->ranks.count ? recording->ranks.items[i].rank : JF_NO_RANK;
        jf_recorded_label label;
        uint32_t row;
        if (!label_by_place(recording, JF_BY_RANK, rank, grouping->texts, &label) ||
            !find_row(grouping, division, keys, label, 0, &row))
            return false;
    }
    return true;
}

/* A rank or a node lasts as long as it was recorded, however many threads it has. */
static void time_places(const jf_recording *recording, const jf_division *division, jf_row *rows) {
    const jf_run_info *run = &recording->run;
    for (size_t i = 0; i < division->end_row - division->first_row; i++) {
        jf_row *row = &rows[division->first_row + i];
        const bool is_of_none = division->key == JF_BY_RANK && i == recording->ranks.count;
        row->calls = is_of_none ? 0 : row->calls;
        row->seconds = row->own_seconds =
            division->key == JF_BY_NODE ? jf_seconds(run->end_ns - run->start_ns)
            : is_of_none                ? 0
                         : jf_rank_seconds(&recording->ranks.items[i], run->start_ns, run->end_ns);
    }
}

static bool add_division(const jf_recording *recording, jf_row_key key, jf_arena *arena,
                         jf_grouping *grouping) {
    const jf_timeline *timeline = grouping->timeline;
    jf_division *division = &grouping->divisions[grouping->division_count++];
    *division = (jf_division){key, .first_row = grouping->row_count};
    jf_text_set keys = {0};
    bool ok = JF_ARENA_FILL(arena, division->row_of_node, timeline->nodes.count) &&
              JF_ARENA_FILL(arena, division->is_outermost, timeline->nodes.count) &&
              add_rank_rows(recording, division, &keys, grouping);
    const bool is_of_marks = jf_is_by_mark(grouping->divisions->key);
    for (uint32_t i = 0; ok && i < timeline->nodes.count; i++) {
        const jf_node *node = &timeline->nodes.items[i];
        uint32_t row;
        jf_recorded_label label = label_of_node(recording, timeline, i);
        grouping->is_call[i] = i >= JF_FIRST_CALL_NODE && jf_names_a_call(label.name);
        const bool is_counted =
            is_of_marks ? grouping->is_call[i] : label.name != recording->run.rest_name;
        if (is_of_marks)
            label.type = "";
        const size_t parent_id = key == JF_BY_TREE && node->parent != JF_NONE
                                     ? grouping->rows[division->row_of_node[node->parent]].id
                                     : 0;
        ok = label_by_place(recording, key, node->rank, grouping->texts, &label) &&
             find_row(grouping, division, &keys, label, parent_id, &row);
        if (!ok)
            break;
        uint32_t caller = node->parent;
        while (caller != JF_NONE && division->row_of_node[caller] != row)
            caller = timeline->nodes.items[caller].parent;
        division->row_of_node[i] = row;
        division->is_outermost[i] = caller == JF_NONE;
        grouping->rows[row].calls += is_counted ? node->calls : 0;
        grouping->rows[row].own_seconds += node->own_seconds;
        grouping->rows[row].seconds += caller == JF_NONE ? node->seconds : 0;
    }
    jf_text_set_free(&keys);
    division->end_row = grouping->row_count;
    if (ok && jf_is_by_place(key))
        time_places(recording, division, grouping->rows);
    return ok && jf_add_call_statistics(recording, division, arena, grouping);
}

bool jf_grouping_make(const jf_recording *recording, const jf_timeline *timeline, jf_row_key key,
                      bool with_views, jf_arena *arena, jf_arena *texts, jf_grouping *grouping) {
    static const jf_row_key views[] = {JF_BY_NAME, JF_BY_SITE, JF_BY_LINE, JF_BY_TREE};
    static const jf_row_key places[] = {JF_BY_RANK, JF_BY_NODE, JF_BY_RANK_CALL};
    jf_row_key keys[JF_CALL_KEY_COUNT + 1] = {key};
    size_t key_count = 1;
    for (size_t i = 0; with_views && i < JF_COUNT_OF(views); i++)
        if (views[i] != key)
            keys[key_count++] = views[i];
    for (size_t i = 0; recording->ranks.count > 0 && i < JF_COUNT_OF(places); i++)
        if (places[i] != key)
            keys[key_count++] = places[i];

    *grouping = (jf_grouping){.timeline = timeline, .texts = texts};
    const size_t most_rows = key_count * timeline->nodes.count + recording->ranks.count + 2;
    bool ok = JF_ARENA_FILL(arena, grouping->rows, most_rows) &&
              JF_ARENA_FILL(arena, grouping->is_call, timeline->nodes.count);
    for (size_t i = 0; ok && i < key_count; i++)
        ok = add_division(recording, keys[i], arena, grouping);
    if (!ok)
        return false;
    grouping->calls_row = grouping->row_count++;
    grouping->rows[grouping->calls_row] = (jf_row){.name = "", .type = "", .site = ""};

    jf_lanes *nodes, *own, *inclusive;
    if (!JF_ARENA_FILL(arena, grouping->idle_seconds, grouping->row_count) ||
        !JF_ARENA_FILL(arena, grouping->inclusive_idle_seconds, grouping->row_count) ||
        !JF_ARENA_FILL(arena, nodes, timeline->nodes.count) ||
        !JF_ARENA_FILL(arena, own, grouping->row_count) ||
        !JF_ARENA_FILL(arena, inclusive, grouping->row_count))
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
    const jf_division *first = grouping->divisions, *end = first + grouping->division_count;
    for (size_t i = 0; i < timeline->nodes.count; i++) {
        for (const jf_division *division = first; division < end; division++)
            own[division->row_of_node[i]] += nodes[i];
        if (grouping->is_call[i])
            inclusive[grouping->calls_row] += nodes[i];
    }
    for (size_t i = timeline->nodes.count; i-- > 0;) {
        for (const jf_division *division = first; division < end; division++)
            if (division->is_outermost[i])
                inclusive[division->row_of_node[i]] += nodes[i];
        if (timeline->nodes.items[i].parent != JF_NONE)
            nodes[timeline->nodes.items[i].parent] += nodes[i];
    }
}
