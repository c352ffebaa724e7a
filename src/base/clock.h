/* The one clock of samples and spans. It is the same in every process of a machine. */
#ifndef JF_BASE_CLOCK_H
#define JF_BASE_CLOCK_H

#include <stdint.h>
#include <time.h>

#define JF_NS_PER_S INT64_C(1000000000)
#define JF_NS_PER_MS INT64_C(1000000)

static inline int64_t jf_timespec_ns(struct timespec time) {
    return (int64_t)time.tv_sec * JF_NS_PER_S + time.tv_nsec;
}

static inline struct timespec jf_ns_timespec(int64_t ns) {
    return (struct timespec){.tv_sec = ns / JF_NS_PER_S, .tv_nsec = ns % JF_NS_PER_S};
}

static inline int64_t jf_now_ns(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return jf_timespec_ns(now);
}

/* The wall clock, which can be set, and differs between machines. */
static inline int64_t jf_unix_now_ns(void) {
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    return jf_timespec_ns(now);
}

static inline double jf_seconds(int64_t ns) {
    return (double)ns * 1e-9;
}

#endif
