/* Threads that repeat some work while a test does its own. They must not use cmocka. */
#ifndef JF_TESTS_CROWD_H
#define JF_TESTS_CROWD_H

#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <unistd.h>

#include "support/test.h"

enum { CROWD_SIZE = 4, CROWD_PAUSE_US = 2000 };

typedef struct {
    bool (*round)(void *context); /* False if its result is wrong. */
    void *context;
    pthread_t threads[CROWD_SIZE];
    atomic_bool stops;
    atomic_size_t rounds, wrong_rounds;
} crowd;

/* Relaxed, so that the counting does not order the rounds and hide their races. */
static inline void *repeat_rounds(void *argument) {
    crowd *c = argument;
    while (!atomic_load_explicit(&c->stops, memory_order_relaxed)) {
        atomic_fetch_add_explicit(&c->wrong_rounds, !c->round(c->context), memory_order_relaxed);
        atomic_fetch_add_explicit(&c->rounds, 1, memory_order_relaxed);
        usleep(CROWD_PAUSE_US);
    }
    return NULL;
}

static inline void crowd_start(crowd *c) {
    for (size_t i = 0; i < CROWD_SIZE; i++)
        assert_int_equal(pthread_create(&c->threads[i], NULL, repeat_rounds, c), 0);
}

static inline void crowd_await_rounds(crowd *c, size_t count) {
    const size_t end = atomic_load_explicit(&c->rounds, memory_order_relaxed) + count;
    while (atomic_load_explicit(&c->rounds, memory_order_relaxed) < end)
        usleep(CROWD_PAUSE_US);
}

static inline void crowd_stop(crowd *c) {
    c->stops = true;
    for (size_t i = 0; i < CROWD_SIZE; i++)
        pthread_join(c->threads[i], NULL);
    assert_int_equal(c->wrong_rounds, 0);
}

#endif
