#include "map/npy_strings.h"

#include <stdio.h>
#include <unistd.h>

#include "graph/npy.h"
#include "ops/text/unicode.h"

/* More padding than this is left as a hole, so that one long word does not fill the disk. */
enum { MOST_WRITTEN_PADDING_BYTES = 4096, SURROGATE_ESCAPE = 0xdc00 };

static size_t count_characters(jf_string string) {
    size_t count = 0;
    for (const char *at = string.bytes, *end = at + string.length; at < end; count++)
        jf_next_character(&at, end);
    return count;
}

static bool write_string(FILE *file, jf_string string, size_t width) {
    static const char zeros[MOST_WRITTEN_PADDING_BYTES];
    for (const char *at = string.bytes, *end = at + string.length; at < end; width--) {
        int32_t character = jf_next_character(&at, end);
        character = character < 0 ? SURROGATE_ESCAPE + (unsigned char)at[-1] : character;
        if (fwrite(&character, sizeof character, 1, file) != 1)
            return false;
    }
    const size_t padding = width * sizeof(int32_t);
    return padding > sizeof zeros ? fseeko(file, (off_t)padding, SEEK_CUR) == 0
                                  : fwrite(zeros, 1, padding, file) == padding;
}

jf_status jf_npy_save_strings(const jf_tensor *tensor, const char *path, jf_error *err) {
    const jf_string *strings = tensor->data;
    const size_t count = jf_shape_count(&tensor->shape);
    size_t width = 1;
    for (size_t i = 0; i < count; i++)
        if (strings[i].length > width)
            width = JF_MAX(width, count_characters(strings[i]));
    const jf_npy_prologue prologue = jf_npy_prologue_of('U', width, &tensor->shape);
    FILE *file = fopen(path, "wbe");
    if (!file)
        return jf_fail_errno(err, "cannot write %s", path);
    bool ok = fwrite(prologue.bytes, 1, prologue.size, file) == prologue.size;
    for (size_t i = 0; ok && i < count; i++)
        ok = write_string(file, strings[i], width);
    ok = ok && fflush(file) == 0 && ftruncate(fileno(file), ftello(file)) == 0;
    return fclose(file) == 0 && ok ? JF_OK : jf_fail_errno(err, "cannot write %s", path);
}
