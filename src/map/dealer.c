/* Rank 0: it reads the inputs, deals them out in chunks, and stores the results. */
#include <math.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/size.h"
#include "jouleflow/span.h"
#include "map/rank.h"

/* A chunk is long enough to hide the time of its messages, and short enough to share out evenly.
 * Rank 0 may hold two for every rank, so with many ranks they are smaller. */
static const double CHUNK_S = 0.2, CHUNK_BYTES = 16e6, ALL_CHUNKS_BYTES = 512e6, MOST_GROWTH = 4;
static const int64_t PROGRESS_PERIOD_NS = 250 * JF_NS_PER_MS;

typedef struct {
    size_t threads;    /* 0 until it is ready. */
    size_t next_units; /* What its speed so far asks for. */
    int chunks_in_hand;
} player;

typedef struct {
    jf_rank *self;
    jf_work *work;
    jf_map_summary *summary;
    jf_store store;
    const char *model_identity; /* Without the inputs, which only rank 0 knows. */
    player *players;
    int ready_count, stopped_count;
    size_t next_unit, undealt_units, unfinished_units;
    bool has_news; /* Some result is in no checkpoint yet, and the work can be saved. */
    int64_t start_ns, next_progress_ns;
} dealer;

static jf_status resume(dealer *d, jf_error *err) {
    jf_cursor state;
    JF_TRY(jf_store_resume(&d->store, &state, err));
    for (size_t i = 0; i < d->store.done.count; i++) {
        const jf_range range = d->store.done.items[i];
        if (range.count > d->unfinished_units || range.first > d->work->unit_count - range.count)
            return jf_fail(err, JF_BAD_FILE, "%s is damaged", d->store.checkpoint_path);
        d->unfinished_units -= range.count;
        d->summary->earlier_items += d->work->kind->items_in(d->work, range);
    }
    return d->store.is_complete ? JF_OK : d->work->kind->restore(d->work, &d->store, &state, err);
}

static jf_status open_files(dealer *d, jf_error *err) {
    jf_map_model *model = d->work->model;
    d->model_identity = model->identity.text;
    JF_TRY(d->work->kind->open_inputs(d->work, err));
    if (model->identity.out_of_memory)
        return jf_fail_memory(err);
    JF_TRY(jf_store_open(&d->store, model, err));
    JF_TRY(jf_check_destinations(model, &d->work->files, err));
    d->unfinished_units = d->work->unit_count;
    jf_error cause;
    if (jf_store_has_checkpoint(&d->store) && !model->options->resumes)
        jf_line_append(
            model->warning,
            "%sThe folder held an unfinished map, which --resume would have gone on with.",
            *model->warning ? " " : "");
    else if (jf_store_has_checkpoint(&d->store) && resume(d, &cause) != JF_OK)
        return jf_fail(err, cause.status, "cannot resume: %s; without --resume, map starts again",
                       cause.message);
    d->undealt_units = d->unfinished_units;
    return JF_OK;
}

static void seat(dealer *d, int rank, size_t threads) {
    d->players[rank] = (player){threads, threads, 0};
    d->summary->thread_count += (int)threads;
    d->ready_count++;
}

static jf_status welcome(dealer *d, jf_packet packet, jf_error *err) {
    jf_cursor cursor = jf_cursor_of(packet);
    const size_t threads = jf_take_number(&cursor);
    const jf_string identity = jf_take_string(&cursor);
    JF_TRY(jf_cursor_check(&cursor, err));
    jf_line difference;
    if (jf_identity_differs(d->model_identity, identity, difference))
        return jf_fail(err, JF_BAD_ARGUMENT,
                       "it differs from rank 0 in %s, so its results would too", difference);
    seat(d, packet.peer, threads);
    return JF_OK;
}

static jf_status accept_result(dealer *d, jf_packet packet, jf_error *err) {
    jf_cursor cursor = jf_cursor_of(packet);
    const size_t first = jf_take_number(&cursor);
    const jf_range range = {first, jf_take_number(&cursor)};
    const double bytes = (double)(jf_take_number(&cursor) + packet.size);
    const double seconds = jf_seconds((int64_t)jf_take_number(&cursor));
    JF_TRY(jf_cursor_check(&cursor, err));
    JF_TRY(jf_store_begin(&d->store, err));
    /* A result that is half kept must not reach a checkpoint. */
    d->has_news = false;
    JF_TRY(d->work->kind->keep(d->work, &d->store, range, &cursor, err));
    if (!jf_ranges_add(&d->store.done, range))
        return jf_fail_memory(err);
    d->has_news = true;
    d->unfinished_units -= range.count;
    const double items = d->work->kind->items_in(d->work, range);
    d->summary->items += items;
    jf_count(jf_label_get(d->work->kind->items_name, NULL, NULL), items);

    const double most_bytes =
        fmin(CHUNK_BYTES, ALL_CHUNKS_BYTES / JF_CHUNKS_IN_HAND / d->self->world.rank_count);
    player *p = &d->players[packet.peer];
    p->chunks_in_hand--;
    p->next_units = (size_t)((double)range.count *
                             fmin(MOST_GROWTH, fmin(CHUNK_S / seconds, most_bytes / bytes)));
    return JF_OK;
}

static jf_status handle(dealer *d, jf_packet packet, jf_error *err) {
    if (packet.tag == JF_TAG_RESULT)
        return accept_result(d, packet, err);
    const jf_status status =
        packet.tag == JF_TAG_READY ? welcome(d, packet, err) : jf_outcome_of(packet, err);
    if (status != JF_OK && packet.peer > 0)
        jf_error_prefix(err, "rank %d", packet.peer);
    return status;
}

static jf_status consume(dealer *d, jf_packet packet, jf_error *err) {
    const jf_status status = packet.peer < 0 ? JF_OK : handle(d, packet, err);
    free(packet.bytes);
    return status;
}

/* Takes a packet from the others and one of its own, so that neither can starve the other. With
 * none, it sleeps for a moment. */
static jf_status receive(dealer *d, jf_error *err) {
    jf_rank *self = d->self;
    jf_packet packet;
    JF_TRY(jf_world_poll(&self->world, &packet, err));
    const int64_t pause_ns = packet.peer < 0 ? jf_world_pause_ns(&self->world) : 0;
    JF_TRY(consume(d, packet, err));
    return consume(d, jf_computer_await(&self->computer, pause_ns), err);
}

/* Chunks shrink towards the end, so that the ranks finish together. Each keeps all threads busy. */
static size_t chunk_units(const dealer *d, const player *p) {
    const size_t fair_units = d->undealt_units * p->threads / (size_t)d->summary->thread_count;
    const size_t units = JF_MIN(p->next_units, fair_units / (JF_CHUNKS_IN_HAND + 1));
    return JF_MAX(units / p->threads, 1) * p->threads;
}

static jf_status deal_to(dealer *d, int rank, jf_error *err) {
    jf_range range = jf_ranges_next_gap(&d->store.done, d->next_unit, d->work->unit_count);
    range.count = JF_MIN(range.count, chunk_units(d, &d->players[rank]));
    jf_parcel request = {0};
    jf_parcel_number(&request, range.first);
    jf_parcel_number(&request, range.count);
    jf_status status = d->work->kind->read(d->work, range, &request, err);
    if (status == JF_OK && request.out_of_memory)
        status = jf_fail_memory(err);
    if (status != JF_OK) {
        free(request.items);
        return status;
    }
    d->next_unit = range.first + range.count;
    d->undealt_units -= range.count;
    d->players[rank].chunks_in_hand++;
    const jf_packet chunk = {rank, JF_TAG_CHUNK, request.items, request.count};
    if (rank > 0)
        return jf_world_send(&d->self->world, chunk, err);
    jf_computer_give(&d->self->computer, chunk);
    return JF_OK;
}

/* Idle ranks come before those that only lack a chunk in reserve. */
static jf_status deal(dealer *d, jf_error *err) {
    for (int in_hand = 0; in_hand < JF_CHUNKS_IN_HAND; in_hand++)
        for (int rank = 0; rank < d->self->world.rank_count && d->undealt_units; rank++)
            if (d->players[rank].chunks_in_hand == in_hand)
                JF_TRY(deal_to(d, rank, err));
    return JF_OK;
}

static jf_status commit(dealer *d, jf_error *err) {
    jf_parcel state = {0};
    d->work->kind->save(d->work, &state);
    d->has_news = false;
    const jf_status status = jf_store_commit(&d->store, &state, err);
    free(state.items);
    return status;
}

static jf_status show_progress(dealer *d, jf_error *err) {
    const jf_map_options *options = d->work->model->options;
    const int64_t now_ns = jf_now_ns();
    if (!options->progress || now_ns < d->next_progress_ns)
        return JF_OK;
    d->next_progress_ns = now_ns + PROGRESS_PERIOD_NS;
    const jf_map_summary *s = d->summary;
    const double all = d->work->kind->items_in(d->work, (jf_range){0, d->work->unit_count});
    const double elapsed_s = jf_seconds(now_ns - d->start_ns), done = s->earlier_items + s->items;
    jf_line text = "";
    jf_line_append(text, "%.0f of %.0f %s (%.0f%%)", done, all, d->work->kind->items_name,
                   all > 0 ? floor(100 * done / all) : 0);
    const double expected_s = s->items > 0 ? elapsed_s * (all - s->earlier_items) / s->items : NAN;
    return options->progress(options->progress_context, text, elapsed_s, expected_s)
               ? JF_OK
               : jf_fail(err, JF_INTERRUPTED, "the map was interrupted");
}

static jf_status start(dealer *d, jf_error *err) {
    jf_world *world = &d->self->world;
    if (!(d->players = calloc((size_t)world->rank_count, sizeof *d->players)))
        return jf_fail_memory(err);
    JF_TRY(open_files(d, err));
    seat(d, 0, (size_t)d->work->model->threads);
    while (d->ready_count < world->rank_count)
        JF_TRY(receive(d, err));
    for (int rank = 1; rank < world->rank_count; rank++)
        JF_TRY(jf_world_send(world, (jf_packet){.peer = rank, .tag = JF_TAG_START}, err));
    jf_node_meter_start(&d->self->meter);
    d->start_ns = jf_now_ns();
    return JF_OK;
}

static jf_status play(dealer *d, jf_error *err) {
    JF_TRY(start(d, err));
    while (d->unfinished_units) {
        bool is_due;
        JF_TRY(deal(d, err));
        JF_TRY(jf_store_is_commit_due(&d->store, &is_due, err));
        if (is_due && d->has_news)
            JF_TRY(commit(d, err));
        jf_node_meter_poll(&d->self->meter);
        JF_TRY(show_progress(d, err));
        JF_TRY(receive(d, err));
    }
    /* Finishing may use up the work's state. */
    d->has_news = false;
    JF_TRY(jf_input_files_check_unchanged(&d->work->files, err));
    if (!d->store.is_complete) {
        JF_TRY(jf_store_begin(&d->store, err));
        JF_TRY(d->work->kind->finish(d->work, &d->store, err));
    }
    return jf_store_publish(&d->store, err);
}

static void add_energy(jf_map_summary *summary, jf_node_energy energy) {
    summary->joules += energy.joules;
    summary->estimated |= energy.estimated;
    summary->node_count += energy.node_count;
}

static void note_stopped(dealer *d, jf_packet packet) {
    jf_cursor cursor = jf_cursor_of(packet);
    const jf_string bytes = jf_take_string(&cursor);
    jf_node_energy energy = {.joules = NAN};
    if (bytes.length == sizeof energy)
        memcpy(&energy, bytes.bytes, sizeof energy);
    add_energy(d->summary, energy);
    d->stopped_count++;
}

/* After a failure, results that are still on their way are dropped. */
static jf_status stop_others(dealer *d, jf_error *err) {
    jf_rank *self = d->self;
    for (int rank = 1; rank < self->world.rank_count; rank++)
        JF_TRY(
            jf_world_send(&self->world, jf_outcome_packet(rank, JF_TAG_STOP, &self->outcome), err));
    while (d->stopped_count < self->world.rank_count - 1) {
        jf_packet packet;
        JF_TRY(jf_world_poll(&self->world, &packet, err));
        if (packet.peer < 0)
            packet = jf_computer_await(&self->computer, jf_world_pause_ns(&self->world));
        else if (packet.tag == JF_TAG_STOPPED)
            note_stopped(d, packet);
        free(packet.bytes);
    }
    return JF_OK;
}

void jf_rank_deal(jf_rank *self, jf_map_summary *summary) {
    dealer d = {.self = self, .work = self->work, .summary = summary};
    jf_error failure;
    if (self->outcome.status == JF_OK && play(&d, &failure) != JF_OK)
        self->outcome = failure;
    if (d.has_news)
        commit(&d, NULL);
    summary->seconds = d.start_ns ? jf_seconds(jf_now_ns() - d.start_ns) : 0;
    add_energy(summary, jf_node_meter_stop(&self->meter));
    jf_store_close(&d.store);
    if (!self->world.is_cut_off && stop_others(&d, &failure) != JF_OK &&
        self->outcome.status == JF_OK)
        self->outcome = failure;
    free(d.players);
}
