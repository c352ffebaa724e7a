#include "base/pool.h"

#include <limits.h>
#include <linux/futex.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdalign.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/pages.h"
#include "base/size.h"

/* About the length of one piece of a matrix product, which is the longest usual wait. Waking a
 * sleeper costs as much on a virtual machine, and spinning longer only burns energy. */
enum { SPIN_NS = 100 * 1000 };

/* A tapering loop hands out this fraction of what is left of a share. A thread that is held up to
 * half its speed still ends with the others. */
enum { TAPER = 3 };

/* The gate holds whether workers may join the loop, and how many are inside it. */
enum { GATE_OPEN = 1, GATE_ONE_INSIDE = 2 };

/* A word that threads wait on. */
typedef struct {
    alignas(JF_CACHE_LINE_BYTES) atomic_uint value;
    atomic_uint sleepers;
} beacon;

/* Each thread starts on its own share of the pieces, so from one loop to the next it tends to meet
 * the data that is in its cache. Then it helps with the other shares. */
typedef struct {
    alignas(JF_CACHE_LINE_BYTES) atomic_size_t next_piece;
    size_t end_piece;
    jf_pool *pool;
    pthread_t thread;
} member;

struct jf_pool {
    beacon loop_number, gate;
    jf_loop_body *body;
    void *context;
    size_t count, grain;
    bool tapers;
    int size, started; /* Members 1 to started are running. */
    const char *prefix;
    bool start_tried;
    atomic_bool in_turn, stopping;
    atomic_int fork_depth; /* That of the process which the threads and the lock belong to. */
    pthread_mutex_t turn;
    member members[];
};

enum { ADOPTING = -1 };
static int process_fork_depth;
static int fork_handler_result;

static void count_fork(void) {
    process_fork_depth++;
}

static void watch_forks(void) {
    fork_handler_result = pthread_atfork(NULL, NULL, count_fork);
}

static void relax_cpu(void) {
#if defined(__x86_64__)
    __builtin_ia32_pause();
#elif defined(__aarch64__)
    __asm__ volatile("yield");
#endif
}

/* Returns the beacon's value, once that is no longer seen. */
static unsigned await_change(jf_pool *pool, beacon *word, unsigned seen) {
    const int64_t deadline_ns = jf_now_ns() + SPIN_NS;
    do {
        for (int i = 0; i < 32; i++, relax_cpu())
            if (atomic_load(&word->value) != seen)
                return atomic_load(&word->value);
    } while (atomic_load(&pool->in_turn) && jf_now_ns() < deadline_ns);

    atomic_fetch_add(&word->sleepers, 1);
    while (atomic_load(&word->value) == seen)
        syscall(SYS_futex, &word->value, FUTEX_WAIT_PRIVATE, seen, NULL, NULL, 0);
    atomic_fetch_sub(&word->sleepers, 1);
    return atomic_load(&word->value);
}

static void wake_sleepers(beacon *word) {
    if (atomic_load(&word->sleepers))
        syscall(SYS_futex, &word->value, FUTEX_WAKE_PRIVATE, INT_MAX, NULL, NULL, 0);
}

static void do_pieces(jf_pool *pool, int thread) {
    for (int i = 0; i < pool->size; i++) {
        member *owner = &pool->members[(thread + i) % pool->size];
        for (size_t next; (next = atomic_load_explicit(&owner->next_piece, memory_order_relaxed)) <
                          owner->end_piece;) {
            const size_t pieces = pool->tapers ? jf_divide_up(owner->end_piece - next, TAPER) : 1;
            const size_t first = atomic_fetch_add(&owner->next_piece, pieces);
            const size_t end = JF_MIN(first + pieces, owner->end_piece);
            if (first < end)
                pool->body(pool->context, first * pool->grain,
                           JF_MIN(end * pool->grain, pool->count), thread);
        }
    }
}

/* A worker that comes late finds the gate shut, so no loop waits for a thread to wake up. */
static bool enter_loop(jf_pool *pool) {
    unsigned gate = atomic_load(&pool->gate.value);
    while (gate & GATE_OPEN)
        if (atomic_compare_exchange_weak(&pool->gate.value, &gate, gate + GATE_ONE_INSIDE))
            return true;
    return false;
}

static void *work(void *argument) {
    member *self = argument;
    jf_pool *pool = self->pool;
    for (unsigned seen = 0;;) {
        seen = await_change(pool, &pool->loop_number, seen);
        if (atomic_load(&pool->stopping))
            return NULL;
        if (enter_loop(pool)) {
            do_pieces(pool, (int)(self - pool->members));
            if (atomic_fetch_sub(&pool->gate.value, GATE_ONE_INSIDE) == GATE_ONE_INSIDE)
                wake_sleepers(&pool->gate);
        }
    }
}

static void start_workers(jf_pool *pool) {
    /* Workers inherit this mask, so the program's signals go to its own threads. */
    sigset_t all, earlier;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &earlier);
    for (; pool->started + 1 < pool->size; pool->started++) {
        member *next = &pool->members[pool->started + 1];
        next->pool = pool;
        if (pthread_create(&next->thread, NULL, work, next) != 0)
            break;
        char name[16];
        snprintf(name, sizeof name, "%.10s-%u", pool->prefix,
                 (unsigned)(pool->started + 1) % 10000);
        pthread_setname_np(next->thread, name);
    }
    pthread_sigmask(SIG_SETMASK, &earlier, NULL);
    pool->start_tried = true;
}

/* After a fork, the parent's threads are gone and whatever they held must be let go. */
static void adopt(jf_pool *pool) {
    for (int depth; (depth = atomic_load(&pool->fork_depth)) != process_fork_depth;) {
        if (depth == ADOPTING ||
            !atomic_compare_exchange_strong(&pool->fork_depth, &depth, ADOPTING)) {
            sched_yield();
            continue;
        }
        memset(&pool->loop_number, 0, sizeof pool->loop_number);
        memset(&pool->gate, 0, sizeof pool->gate);
        pool->started = 0;
        pool->start_tried = false;
        pthread_mutex_init(&pool->turn, NULL);
        atomic_store(&pool->fork_depth, process_fork_depth);
    }
}

jf_status jf_pool_create(int size, jf_pool **pool, jf_error *err) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, watch_forks);
    const size_t bytes = sizeof **pool + (size_t)size * sizeof(member);
    *pool = fork_handler_result == 0 ? jf_pages_alloc(bytes) : NULL;
    if (!*pool)
        return jf_fail_memory(err);
    memset(*pool, 0, bytes);
    (*pool)->size = size;
    (*pool)->prefix = "jf-worker";
    atomic_init(&(*pool)->fork_depth, process_fork_depth);
    pthread_mutex_init(&(*pool)->turn, NULL);
    return JF_OK;
}

void jf_pool_start(jf_pool *pool, const char *prefix) {
    pool->prefix = prefix;
    if (!pool->start_tried)
        start_workers(pool);
}

int jf_pool_size(const jf_pool *pool) {
    return pool->size;
}

unsigned jf_pool_loop_count(const jf_pool *pool) {
    return atomic_load_explicit(&pool->loop_number.value, memory_order_relaxed);
}

void jf_pool_free(jf_pool *pool) {
    if (!pool)
        return;
    adopt(pool);
    atomic_store(&pool->stopping, true);
    atomic_fetch_add(&pool->loop_number.value, 1);
    wake_sleepers(&pool->loop_number);
    for (int i = 1; i <= pool->started; i++)
        pthread_join(pool->members[i].thread, NULL);
    pthread_mutex_destroy(&pool->turn);
    free(pool);
}

void jf_pool_begin_turn(jf_pool *pool) {
    adopt(pool);
    pthread_mutex_lock(&pool->turn);
    atomic_store(&pool->in_turn, true);
}

void jf_pool_end_turn(jf_pool *pool) {
    atomic_store(&pool->in_turn, false);
    pthread_mutex_unlock(&pool->turn);
}

static void run_loop(jf_pool *pool, size_t count, size_t grain, bool tapers, jf_loop_body *body,
                     void *context) {
    grain = JF_MAX(grain, 1);
    if (!pool || pool->size == 1 || count <= grain) {
        if (count)
            body(context, 0, count, 0);
        return;
    }
    if (!pool->start_tried)
        start_workers(pool);
    pool->body = body;
    pool->context = context;
    pool->count = count;
    pool->grain = grain;
    pool->tapers = tapers;
    const size_t pieces = jf_divide_up(count, grain), size = (size_t)pool->size;
    for (size_t i = 0; i < size; i++) {
        atomic_store_explicit(&pool->members[i].next_piece, jf_divide_up(pieces * i, size),
                              memory_order_relaxed);
        pool->members[i].end_piece = jf_divide_up(pieces * (i + 1), size);
    }
    atomic_store(&pool->gate.value, GATE_OPEN);
    atomic_fetch_add(&pool->loop_number.value, 1);
    wake_sleepers(&pool->loop_number);

    do_pieces(pool, 0);
    for (unsigned inside = atomic_fetch_sub(&pool->gate.value, GATE_OPEN) - GATE_OPEN; inside;)
        inside = await_change(pool, &pool->gate, inside);
}

void jf_parallel_for(jf_pool *pool, size_t count, size_t grain, jf_loop_body *body, void *context) {
    run_loop(pool, count, grain, false, body, context);
}

void jf_parallel_taper(jf_pool *pool, size_t count, size_t grain, jf_loop_body *body,
                       void *context) {
    run_loop(pool, count, grain, true, body, context);
}
