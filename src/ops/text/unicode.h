/* Characters in UTF-8. A byte that is no part of one passes through as it is. */
#ifndef JF_OPS_TEXT_UNICODE_H
#define JF_OPS_TEXT_UNICODE_H

#include "ops/text/pieces.h"

/* Reads the character at *at, and moves past it. Gives -1 for a stray byte. */
int32_t jf_next_character(const char **at, const char *end);

/* These add to the buffer, and give false with no memory. */
bool jf_append_character(jf_text_buffer *buffer, int32_t character);
bool jf_append_lower_character(jf_text_buffer *buffer, int32_t character);
bool jf_append_in_case(jf_text_buffer *buffer, jf_string text, bool upper);

#endif
