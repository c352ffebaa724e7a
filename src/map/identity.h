/* All that the results depend on, as lines of "what<tab>value". Ranks must agree on it, and so must
 * a map that resumes. */
#ifndef JF_MAP_IDENTITY_H
#define JF_MAP_IDENTITY_H

#include <stdbool.h>

#include "base/arena.h"
#include "base/line.h"
#include "jouleflow/tensor.h"

typedef struct {
    jf_arena arena;
    const char *text; /* NULL while it is empty. */
    bool out_of_memory;
} jf_identity;

void jf_identity_add(jf_identity *identity, const char *what, const char *format, ...)
    JF_PRINTF(3, 4);

/* False if they are the same. Otherwise words the first difference, as "the batch (4, not 1)" where
 * theirs is 4. */
bool jf_identity_differs(const char *ours, jf_string theirs, jf_line difference);

#endif
