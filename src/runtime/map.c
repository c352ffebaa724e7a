/* Replicas: many runs at once, each on one thread. */
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "runtime/session.h"

static jf_status add_replica(jf_session *session, int index, jf_error *err) {
    const jf_context context = jf_context_alone(&session->threaded.worker.context);
    jf_replica *replica = calloc(1, sizeof *replica);
    const jf_status status =
        replica ? jf_replica_init(replica, session, context, err) : jf_fail_memory(err);
    if (status == JF_OK) {
        session->replicas[index] = replica;
    } else if (replica) {
        jf_replica_free(replica);
        free(replica);
    }
    return status;
}

/* The caller holds the session's turn. This takes the replicas' as well, unless it fails. */
static jf_status begin_replicas_turn(jf_session *session, int workers, jf_error *err) {
    if (workers < 0 || workers > JF_MAX_THREADS)
        return jf_fail(err, JF_BAD_ARGUMENT, "workers is %d, but must be from 1 to %d", workers,
                       JF_MAX_THREADS);
    const int count = workers ? workers : jf_session_threads(session);
    for (int i = 0; i < count; i++)
        if (!session->replicas[i])
            JF_TRY(add_replica(session, i, err));
    if (!session->replica_pool || jf_pool_size(session->replica_pool) != count) {
        jf_pool *pool;
        JF_TRY(jf_pool_create(count, &pool, err));
        jf_pool_free(atomic_exchange(&session->replica_pool, pool));
    }
    jf_pool_begin_turn(session->replica_pool);
    jf_pool_start(session->replica_pool, "jf-replica");
    return JF_OK;
}

typedef struct {
    const jf_session *session;
    jf_map_item *items;
} map_job;

static void run_items(void *context, size_t begin, size_t end, int thread) {
    const map_job *job = context;
    for (jf_map_item *item = job->items + begin; item < job->items + end; item++) {
        jf_error failure;
        item->worker = thread;
        item->status = jf_replica_run(job->session->replicas[thread], job->session, item->feeds,
                                      item->feed_count, item->outputs, &failure);
        item->message = item->status == JF_OK ? NULL : strdup(failure.message);
    }
}

static jf_status run_all(jf_session *session, jf_map_item *items, size_t item_count, int workers,
                         jf_error *err) {
    JF_TRY(jf_session_begin_turn(session, err));
    const jf_status status = begin_replicas_turn(session, workers, err);
    if (status == JF_OK) {
        jf_parallel_for(session->replica_pool, item_count, 1, run_items,
                        &(map_job){session, items});
        jf_pool_end_turn(session->replica_pool);
    }
    jf_session_end_turn(session);
    return status;
}

jf_status jf_session_start_replicas(jf_session *session, int workers, jf_error *err) {
    return run_all(session, NULL, 0, workers, err);
}

jf_status jf_session_map(jf_session *session, jf_map_item *items, size_t item_count, int workers,
                         jf_error *err) {
    for (size_t i = 0; i < item_count; i++) {
        items[i] = (jf_map_item){items[i].feeds, items[i].feed_count, items[i].outputs,
                                 .status = JF_INTERRUPTED};
        memset(items[i].outputs, 0, session->program->graph->outputs.count * sizeof(jf_tensor *));
    }
    JF_TRY(run_all(session, items, item_count, workers, err));
    for (size_t i = 0; i < item_count; i++)
        if (items[i].status != JF_OK)
            return jf_fail(err, items[i].status, "item %zu: %s", i,
                           items[i].message ? items[i].message : "out of memory");
    return JF_OK;
}
