/* A pool of threads for parallel loops. */
#ifndef JF_BASE_POOL_H
#define JF_BASE_POOL_H

#include <stddef.h>

#include "jouleflow/status.h"

enum { JF_MAX_THREADS = 1024 };

typedef struct jf_pool jf_pool;

/* Does the items from begin up to end. No two calls that overlap in time have the same thread,
 * which is below the pool's size. */
typedef void jf_loop_body(void *context, size_t begin, size_t end, int thread);

/* The size counts the caller, and is from 1 to JF_MAX_THREADS. Workers start when first needed, and
 * again in the child of a fork. The share of any that cannot start is done by the others. */
jf_status jf_pool_create(int size, jf_pool **pool, jf_error *err);

/* Starts the workers now, as threads named "PREFIX-N" unless they have started. The caller holds
 * the turn, and the prefix outlives the pool. */
void jf_pool_start(jf_pool *pool, const char *prefix);

int jf_pool_size(const jf_pool *pool);

/* Changes with each loop that is shared among the threads. */
unsigned jf_pool_loop_count(const jf_pool *pool);

void jf_pool_free(jf_pool *pool);

/* A pool runs one loop at a time, so threads that share it take turns. A turn that another thread
 * held at a fork is free in the child. Between the loops of a turn, workers spin briefly before
 * they sleep; when it ends they sleep at once. */
void jf_pool_begin_turn(jf_pool *pool);
void jf_pool_end_turn(jf_pool *pool);

/* Equals body(context, 0, count, 0), but hands out the range in pieces of grain items. The caller
 * holds the turn. A NULL pool runs it all on the caller. */
void jf_parallel_for(jf_pool *pool, size_t count, size_t grain, jf_loop_body *body, void *context);

/* The same for even work that goes faster in long ranges: many pieces at a time at first, and one
 * at a time towards the end. */
void jf_parallel_taper(jf_pool *pool, size_t count, size_t grain, jf_loop_body *body,
                       void *context);

#endif
