/* A made-up training job of any length, whose true joules are known. It comes in parts, as from the
 * sampler. */
#ifndef JF_TESTS_LONG_JOB_H
#define JF_TESTS_LONG_JOB_H

#include "record/recording.h"

/* Its labels. */
enum {
    LONG_TRAIN, /* Open throughout. */
    LONG_FORWARD,
    LONG_MATMUL, /* Twice in each forward. With a GPU, each launches a kernel that runs later. */
    LONG_RELU,
    LONG_BACKWARD,
    LONG_ALL_REDUCE,
    LONG_REQUEST, /* These two are tasks that overlap, on a new thread in each part. */
    LONG_FETCH,
    LONG_FORWARD_PHASE,
    LONG_BACKWARD_PHASE,
    LONG_EPOCH,
    LONG_TOKENS, /* Counted 512 a step. */
    LONG_LOSS,   /* A metric: the number of the step. */
    LONG_METRIC,
    LONG_LABELS
};

/* Set the fields down to the rank, and zero the rest. */
typedef struct {
    int64_t step_ns, period_ns; /* Of a mean training step, and between samples. */
    bool has_gpu, has_tasks;
    int64_t blind_from_ns, blind_until_ns; /* The CPU's sensor fails between these. */
    int64_t rank_count, rank;

    int64_t now_ns, sample_ns, parts, steps;
    double cpu_joules, gpu_joules, cpu_seconds; /* What the counters would show now. */
    double net_joules[LONG_LABELS];             /* The truth. */
    uint64_t random;
} long_job;

#define LONG_JOB_START_NS INT64_C(1000000000000)

/* The job's next steps, until it has lasted this long in all. False with no memory. */
bool long_job_next(long_job *job, int64_t length_ns, bool is_last, jf_recording *part);

#endif
