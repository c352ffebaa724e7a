#include "analysis/cluster/node.h"

#include <stdlib.h>
#include <string.h>

#include "analysis/gpu/coverage.h"
#include "base/size.h"
#include "base/text_set.h"
#include "record/ranks.h"
#include "record/reader.h"
#include "record/run_limits.h"

typedef struct {
    jf_recording *node;
    jf_text_set label_keys, processes, texts;
    jf_arena scratch;
    /* These are of the piece that is being added. */
    uint32_t *labels;
    int64_t process_shift;
} joiner;

static bool add_rank(jf_recording *node, const jf_recording *piece, int64_t rank, bool is_sole) {
    const jf_run_info *run = &piece->run;
    jf_present_rank added = {rank, run->start_ns, run->end_ns, .finished = run->finished};
    const jf_recorded_series *cpu_time = jf_recording_find(piece, NULL, JF_JOB_CPU);
    if (cpu_time && is_sole) {
        added.cpu_time = *cpu_time;
        if (!JF_ARENA_FILL(&node->arena, added.cpu_time.samples.items, cpu_time->samples.count))
            return false;
        memcpy(added.cpu_time.samples.items, cpu_time->samples.items,
               cpu_time->samples.count * sizeof(jf_sample));
    }
    return jf_array_push(&node->ranks, added);
}

static bool add_ranks(jf_recording *node, const jf_recording *piece) {
    const size_t count = piece->process_ranks.count;
    for (size_t i = 0; i < count; i++)
        if (!add_rank(node, piece, piece->process_ranks.items[i].rank, count == 1))
            return false;
    return count > 0 || add_rank(node, piece, piece->run.rank, true);
}

static bool add_labels(joiner *j, const jf_recording *piece) {
    if (!JF_ARENA_FILL(&j->scratch, j->labels, piece->labels.count))
        return false;
    for (size_t i = 0; i < piece->labels.count; i++) {
        const jf_recorded_label label = piece->labels.items[i];
        const char *key = jf_arena_printf(&j->scratch, "%zu %zu %s%s%s", strlen(label.name),
                                          strlen(label.type), label.name, label.type, label.site);
        if (!key || !jf_text_set_add(&j->label_keys, key, strlen(key), &j->labels[i]) ||
            (j->labels[i] == j->node->labels.count && !jf_array_push(&j->node->labels, label)))
            return false;
    }
    return true;
}

/* Ranks in containers can have the same process ids. */
static void choose_process_shift(joiner *j, const jf_recording *piece, size_t index) {
    uint32_t unused;
    j->process_shift = 0;
    for (size_t i = 0; i < piece->threads.count; i++)
        if (jf_text_set_find(&j->processes, &piece->threads.items[i].process_id, sizeof(int64_t),
                             &unused))
            j->process_shift = (int64_t)index << 32;
}

static int64_t shifted(const joiner *j, int64_t id) {
    return id == JF_UNKNOWN_LAUNCHER ? id : (int64_t)((uint64_t)id + (uint64_t)j->process_shift);
}

static bool add_process(joiner *j, const jf_recording *piece, int64_t *process_id) {
    const jf_process_rank process = {shifted(j, *process_id),
                                     jf_rank_of_process(piece, *process_id)};
    const size_t known_count = j->processes.texts.count;
    uint32_t number;
    *process_id = process.process_id;
    return jf_text_set_add(&j->processes, process_id, sizeof *process_id, &number) &&
           (number < known_count || jf_array_push(&j->node->process_ranks, process));
}

static bool move_threads(joiner *j, jf_recording *piece) {
    for (size_t t = 0; t < piece->threads.count; t++) {
        jf_recorded_thread thread = piece->threads.items[t];
        thread.id = (int64_t)j->node->threads.count;
        thread.thread_id = shifted(j, thread.thread_id);
        for (size_t i = 0; i < thread.spans.count; i++)
            thread.spans.items[i].label = j->labels[thread.spans.items[i].label];
        if (!add_process(j, piece, &thread.process_id) || !jf_array_push(&j->node->threads, thread))
            return false;
        piece->threads.items[t].spans.items = NULL;
    }
    return true;
}

static bool move_sums(const joiner *j, jf_recording *piece) {
    jf_summed_stretch *summed = piece->summed.items;
    if (piece->summed.count == 0)
        return true;
    for (size_t i = 0; i < summed->intervals.count; i++) {
        jf_summed_node *nodes = summed->intervals.items[i].nodes;
        for (size_t n = 0; n < summed->intervals.items[i].node_count; n++)
            nodes[n].label = nodes[n].kind == JF_SUMMED_LABEL ? j->labels[nodes[n].label] : 0;
    }
    if (!jf_array_push(&j->node->summed, *summed))
        return false;
    piece->summed.count = 0;
    return true;
}

static bool move_gpu_work(joiner *j, jf_recording *piece) {
    jf_recording *node = j->node;
    for (size_t i = 0; i < piece->gpu.queues.count; i++) {
        jf_gpu_queue queue = piece->gpu.queues.items[i];
        queue.thread_id = shifted(j, queue.thread_id);
        if (!add_process(j, piece, &queue.process_id) || !jf_array_push(&node->gpu.queues, queue))
            return false;
        piece->gpu.queues.items[i].work.items = NULL;
    }
    bool ok = true;
    for (size_t i = 0; ok && i < piece->gpu.gaps.count; i++) {
        jf_gpu_gap gap = piece->gpu.gaps.items[i];
        ok = add_process(j, piece, &gap.process_id) && jf_array_push(&node->gpu.gaps, gap);
    }
    for (size_t i = 0; ok && i < piece->gpu_users.count; i++) {
        jf_gpu_user user = piece->gpu_users.items[i];
        ok = add_process(j, piece, &user.process_id) && jf_array_push(&node->gpu_users, user);
    }
    return ok;
}

static bool add_figures(const joiner *j, const jf_recording *piece) {
    bool ok = true;
    for (size_t i = 0; ok && i < piece->counts.count; i++) {
        jf_recorded_count count = piece->counts.items[i];
        count.label = j->labels[count.label];
        ok = jf_array_push(&j->node->counts, count);
    }
    for (size_t i = 0; ok && i < piece->values.count; i++) {
        jf_recorded_value value = piece->values.items[i];
        value.subject = j->labels[value.subject];
        value.quantity = j->labels[value.quantity];
        ok = jf_array_push(&j->node->values, value);
    }
    for (size_t i = 0; ok && i < piece->arguments.count; i++) {
        jf_recorded_arguments arguments = piece->arguments.items[i];
        arguments.label = j->labels[arguments.label];
        ok = jf_array_push(&j->node->arguments, arguments);
    }
    return ok;
}

static bool note_text(joiner *j, const char *text, bool *is_new) {
    const size_t known_count = j->texts.texts.count;
    uint32_t number;
    const bool ok = jf_text_set_add(&j->texts, text, strlen(text), &number);
    *is_new = ok && number == known_count;
    return ok;
}

static bool add_texts(joiner *j, const jf_recording *piece) {
    bool ok = true, is_new;
    for (size_t i = 0; ok && i < piece->warnings.count; i++)
        ok = note_text(j, piece->warnings.items[i], &is_new) &&
             (!is_new || jf_array_push(&j->node->warnings, piece->warnings.items[i]));
    for (size_t i = 0; ok && i < piece->scripts.count; i++)
        ok = note_text(j, piece->scripts.items[i].path, &is_new) &&
             (!is_new || jf_array_push(&j->node->scripts, piece->scripts.items[i]));
    return ok;
}

/* A later rank's idle stretch is idle only until the first rank starts. */
static void add_run_info(jf_run_info *node, const jf_run_info *piece) {
    const int64_t idle_end_ns = JF_MIN(piece->idle_end_ns, node->start_ns);
    if (idle_end_ns - piece->idle_start_ns > node->idle_end_ns - node->idle_start_ns) {
        node->idle_start_ns = piece->idle_start_ns;
        node->idle_end_ns = idle_end_ns;
    }
    node->end_ns = JF_MAX(node->end_ns, piece->end_ns);
    node->finished = node->finished && piece->finished;
    node->dropped_events = JF_MIN(node->dropped_events + piece->dropped_events, JF_TIME_LIMIT_NS);
    node->versions = *node->versions ? node->versions : piece->versions;
}

/* A launcher gives ranks either the same CPUs, or some to each. */
static int64_t count_cpus(const jf_recording *pieces, size_t count) {
    int64_t cpus = 0;
    for (size_t i = 0; i < count; i++) {
        int64_t counted = 0;
        for (size_t k = 0; k < i; k++)
            if (pieces[k].run.cpu.first_cpu == pieces[i].run.cpu.first_cpu)
                counted = JF_MAX(counted, pieces[k].run.cpu.cpu_count);
        cpus = JF_MIN(cpus + JF_MAX(pieces[i].run.cpu.cpu_count - counted, 0), JF_TIME_LIMIT_NS);
    }
    return cpus;
}

static bool has_known_user(const jf_recording *node, size_t user_count,
                           const jf_sensor_info *card) {
    for (size_t i = 0; i < user_count; i++)
        if (strcmp(node->gpu_users.items[i].sensor_name, card->name) == 0)
            return true;
    return jf_gpu_is_traced(node, card);
}

/* Where the driver lists no process, a rank is taken to use the cards that were in its total. */
static bool assume_gpu_users(jf_recording *node, const jf_recording *pieces, size_t count) {
    const size_t user_count = node->gpu_users.count;
    for (const jf_recording *piece = pieces; piece < pieces + count; piece++) {
        const jf_process_rank stand_in = {jf_stand_in_process(piece->run.rank), piece->run.rank};
        if (piece->process_ranks.count > 0)
            continue;
        if (!jf_array_push(&node->process_ranks, stand_in))
            return false;
        for (size_t i = 0; i < piece->series.count; i++) {
            const jf_sensor_info *card = &piece->series.items[i].series.sensor;
            if (card->kind == JF_KIND_GPU && card->in_total &&
                !has_known_user(node, user_count, card) &&
                !jf_array_push(&node->gpu_users, (jf_gpu_user){stand_in.process_id, card->name}))
                return false;
        }
    }
    return true;
}

static bool join(jf_recording *pieces, size_t count, jf_recording *node) {
    joiner j = {.node = node};
    node->run = pieces->run;
    node->run.cpu.cpu_count = count_cpus(pieces, count);
    bool ok = jf_join_series(pieces, count, node);
    for (size_t i = 0; ok && i < count; i++) {
        if (i > 0)
            add_run_info(&node->run, &pieces[i].run);
        choose_process_shift(&j, &pieces[i], i);
        ok = add_ranks(node, &pieces[i]) && add_labels(&j, &pieces[i]) &&
             move_threads(&j, &pieces[i]) && move_gpu_work(&j, &pieces[i]) &&
             move_sums(&j, &pieces[i]) && add_figures(&j, &pieces[i]) && add_texts(&j, &pieces[i]);
    }
    jf_text_set_free(&j.label_keys);
    jf_text_set_free(&j.processes);
    jf_text_set_free(&j.texts);
    jf_arena_free(&j.scratch);
    ok = ok && assume_gpu_users(node, pieces, count);
    jf_sort_process_ranks(node);
    return ok;
}

static jf_status load_and_join(const jf_stay *stay, jf_recording *node, jf_error *err) {
    jf_recording *pieces = calloc(stay->piece_count, sizeof *pieces);
    if (!pieces)
        return jf_fail_memory(err);
    jf_status status = JF_OK;
    for (size_t i = 0; status == JF_OK && i < stay->piece_count; i++)
        status = jf_recording_load(stay->pieces[i].path, stay->pieces[i].run.number, NULL,
                                   &pieces[i], err);
    if (status == JF_OK && !join(pieces, stay->piece_count, node))
        status = jf_fail_memory(err);
    for (size_t i = 0; i < stay->piece_count; i++) {
        jf_arena_adopt(&node->arena, &pieces[i].arena);
        jf_recording_free(&pieces[i]);
    }
    free(pieces);
    return status;
}

static int compare_ranks(const void *left, const void *right) {
    return JF_ORDER(((const jf_present_rank *)left)->rank, ((const jf_present_rank *)right)->rank);
}

/* Leaves each once, in order. One that came in parts has no CPU time of its own. */
static void merge_ranks(jf_recording *node) {
    jf_present_rank *ranks = node->ranks.items, *last = ranks;
    qsort(ranks, node->ranks.count, sizeof *ranks, compare_ranks);
    for (const jf_present_rank *next = ranks + 1; next < ranks + node->ranks.count; next++) {
        if (next->rank != last->rank)
            *++last = *next;
        else
            *last = (jf_present_rank){last->rank, JF_MIN(last->start_ns, next->start_ns),
                                      JF_MAX(last->end_ns, next->end_ns),
                                      .finished = last->finished && next->finished};
    }
    node->ranks.count = (size_t)(last - ranks) + 1;
}

jf_status jf_stay_load(const jf_stay *stay, bool lists_ranks, jf_recording *recording,
                       jf_error *err) {
    *recording = (jf_recording){0};
    if (stay->piece_count > 1) {
        JF_TRY(load_and_join(stay, recording, err));
    } else {
        JF_TRY(
            jf_recording_load(stay->pieces->path, stay->pieces->run.number, NULL, recording, err));
        if (!add_ranks(recording, recording))
            return jf_fail_memory(err);
    }
    merge_ranks(recording);
    JF_TRY(jf_check_limits(recording, stay->pieces->path, err));
    if (recording->ranks.count == 1 && !lists_ranks)
        recording->ranks.count = 0;
    recording->node_name = stay->node_name;
    return JF_OK;
}
