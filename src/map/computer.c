#include "map/computer.h"

#include <stdlib.h>

#include "base/clock.h"

static void push(jf_packet_queue *queue, jf_packet packet) {
    queue->items[(queue->first + queue->count++) % JF_CHUNKS_IN_HAND] = packet;
}

static jf_packet pop(jf_packet_queue *queue) {
    if (!queue->count)
        return (jf_packet){.peer = -1};
    queue->count--;
    return queue->items[queue->first++ % JF_CHUNKS_IN_HAND];
}

static jf_packet answer(jf_work *work, jf_packet chunk) {
    const int64_t start_ns = jf_now_ns();
    jf_cursor request = jf_cursor_of(chunk);
    const size_t first = jf_take_number(&request), count = jf_take_number(&request);
    jf_parcel result = {0};
    jf_parcel_number(&result, first);
    jf_parcel_number(&result, count);
    jf_parcel_number(&result, chunk.size);
    const size_t time_offset = result.count;
    jf_parcel_number(&result, 0);
    jf_error failure;
    jf_status status =
        work->kind->compute(work, (jf_range){first, count}, &request, &result, &failure);
    free(chunk.bytes);
    if (status == JF_OK && result.out_of_memory)
        status = jf_fail_memory(&failure);
    if (status != JF_OK) {
        free(result.items);
        return jf_outcome_packet(0, JF_TAG_FAILED, &failure);
    }
    memcpy(result.items + time_offset, &(int64_t){jf_now_ns() - start_ns}, sizeof(int64_t));
    return (jf_packet){0, JF_TAG_RESULT, result.items, result.count};
}

static void *compute_chunks(void *context) {
    jf_computer *computer = context;
    pthread_mutex_lock(&computer->lock);
    while (computer->is_running) {
        if (!computer->chunks.count) {
            pthread_cond_wait(&computer->has_chunk, &computer->lock);
            continue;
        }
        const jf_packet chunk = pop(&computer->chunks);
        pthread_mutex_unlock(&computer->lock);
        const jf_packet packet = answer(computer->work, chunk);
        pthread_mutex_lock(&computer->lock);
        push(&computer->answers, packet);
        pthread_cond_signal(&computer->has_answer);
    }
    pthread_mutex_unlock(&computer->lock);
    return NULL;
}

void jf_computer_init(jf_computer *computer) {
    *computer =
        (jf_computer){.lock = PTHREAD_MUTEX_INITIALIZER, .has_chunk = PTHREAD_COND_INITIALIZER};
    pthread_condattr_t attributes;
    pthread_condattr_init(&attributes);
    pthread_condattr_setclock(&attributes, CLOCK_MONOTONIC);
    pthread_cond_init(&computer->has_answer, &attributes);
    pthread_condattr_destroy(&attributes);
}

jf_status jf_computer_start(jf_computer *computer, jf_work *work, jf_error *err) {
    computer->work = work;
    computer->is_running = true;
    const int code = pthread_create(&computer->thread, NULL, compute_chunks, computer);
    if (code == 0)
        return JF_OK;
    computer->is_running = false;
    return jf_fail(err, JF_SYSTEM, "cannot start a thread: %s", strerror(code));
}

void jf_computer_give(jf_computer *computer, jf_packet chunk) {
    pthread_mutex_lock(&computer->lock);
    push(&computer->chunks, chunk);
    pthread_cond_signal(&computer->has_chunk);
    pthread_mutex_unlock(&computer->lock);
}

jf_packet jf_computer_await(jf_computer *computer, int64_t duration_ns) {
    const struct timespec deadline = jf_ns_timespec(jf_now_ns() + duration_ns);
    pthread_mutex_lock(&computer->lock);
    if (!computer->answers.count && duration_ns > 0)
        pthread_cond_timedwait(&computer->has_answer, &computer->lock, &deadline);
    const jf_packet packet = pop(&computer->answers);
    pthread_mutex_unlock(&computer->lock);
    return packet;
}

void jf_computer_stop(jf_computer *computer) {
    pthread_mutex_lock(&computer->lock);
    const bool was_running = computer->is_running;
    computer->is_running = false;
    pthread_cond_signal(&computer->has_chunk);
    pthread_mutex_unlock(&computer->lock);
    if (was_running)
        pthread_join(computer->thread, NULL);
    for (int i = 0; i < JF_CHUNKS_IN_HAND; i++) {
        free(pop(&computer->chunks).bytes);
        free(pop(&computer->answers).bytes);
    }
}
