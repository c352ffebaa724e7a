#ifndef JF_RECORD_IDENTITY_H
#define JF_RECORD_IDENTITY_H

#include "record/recording.h"

/* Fills in a new job id, this node's id and the date. False with no memory. */
bool jf_run_identify(jf_run_info *run, jf_arena *arena);

#endif
