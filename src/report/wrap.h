/* Breaking the lines of a text for people at a terminal's width. */
#ifndef JF_REPORT_WRAP_H
#define JF_REPORT_WRAP_H

#include "jouleflow/status.h"

/* Replaces a text from malloc, in which the only escapes are tints. A width of 0 leaves it alone.
 * On failure it is freed. */
jf_status jf_wrap_text(char **text, int width, jf_error *err);

#endif
