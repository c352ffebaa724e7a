/* This process's place in a job that mpirun, srun or torchrun started. */
#ifndef JOULEFLOW_LAUNCHER_H
#define JOULEFLOW_LAUNCHER_H

#include <stdbool.h>
#include <stdint.h>

#include "jouleflow/status.h"

/* A count is 0 where the launcher does not announce it, and the local rank is then 0 too. */
typedef struct {
    const char *launcher; /* "mpirun", "srun" or "torchrun". It is static. */
    int64_t rank, rank_count;
    int64_t local_rank, local_count; /* On this node. */
} jf_rank_info;

/* False, with a zeroed info, if the environment is not that of a rank. Of nested launchers, it
 * gives the innermost. */
JF_API bool jf_launcher_rank(jf_rank_info *info);

#endif
