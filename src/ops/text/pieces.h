/* Lists of strings, and cutting a text into them. */
#ifndef JF_OPS_TEXT_PIECES_H
#define JF_OPS_TEXT_PIECES_H

#include "ops/op.h"

typedef JF_ARRAY(jf_string) jf_pieces;
typedef JF_ARRAY(char) jf_text_buffer;

/* The elements of an input, which must be strings. */
jf_status jf_string_input(const jf_call *call, size_t index, const jf_string **strings,
                          size_t *count, jf_error *err);

/* An empty string if the node has none of that name. */
jf_string jf_string_attribute(const jf_node *node, const char *name);

/* Makes a tensor of copies of the pieces, with this many columns, or with 0 one of a single axis.
 */
jf_status jf_pieces_to_tensor(const jf_pieces *pieces, size_t columns, jf_tensor **tensor,
                              jf_error *err);

/* These are the characters of C's isspace. */
static inline bool jf_is_space(char byte) {
    return byte == ' ' || ('\t' <= byte && byte <= '\r');
}

/* Adds the parts of a text, after at most most_cuts cuts. As in Python, an empty delimiter stands
 * for runs of spaces, and then gives no empty parts. False with no memory. */
bool jf_split(jf_string text, jf_string delimiter, size_t most_cuts, jf_pieces *pieces);

/* False with no memory. */
bool jf_buffer_append(jf_text_buffer *buffer, const void *bytes, size_t length);

#endif
