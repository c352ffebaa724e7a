/* What a launcher and a scheduler tell a process through its environment. */
#ifndef JF_RECORD_LAUNCH_H
#define JF_RECORD_LAUNCH_H

#include <sys/types.h>

#include "jouleflow/launcher.h"

enum { JF_LAUNCH_ID_BYTES = 256 };

typedef struct {
    jf_rank_info place;              /* Its launcher is NULL if there is none. */
    char job_id[JF_LAUNCH_ID_BYTES]; /* Empty with neither a launcher nor JOULEFLOW_JOB. */
    bool job_id_recurs;
    char allocation[JF_LAUNCH_ID_BYTES];
    int64_t segment;
} jf_launch;

/* Of this process. */
void jf_launch_read(jf_launch *launch);

/* As it was when that process last called exec. It is zeroed if that cannot be read. */
void jf_launch_read_process(const char *procfs_root, pid_t id, jf_launch *launch);

#endif
