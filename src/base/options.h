/* Options structs start with their own size, so a later release can add fields. */
#ifndef JF_BASE_OPTIONS_H
#define JF_BASE_OPTIONS_H

#include <stddef.h>

#include "jouleflow/status.h"

/* Fills ours from the caller's struct, which may be NULL, older (the rest is zero) or newer (then
 * the fields that we do not know must be zero). */
jf_status jf_options_copy(void *ours, size_t our_bytes, const void *given, jf_error *err);

#endif
