/* What /proc tells any user about one process. */
#ifndef JF_SENSOR_PROCESS_H
#define JF_SENSOR_PROCESS_H

#include <sys/types.h>

#include "sensor/sensors.h"

typedef struct {
    char name[64];
    pid_t parent_id;
    int64_t start_ticks; /* Tells it from a later process that has the same id. */
    int64_t reaped_ns;   /* The CPU time of its children that have ended. */
    bool is_zombie;
} jf_process_status;

/* False if it is gone or hidden. */
bool jf_process_read(const char *procfs_root, pid_t id, jf_process_status *status);

/* The same for an id that a user gave. Fails with the cause unless it is of a running process. */
jf_status jf_process_find(const char *procfs_root, pid_t id, jf_process_status *status,
                          jf_error *err);

/* Whether the process that had this id and start is no longer running. */
bool jf_process_has_ended(const char *procfs_root, pid_t id, int64_t start_ticks);

/* The value in the job's environment, or NULL. That of a process which was already running is as it
 * was at its start, and only its own user can read it. */
const char *jf_job_variable(jf_sensors *sensors, const char *name);

/* Whether our process ids are those of the machine, and not of a container. */
bool jf_has_host_process_ids(const jf_sensor_env *env);

#endif
