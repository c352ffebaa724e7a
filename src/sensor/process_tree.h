/* The job's processes: this one or the one that the sensors were opened for, and its descendants.
 * One thread at a time may use a tree. */
#ifndef JF_SENSOR_PROCESS_TREE_H
#define JF_SENSOR_PROCESS_TREE_H

#include "sensor/process.h"

/* The sensors own it. NULL with no memory. */
jf_process_tree *jf_process_tree_open(jf_sensors *sensors);

/* The same for that process and its descendants, without this process and its own. */
jf_process_tree *jf_process_tree_open_at(jf_sensors *sensors, pid_t root_id);

/* Finds who has come and gone. Returns the CPU time of all that ever were in it. */
int64_t jf_process_tree_update(jf_process_tree *tree);

/* These are as of the last update. The size leaves out a recorder that only starts the job. */
bool jf_process_tree_has(jf_process_tree *tree, pid_t id);
size_t jf_process_tree_size(const jf_process_tree *tree);
int64_t jf_process_tree_cpu_ns(const jf_process_tree *tree);
pid_t jf_process_tree_id(const jf_process_tree *tree, size_t index); /* 0 past the last. */

#endif
