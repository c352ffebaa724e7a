/* Text files, whole or in chunks. */
#ifndef JF_OPS_TEXT_FILES_H
#define JF_OPS_TEXT_FILES_H

#include <limits.h>

#include "ops/text/pieces.h"

/* A chunk stays in the second-level cache between the read and its use. */
enum { JF_TEXT_CHUNK_BYTES = 256 << 10 };

typedef struct {
    char path[PATH_MAX];
    int descriptor;    /* Or -1. */
    size_t start, end; /* Of the text, which is after any byte order mark. */
} jf_text_file;

/* Only regular files in UTF-8. Close it even if this fails. */
jf_status jf_text_file_open(jf_string path, jf_text_file *file, jf_error *err);
void jf_text_file_close(jf_text_file *file);

size_t jf_text_file_chunks(const jf_text_file *file);

/* Reads a chunk into the buffer. Chunks end at a line's end, or with by_words at any space, so some
 * may be empty. Threads may do this at once. */
jf_status jf_text_file_chunk(const jf_text_file *file, size_t index, bool by_words,
                             jf_text_buffer *buffer, jf_string *chunk, jf_error *err);

/* Adds the lines of a text, without their "\n", "\r\n" or "\r". False with no memory. */
bool jf_split_lines(jf_string text, jf_pieces *lines);

#endif
