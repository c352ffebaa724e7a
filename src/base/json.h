/* Reading JSON from a file that anyone may have written. */
#ifndef JF_BASE_JSON_H
#define JF_BASE_JSON_H

#include <jansson.h>

#include "jouleflow/status.h"

/* Skips a byte order mark. The flags are Jansson's, and `what` begins the message, as in "the
 * plan". A text of millions of values is refused, since each takes up to 230 bytes. */
jf_status jf_json_parse(const char *what, const char *text, size_t size, size_t flags,
                        json_t **root, jf_error *err);

#endif
