/* The thread that computes a rank's chunks, while the rank's first thread passes packets. */
#ifndef JF_MAP_COMPUTER_H
#define JF_MAP_COMPUTER_H

#include "map/work.h"

/* A rank holds the chunk that it computes and the next, so it never waits for rank 0. */
enum { JF_CHUNKS_IN_HAND = 2 };

typedef struct {
    jf_packet items[JF_CHUNKS_IN_HAND];
    size_t first, count;
} jf_packet_queue;

typedef struct {
    jf_work *work;
    pthread_t thread;
    pthread_mutex_t lock; /* Guards the rest. */
    pthread_cond_t has_chunk, has_answer;
    jf_packet_queue chunks, answers;
    bool is_running;
} jf_computer;

void jf_computer_init(jf_computer *computer);
jf_status jf_computer_start(jf_computer *computer, jf_work *work, jf_error *err);

/* Takes the packet. At most JF_CHUNKS_IN_HAND may be unanswered. */
void jf_computer_give(jf_computer *computer, jf_packet chunk);

/* Sleeps until there is a result or a failure for rank 0, or the time is up; then its peer is -1.
 */
jf_packet jf_computer_await(jf_computer *computer, int64_t duration_ns);

/* Waits for the chunk that has begun, and drops all that it holds. It may be called again. */
void jf_computer_stop(jf_computer *computer);

#endif
