/* Text that came from users. */
#ifndef JF_BASE_TEXT_H
#define JF_BASE_TEXT_H

#include "base/arena.h"

/* A copy in which each byte that is not part of valid UTF-8 is '?'. NULL with no memory. */
char *jf_text_valid_utf8(jf_arena *arena, const char *text);

#endif
