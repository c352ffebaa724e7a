/* Following, and giving up, a call that takes seconds. */
#ifndef JOULEFLOW_PROGRESS_H
#define JOULEFLOW_PROGRESS_H

#include <stdbool.h>

/* Called on the caller's thread, a few times a second. The text is one line for people, and lasts
 * only for the call. Returning false makes the long call clean up and fail with JF_INTERRUPTED. It
 * must not start a meter. */
typedef bool (*jf_progress)(void *context, const char *text, double elapsed_s, double limit_s);

#endif
