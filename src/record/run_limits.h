/* How much a run may claim. These lie far above any real run, and keep a made-up one from taking
 * time and memory out of proportion to its file. docs/limits.md lists them. */
#ifndef JF_RECORD_RUN_LIMITS_H
#define JF_RECORD_RUN_LIMITS_H

#include "record/recording.h"

/* The path is that of the file to blame. */
jf_status jf_check_limits(const jf_recording *recording, const char *path, jf_error *err);

#endif
