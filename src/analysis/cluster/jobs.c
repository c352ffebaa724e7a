/* Telling which runs belong to one job. */
#include <stdlib.h>
#include <string.h>

#include "analysis/cluster/job_layout.h"
#include "base/size.h"
#include "base/text.h"

static const char *id_of(const jf_piece *piece) {
    return *piece->run.job_id ? piece->run.job_id : piece->path;
}

static int64_t wall_end_ns(const jf_piece *piece) {
    return piece->run.started_unix_ns + (piece->run.end_ns - piece->run.start_ns);
}

static int compare_ids(const jf_piece *a, const jf_piece *b) {
    const int by_id = strcmp(id_of(a), id_of(b));
    return by_id ? by_id : JF_ORDER(a->run.number, b->run.number);
}

/* Copies of one run are equal in this. */
static int compare_origins(const jf_piece *a, const jf_piece *b) {
    const int orders[] = {compare_ids(a, b),
                          JF_ORDER(a->run.started_unix_ns, b->run.started_unix_ns),
                          JF_ORDER(a->run.segment, b->run.segment),
                          JF_ORDER(a->run.rank, b->run.rank),
                          strcmp(a->run.node_id, b->run.node_id),
                          JF_ORDER(a->run.start_ns, b->run.start_ns)};
    for (size_t i = 0; i < JF_COUNT_OF(orders); i++)
        if (orders[i])
            return orders[i];
    return 0;
}

/* Of a copy that was taken while the job ran and the whole file, the second comes first. */
static int compare_pieces(const void *left, const void *right) {
    const jf_piece *a = left, *b = right;
    const int by_origin = compare_origins(a, b);
    return by_origin                        ? by_origin
           : a->run.end_ns != b->run.end_ns ? JF_ORDER(b->run.end_ns, a->run.end_ns)
                                            : JF_ORDER(a->order, b->order);
}

static bool drop_copies(jf_pieces *pieces, jf_arena *arena, jf_messages *warnings) {
    size_t kept = 0, copies = 0;
    const char *paths[2] = {0};
    for (const jf_piece *piece = pieces->items; piece < pieces->items + pieces->count; piece++) {
        if (kept == 0 || compare_origins(&pieces->items[kept - 1], piece) != 0) {
            pieces->items[kept++] = *piece;
        } else if (copies++ == 0) {
            paths[0] = pieces->items[kept - 1].path;
            paths[1] = piece->path;
        }
    }
    pieces->count = kept;
    if (copies == 0)
        return true;
    const char *text =
        jf_arena_printf(arena, "%s and %s hold the same run, which counts once.%s", paths[0],
                        paths[1], copies > 1 ? " So do the other runs that were given twice." : "");
    text = text ? jf_text_valid_utf8(arena, text) : NULL;
    return text && jf_array_push(warnings, text);
}

/* What one start of a launcher recorded, or several that kept its id. */
typedef struct {
    jf_piece *first, *end;
    int64_t first_segment, last_segment, wall_end_ns;
    size_t job;
    bool is_continued;
} launch;

static bool belongs_to(const launch *l, const jf_piece *piece) {
    return compare_ids(l->first, piece) == 0 &&
           (!piece->run.job_id_recurs || piece->run.segment > l->last_segment ||
            piece->run.started_unix_ns <= l->wall_end_ns);
}

static size_t find_launches(jf_pieces *pieces, launch *launches) {
    size_t count = 0;
    for (jf_piece *piece = pieces->items; piece < pieces->items + pieces->count; piece++) {
        if (count == 0 || !belongs_to(&launches[count - 1], piece))
            launches[count++] = (launch){piece, .first_segment = INT64_MAX, .job = SIZE_MAX};
        launch *l = &launches[count - 1];
        l->end = piece + 1;
        l->first_segment = JF_MIN(l->first_segment, piece->run.segment);
        l->last_segment = JF_MAX(l->last_segment, piece->run.segment);
        l->wall_end_ns = JF_MAX(l->wall_end_ns, wall_end_ns(piece));
        l->job = JF_MIN(l->job, piece->order);
    }
    return count;
}

static int compare_launches(const void *left, const void *right) {
    const launch *a = left, *b = right;
    return a->first_segment != b->first_segment ? JF_ORDER(a->first_segment, b->first_segment)
                                                : JF_ORDER(a->wall_end_ns, b->wall_end_ns);
}

static bool goes_on_from(const launch *later, const launch *earlier) {
    const jf_listed_run *a = &later->first->run, *b = &earlier->first->run;
    return !earlier->is_continued && earlier->last_segment < later->first_segment &&
           a->number == b->number && strcmp(a->allocation, b->allocation) == 0 &&
           strcmp(a->program, b->program) == 0 && strcmp(a->label, b->label) == 0 &&
           strcmp(a->parameters, b->parameters) == 0;
}

/* A requeue interrupts the last launch of its segment. */
static void join_requeued(launch *launches, size_t count) {
    qsort(launches, count, sizeof *launches, compare_launches);
    for (launch *later = launches; later < launches + count; later++) {
        if (later->first_segment == 0 || !*later->first->run.allocation)
            continue;
        for (launch *earlier = later; earlier-- > launches;) {
            if (goes_on_from(later, earlier)) {
                later->job = earlier->job;
                earlier->is_continued = true;
                break;
            }
        }
    }
}

static int compare_jobs(const void *left, const void *right) {
    const jf_piece *a = left, *b = right;
    return a->job != b->job ? JF_ORDER(a->job, b->job) : JF_ORDER(a->order, b->order);
}

bool jf_sort_into_jobs(jf_pieces *pieces, jf_arena *arena, jf_messages *warnings) {
    qsort(pieces->items, pieces->count, sizeof(jf_piece), compare_pieces);
    launch *launches =
        drop_copies(pieces, arena, warnings) ? calloc(pieces->count + 1, sizeof *launches) : NULL;
    if (!launches)
        return false;
    const size_t count = find_launches(pieces, launches);
    join_requeued(launches, count);
    for (const launch *l = launches; l < launches + count; l++)
        for (jf_piece *piece = l->first; piece < l->end; piece++)
            piece->job = l->job;
    free(launches);
    qsort(pieces->items, pieces->count, sizeof(jf_piece), compare_jobs);
    return true;
}
