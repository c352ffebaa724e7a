/* Reading and writing the bytes of files. */
#ifndef JF_GRAPH_FILE_H
#define JF_GRAPH_FILE_H

#include <stddef.h>
#include <stdint.h>

#include "base/array.h"
#include "jouleflow/status.h"

#if __BYTE_ORDER__ != __ORDER_LITTLE_ENDIAN__
#error "Tensor files are read and written on little-endian machines only."
#endif

typedef struct {
    const uint8_t *data;
    size_t size;
} jf_bytes;

/* Only regular files. Keep a mapping briefly: if the file shrinks, reading it kills the process. */
jf_status jf_file_map(const char *path, jf_bytes *content, jf_error *err);

void jf_file_unmap(jf_bytes content);

/* All of the bytes, or a failure. The path is for its message. */
jf_status jf_file_read_at(int file, const char *path, size_t offset, size_t length, void *room,
                          jf_error *err);
jf_status jf_file_write_at(int file, const char *path, size_t offset, size_t length,
                           const void *bytes, jf_error *err);

/* Files that were read, known by their inodes. A zeroed list is empty. */
typedef struct {
    uint64_t device, inode;
} jf_source;
typedef JF_ARRAY(jf_source) jf_source_list;

bool jf_sources_have(const jf_source_list *sources, const char *path);
jf_status jf_sources_add(jf_source_list *sources, const char *path, jf_error *err);

#endif
