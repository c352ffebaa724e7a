/* Which row of the report each node of the timeline belongs to. */
#ifndef JF_ANALYSIS_GROUPING_H
#define JF_ANALYSIS_GROUPING_H

#include "analysis/fit/solver.h"
#include "base/text_set.h"
#include "jouleflow/report.h"

typedef enum {
    JF_BY_NAME,
    JF_BY_SITE,
    JF_BY_TYPE,
    JF_BY_LINE, /* All the calls at one site. It is only a view, for source lines. */
    JF_BY_RANK,
    JF_BY_NODE,
    JF_BY_RANK_CALL, /* Only a view too: by name within each rank, whose number is the site. */
    JF_BY_TREE,
    JF_BY_PHASE,
    JF_BY_EPOCH
} jf_row_key;

/* The spans are then no calls; see phases.h. */
static inline bool jf_is_by_mark(jf_row_key key) {
    return key == JF_BY_PHASE || key == JF_BY_EPOCH;
}

static inline const char *jf_mark_name_or(jf_row_key key, const char *otherwise) {
    return key == JF_BY_PHASE ? "phase" : key == JF_BY_EPOCH ? "epoch" : otherwise;
}

static inline bool jf_is_by_place(jf_row_key key) {
    return key == JF_BY_RANK || key == JF_BY_NODE;
}

#define JF_RANK_PREFIX "rank "

/* For a row by JF_BY_RANK_CALL. */
int64_t jf_rank_of_row(const jf_row *row);

/* Its place among the recording's ranks; or their count, if it is none of them. */
size_t jf_rank_index(const jf_recording *recording, int64_t rank);

/* How long it was present between two instants. */
double jf_rank_seconds(const jf_present_rank *rank, int64_t start_ns, int64_t end_ns);

/* The keys that divide calls come first. One fit can serve them all. */
enum { JF_CALL_KEY_COUNT = JF_BY_TREE + 1 };

/* The rows of one key, which lie together. */
typedef struct {
    jf_row_key key;
    size_t first_row, end_row;
    uint32_t *row_of_node;
    bool *is_outermost; /* No caller of the node is in its row, so recursion counts once. */
} jf_division;

typedef struct {
    const jf_timeline *timeline;
    jf_division divisions[JF_CALL_KEY_COUNT + 1];
    size_t division_count;
    size_t row_count;
    jf_row *rows;         /* With their texts, calls and seconds. */
    double *idle_seconds; /* For each row: its share of the time, own and inclusive. */
    double *inclusive_idle_seconds;
    bool *is_call;    /* The node's name is not in brackets. */
    size_t calls_row; /* An empty row, whose inclusive figures are the sum of all such nodes. */
    jf_arena *texts;  /* For the names of rows that no label has. */
} jf_grouping;

/* Brackets mark what belongs to no call. */
static inline bool jf_names_a_call(const char *name) {
    return *name != '(';
}

/* The grouping must have it. */
const jf_division *jf_division_by(const jf_grouping *grouping, jf_row_key key);

/* The first division is by the key. Where the recording lists ranks, there are those of ranks and
 * nodes; that by rank has a row for each in order, and a last for what belongs to none. With views,
 * others follow, so that there is one by name, one by site, one by line and one as a tree. All that
 * it allocates is in the arena. False with no memory.
 */
bool jf_grouping_make(const jf_recording *recording, const jf_timeline *timeline, jf_row_key key,
                      bool with_views, jf_arena *arena, jf_arena *texts, jf_grouping *grouping);

/* Numbers the distinct rows of a report from 0. False with no memory. */
bool jf_row_number(jf_text_set *keys, size_t parent_id, const char *name, const char *site,
                   uint32_t *number);

/* Sums the nodes' own values into the rows' own and inclusive ones. It overwrites all three. */
void jf_grouping_sum(const jf_grouping *grouping, jf_lanes *nodes, jf_lanes *own,
                     jf_lanes *inclusive);

#endif
