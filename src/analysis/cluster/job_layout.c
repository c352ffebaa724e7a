/* Laying out one job: its stays, and what it lacks. */
#include "analysis/cluster/job_layout.h"

#include <stdlib.h>
#include <string.h>

#include "analysis/cluster/rank_ranges.h"
#include "base/size.h"
#include "base/text.h"
#include "base/text_set.h"
#include "record/ranks.h"
#include "record/reader.h"

enum { BOOT_ID_LENGTH = 36, SHOWN_BOOT_DIGITS = 8, MOST_NAMED_NODES = 8 };

/* What a piece shows only when it is read whole. */
typedef struct {
    int64_t *ranks; /* Those that stand for it in the launcher's count. */
    size_t rank_count;
    jf_meeting *meetings;
    size_t meeting_count;
} survey;

typedef struct {
    jf_piece *pieces;
    size_t count;
    survey *surveys;
    jf_arena *arena;
    jf_job_layout *layout;
} arranger;

static int compare_places(const void *left, const void *right) {
    const jf_listed_run *a = &((const jf_piece *)left)->run, *b = &((const jf_piece *)right)->run;
    const int by_node = strcmp(a->node_id, b->node_id);
    return a->segment != b->segment     ? JF_ORDER(a->segment, b->segment)
           : by_node                    ? by_node
           : a->start_ns != b->start_ns ? JF_ORDER(a->start_ns, b->start_ns)
                                        : JF_ORDER(a->rank, b->rank);
}

/* A torchrun within an srun numbers its processes in its own way. */
static bool survey_piece(const jf_recording *recording, jf_arena *arena, survey *found) {
    const bool counts_processes =
        recording->process_ranks.count > 0 && strcmp(recording->run.launcher, "srun") != 0;
    found->rank_count = counts_processes ? recording->process_ranks.count : 1;
    if (!JF_ARENA_FILL(arena, found->ranks, found->rank_count))
        return false;
    for (size_t i = 0; i < found->rank_count; i++)
        found->ranks[i] =
            counts_processes ? recording->process_ranks.items[i].rank : recording->run.rank;
    return jf_find_meetings(recording, arena, &found->meetings, &found->meeting_count);
}

static jf_status survey_pieces(arranger *p, jf_messages *unreadable, jf_error *err) {
    size_t kept = 0;
    for (size_t i = 0; i < p->count; i++) {
        const jf_piece piece = p->pieces[i];
        jf_recording recording;
        jf_error why;
        const jf_status status =
            jf_recording_load(piece.path, piece.run.number, NULL, &recording, &why);
        const bool ok = status != JF_OK || survey_piece(&recording, p->arena, &p->surveys[kept]);
        jf_recording_free(&recording);
        if (!ok || status == JF_NO_MEMORY)
            return jf_fail_memory(err);
        if (status == JF_OK) {
            p->pieces[kept++] = piece;
            continue;
        }
        if (kept == 0 && i + 1 == p->count)
            return jf_fail(err, status, "%s", why.message);
        const char *text = jf_text_valid_utf8(p->arena, why.message);
        if (!text || !jf_array_push(unreadable, text))
            return jf_fail_memory(err);
    }
    p->count = kept;
    return JF_OK;
}

static void find_stays(const arranger *p) {
    jf_job_layout *layout = p->layout;
    jf_stay *stay = NULL;
    for (size_t i = 0; i < p->count; i++) {
        const jf_listed_run *run = &p->pieces[i].run;
        if (!stay || run->segment != jf_segment_of(stay) || run->start_ns > stay->end_ns ||
            strcmp(run->node_id, stay->pieces->run.node_id) != 0) {
            stay = &layout->stays[layout->stay_count++];
            *stay = (jf_stay){&p->pieces[i], .start_ns = run->start_ns, .end_ns = run->end_ns,
                              .finished = true};
        }
        stay->piece_count++;
        stay->end_ns = JF_MAX(stay->end_ns, run->end_ns);
        stay->finished &= run->finished;
        if (p->surveys[i].meeting_count > stay->meeting_count) {
            stay->meetings = p->surveys[i].meetings;
            stay->meeting_count = p->surveys[i].meeting_count;
        }
    }
}

static int compare_stays(const void *left, const void *right) {
    const jf_piece *a = ((const jf_stay *)left)->pieces, *b = ((const jf_stay *)right)->pieces;
    return a->run.segment == b->run.segment && a->run.rank != b->run.rank
               ? JF_ORDER(a->run.rank, b->run.rank)
               : compare_places(a, b);
}

/* A node's id is "HOST/BOOT ID", unless the user gave it. */
static size_t host_length(const char *id) {
    const char *slash = strrchr(id, '/');
    return slash && strlen(slash + 1) == BOOT_ID_LENGTH ? (size_t)(slash - id) : strlen(id);
}

/* Containers on different machines can have one host name. */
static bool name_nodes(const arranger *p) {
    jf_text_set hosts = {0};
    const char **first_ids;
    bool ok = JF_ARENA_FILL(p->arena, first_ids, p->layout->stay_count);
    for (size_t i = 0; ok && i < p->layout->stay_count; i++) {
        const char *id = p->layout->stays[i].pieces->run.node_id;
        size_t length = host_length(id);
        uint32_t host;
        if (!(ok = jf_text_set_add(&hosts, id, length, &host)))
            break;
        first_ids[host] = first_ids[host] ? first_ids[host] : id;
        if (strcmp(first_ids[host], id) != 0)
            length = JF_MIN(length + 1 + SHOWN_BOOT_DIGITS, strlen(id));
        ok =
            (p->layout->stays[i].node_name = length ? jf_arena_text(p->arena, id, length) : "node");
    }
    jf_text_set_free(&hosts);
    return ok;
}

static bool add_lack(const arranger *p, const char *sentence) {
    const char *before = p->layout->lack;
    return (p->layout->lack =
                jf_arena_printf(p->arena, "%s%s%s", before, *before ? " " : "", sentence));
}

static bool push_ranks(const arranger *p, size_t piece, jf_rank_list *list) {
    for (size_t i = 0; i < p->surveys[piece].rank_count; i++)
        if (!jf_array_push(list, p->surveys[piece].ranks[i]))
            return false;
    return true;
}

static bool check_segment(const arranger *p, size_t first, size_t end) {
    jf_rank_list ranks = {0};
    int64_t expected = 0;
    bool ok = true;
    for (size_t i = first; ok && i < end; i++) {
        expected = JF_MAX(expected, p->pieces[i].run.rank_count);
        ok = push_ranks(p, i, &ranks);
    }
    jf_rank_list_sort(&ranks);
    expected = JF_MAX(expected, ranks.count ? ranks.items[ranks.count - 1] + 1 : 0);
    jf_line absent = "", sentence = "";
    const size_t count = jf_write_absent(&ranks, expected, absent);
    free(ranks.items);
    if (!ok || count == 0)
        return ok;
    jf_line_append(sentence, "There is no recording of rank%s %s, of %lld", count > 1 ? "s" : "",
                   absent, (long long)expected);
    if (p->pieces[p->count - 1].run.segment > 0)
        jf_line_append(sentence, ", in segment %lld", (long long)p->pieces[first].run.segment);
    jf_line_append(sentence, ".");
    p->layout->missing_count += count;
    return (p->layout->missing_ranks = jf_arena_printf(p->arena, "%s", absent)) &&
           add_lack(p, sentence);
}

static bool check_segments(const arranger *p) {
    jf_rank_list segments = {0};
    bool ok = true;
    for (size_t first = 0, end = 0; ok && first < p->count; first = end) {
        while (end < p->count && p->pieces[end].run.segment == p->pieces[first].run.segment)
            end++;
        ok = jf_array_push(&segments, p->pieces[first].run.segment) && check_segment(p, first, end);
    }
    p->layout->segment_count = segments.count;
    jf_line absent = "", sentence = "";
    const size_t count = jf_write_absent(&segments, p->pieces[p->count - 1].run.segment, absent);
    free(segments.items);
    jf_line_append(sentence, "The job was restarted, and there is no recording of segment%s %s.",
                   count > 1 ? "s" : "", absent);
    return ok && (count == 0 || add_lack(p, sentence));
}

static bool check_stay(const arranger *p, const jf_stay *stay) {
    jf_rank_list ranks = {0};
    bool ok = true;
    for (const jf_piece *piece = stay->pieces; piece < stay->pieces + stay->piece_count; piece++)
        ok &= piece->run.finished || push_ranks(p, (size_t)(piece - p->pieces), &ranks);
    jf_rank_list_sort(&ranks);
    jf_line listed = "", sentence = "";
    jf_write_ranks(&ranks, listed);
    jf_line_append(sentence, "On %.100s, rank%s %s did not finish: killed, or still running.",
                   stay->node_name, ranks.count > 1 ? "s" : "", listed);
    free(ranks.items);
    const char *valid = jf_text_valid_utf8(p->arena, sentence);
    return ok && valid && add_lack(p, valid);
}

static bool check_stays(const arranger *p) {
    size_t unfinished = 0;
    for (const jf_stay *stay = p->layout->stays; stay < p->layout->stays + p->layout->stay_count;
         stay++)
        if (!stay->finished && unfinished++ < MOST_NAMED_NODES && !check_stay(p, stay))
            return false;
    jf_line sentence = "";
    jf_line_append(sentence, "In all, %zu nodes did not finish.", unfinished);
    return unfinished <= MOST_NAMED_NODES || add_lack(p, sentence);
}

/* A scheduler stops a segment with a signal, which is no failure of the job. */
static void judge(const arranger *p) {
    jf_job_layout *layout = p->layout;
    layout->complete = !*layout->lack;
    for (const jf_piece *piece = p->pieces; piece < p->pieces + p->count; piece++) {
        if (piece->run.segment == p->pieces[p->count - 1].run.segment) {
            layout->failed |= piece->run.failed;
            layout->complete &= piece->run.complete;
        }
    }
}

jf_status jf_lay_out_job(jf_piece *pieces, size_t count, jf_arena *arena, jf_job_layout *layout,
                         jf_messages *unreadable, jf_error *err) {
    arranger p = {pieces, count, .arena = arena, .layout = layout};
    const jf_listed_run *run = &pieces->run;
    *layout =
        (jf_job_layout){.segment_count = 1,
                        .is_cluster = count > 1 || run->rank_count > 1 || run->rank || run->segment,
                        .missing_ranks = "",
                        .lack = ""};
    if (!JF_ARENA_FILL(arena, p.surveys, count) || !JF_ARENA_FILL(arena, layout->stays, count))
        return jf_fail_memory(err);
    qsort(pieces, count, sizeof *pieces, compare_places);
    if (layout->is_cluster)
        JF_TRY(survey_pieces(&p, unreadable, err));
    find_stays(&p);
    qsort(layout->stays, layout->stay_count, sizeof(jf_stay), compare_stays);
    if (!name_nodes(&p) ||
        (layout->is_cluster && !(check_segments(&p) && check_stays(&p) && jf_align_clocks(layout))))
        return jf_fail_memory(err);
    judge(&p);
    return JF_OK;
}
