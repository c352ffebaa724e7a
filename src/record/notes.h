/* What a run notes of its machine and its code, so that it can be told from others and repeated. */
#ifndef JF_RECORD_NOTES_H
#define JF_RECORD_NOTES_H

#include "record/recording.h"

/* Adds a line to the run's notes, unless the value is NULL or empty. False with no memory. */
bool jf_run_note(jf_run_info *run, jf_arena *arena, const char *name, const char *value);

/* Notes Jouleflow's version, the kernel, the CPUs' governors and the working folder's git commit.
 * What cannot be read is left out. False with no memory. */
bool jf_run_describe_machine(jf_run_info *run, const char *sysfs_root, jf_arena *arena);

/* Notes a GPU's driver, unless it is NULL or empty, and its power limit, if that is above zero. */
bool jf_run_describe_gpu(jf_run_info *run, const char *sensor, const char *driver,
                         double power_limit_watts, jf_arena *arena);

#endif
