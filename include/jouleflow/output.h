/* Writing a file that is not a recording, in the way that all of Jouleflow's outputs are written.
 */
#ifndef JOULEFLOW_OUTPUT_H
#define JOULEFLOW_OUTPUT_H

#include <stddef.h>

#include "jouleflow/status.h"

/* An earlier file is replaced whole or not at all, and never if it is a recording. A link is
 * followed, and a device or a pipe is written through. */
JF_API jf_status jf_output_write(const char *path, const void *content, size_t bytes,
                                 jf_error *err);

/* Changes nothing, and fails if the path is a recording or a folder, or cannot be written. Call it
 * before the long work whose result is to go there. */
JF_API jf_status jf_output_check(const char *path, jf_error *err);

#endif
