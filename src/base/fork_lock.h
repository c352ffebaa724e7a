/* A lock that is free in the child of a fork, whoever held it. It holds the id of the process in
 * which it is taken. What it guards must be usable at every instant. A zeroed one is free. */
#ifndef JF_BASE_FORK_LOCK_H
#define JF_BASE_FORK_LOCK_H

#include <sched.h>
#include <stdatomic.h>
#include <time.h>
#include <unistd.h>

typedef _Atomic pid_t jf_fork_lock;

static inline void jf_fork_lock_take(jf_fork_lock *lock) {
    enum { YIELDS = 64, PAUSE_NS = 50000 };
    const pid_t process_id = getpid();
    for (unsigned tries = 0; atomic_exchange(lock, process_id) == process_id; tries++) {
        if (tries < YIELDS)
            sched_yield();
        else
            nanosleep(&(struct timespec){.tv_nsec = PAUSE_NS}, NULL);
    }
}

static inline void jf_fork_lock_give(jf_fork_lock *lock) {
    atomic_store_explicit(lock, 0, memory_order_release);
}

#endif
