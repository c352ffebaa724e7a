#include "meter/cuda/buffers.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/size.h"

/* With all of these in use, CUPTI drops records and counts them. */
enum { MOST_BUFFERS = 512 };

/* A profiler that takes CUPTI over is handed the buffers that are out, and XLA's reuses and frees
 * them as its own. So they come from malloc, with room that we never touch. */
enum { ALLOCATED_BYTES = 8 << 20 };

typedef enum { FREE, LENT, RETURNED, TAKEN } slot_state;

typedef struct {
    jf_cupti_buffer buffer;
    slot_state state;
    uint64_t turn; /* The traffic when it came back. */
} slot;

static struct {
    pthread_mutex_t lock;
    pid_t owner_id; /* In a forked child the lock may be held for ever. */
    slot slots[MOST_BUFFERS];
    _Atomic uint64_t traffic;
} pool = {.lock = PTHREAD_MUTEX_INITIALIZER};

static void lend(uint8_t **bytes, size_t *byte_count, size_t *most_records) {
    *bytes = NULL;
    *byte_count = *most_records = 0;
    if (pool.owner_id != getpid())
        return;
    pthread_mutex_lock(&pool.lock);
    pool.traffic++;
    slot *s = pool.slots;
    while (s < pool.slots + MOST_BUFFERS && s->state != FREE)
        s++;
    if (s < pool.slots + MOST_BUFFERS && !s->buffer.bytes)
        s->buffer.bytes = malloc(ALLOCATED_BYTES);
    if (s < pool.slots + MOST_BUFFERS && s->buffer.bytes) {
        s->state = LENT;
        s->buffer.lent_ns = jf_now_ns();
        *bytes = s->buffer.bytes;
        *byte_count = JF_BUFFER_BYTES;
    }
    pthread_mutex_unlock(&pool.lock);
}

/* Call it with the lock held. */
static slot *slot_of(const uint8_t *bytes) {
    for (slot *s = pool.slots; bytes && s < pool.slots + MOST_BUFFERS; s++)
        if (s->buffer.bytes == bytes)
            return s;
    return NULL;
}

static void receive(void *context, uint32_t stream, uint8_t *bytes, size_t byte_count,
                    size_t used_bytes) {
    (void)context, (void)stream, (void)byte_count;
    if (pool.owner_id != getpid())
        return;
    pthread_mutex_lock(&pool.lock);
    slot *s = slot_of(bytes);
    if (s) {
        s->state = RETURNED;
        s->buffer.used_bytes = JF_MIN(used_bytes, JF_BUFFER_BYTES);
        s->turn = pool.traffic++;
    }
    pthread_mutex_unlock(&pool.lock);
}

int jf_buffers_offer(const jf_cupti_api *cupti) {
    pthread_mutex_lock(&pool.lock);
    pool.owner_id = getpid();
    /* What an earlier trace never got back is another profiler's now. */
    for (slot *s = pool.slots; s < pool.slots + MOST_BUFFERS; s++)
        if (s->state == LENT)
            *s = (slot){0};
    pthread_mutex_unlock(&pool.lock);
    return cupti->cuptiActivityRegisterCallbacks(lend, receive);
}

uint64_t jf_buffers_traffic(void) {
    return pool.traffic;
}

bool jf_buffers_take(jf_cupti_buffer *buffer) {
    pthread_mutex_lock(&pool.lock);
    slot *first = NULL;
    for (slot *s = pool.slots; s < pool.slots + MOST_BUFFERS; s++)
        if (s->state == RETURNED && (!first || s->turn < first->turn))
            first = s;
    if (first) {
        first->state = TAKEN;
        *buffer = first->buffer;
    }
    pthread_mutex_unlock(&pool.lock);
    return first;
}

void jf_buffers_recycle(jf_cupti_buffer buffer) {
    pthread_mutex_lock(&pool.lock);
    slot *s = slot_of(buffer.bytes);
    if (s)
        s->state = FREE;
    pthread_mutex_unlock(&pool.lock);
}

int64_t jf_buffers_oldest_ns(void) {
    int64_t oldest_ns = INT64_MAX;
    pthread_mutex_lock(&pool.lock);
    for (const slot *s = pool.slots; s < pool.slots + MOST_BUFFERS; s++)
        if (s->state == LENT || s->state == RETURNED)
            oldest_ns = JF_MIN(oldest_ns, s->buffer.lent_ns);
    pthread_mutex_unlock(&pool.lock);
    return oldest_ns;
}
