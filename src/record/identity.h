#ifndef JF_RECORD_IDENTITY_H
#define JF_RECORD_IDENTITY_H

#include "record/launch.h"
#include "record/recording.h"

/* Fills in a new job id, this node's id and the date. False with no memory. */
bool jf_run_identify(jf_run_info *run, jf_arena *arena);

/* Then puts the launcher's in its place, with a suffix that tells the runs of a study apart. */
bool jf_run_place(jf_run_info *run, const jf_launch *launch, const char *id_suffix,
                  jf_arena *arena);

/* What tells this recorder's file from the others of its job: ".RANK" under a launcher, else
 * ".NODE" if each node has one, else nothing. NULL with no memory. */
const char *jf_recorder_tag(const jf_launch *launch, bool is_one_of_many_nodes, jf_arena *arena);

#endif
