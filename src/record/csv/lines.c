#include "record/csv/lines.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <utf8proc.h>

enum { READ_BYTES = 1 << 16, BUFFER_BYTES = JF_CSV_MOST_ROW_BYTES + READ_BYTES };
static const char BYTE_ORDER_MARK[] = "\ufeff";

jf_status jf_csv_lines_open(jf_csv_lines *lines, const char *path, jf_error *err) {
    *lines = (jf_csv_lines){.path = path, .descriptor = open(path, O_RDONLY | O_CLOEXEC)};
    struct stat file;
    if (lines->descriptor < 0 || fstat(lines->descriptor, &file) != 0)
        return jf_fail_errno(err, "cannot open %s", path);
    lines->is_regular = S_ISREG(file.st_mode);
    lines->buffer = malloc(BUFFER_BYTES + 1);
    if (!lines->buffer)
        return jf_fail_memory(err);
    lines->buffer[0] = '\0';
    return JF_OK;
}

void jf_csv_lines_close(jf_csv_lines *lines) {
    if (lines->descriptor >= 0)
        close(lines->descriptor);
    free(lines->buffer);
}

static jf_status read_more(jf_csv_lines *lines, jf_error *err) {
    lines->end -= lines->next;
    memmove(lines->buffer, lines->buffer + lines->next, lines->end);
    lines->next = 0;
    ssize_t count;
    do
        count = read(lines->descriptor, lines->buffer + lines->end, READ_BYTES);
    while (count < 0 && errno == EINTR);
    if (count < 0)
        return jf_fail_errno(err, "cannot read %s", lines->path);
    lines->is_drained = count == 0;
    lines->end += (size_t)count;
    lines->buffer[lines->end] = '\0';
    return JF_OK;
}

/* Leaves lines->length at the first line ending, zero byte or end of the file. */
static jf_status find_ending(jf_csv_lines *lines, jf_error *err) {
    for (lines->length = 0;;) {
        if (lines->follows_return && lines->next < lines->end) {
            lines->next += lines->buffer[lines->next] == '\n';
            lines->follows_return = false;
        }
        lines->length += strcspn(lines->buffer + lines->next + lines->length, "\r\n");
        if (lines->length > JF_CSV_MOST_ROW_BYTES)
            return jf_fail(err, JF_UNSUPPORTED,
                           "%s, line %zu: it is longer than the limit of %d bytes; check that "
                           "this is a CSV file",
                           lines->path, lines->number, JF_CSV_MOST_ROW_BYTES);
        if (lines->next + lines->length < lines->end || lines->is_drained)
            return JF_OK;
        JF_TRY(read_more(lines, err));
    }
}

jf_status jf_csv_lines_next(jf_csv_lines *lines, jf_error *err) {
    lines->number++;
    lines->text = NULL;
    JF_TRY(find_ending(lines, err));
    if (lines->next == lines->end)
        return JF_OK;
    lines->text = lines->buffer + lines->next;
    lines->next += lines->length;
    lines->has_ending = lines->next < lines->end;
    const char ending = lines->buffer[lines->next];
    lines->next += lines->has_ending;
    lines->follows_return = ending == '\r';

    const utf8proc_ssize_t count = utf8proc_decompose((const utf8proc_uint8_t *)lines->text,
                                                      (utf8proc_ssize_t)lines->length, NULL, 0, 0);
    if (count < 0 || (lines->has_ending && ending == '\0'))
        return jf_fail(err, JF_BAD_FILE,
                       "%s, line %zu: this is not UTF-8 text; save the file as \"CSV UTF-8\"",
                       lines->path, lines->number);
    const size_t mark_bytes = strlen(BYTE_ORDER_MARK);
    if (strncmp(lines->text, BYTE_ORDER_MARK, mark_bytes) == 0) {
        lines->text += mark_bytes;
        lines->length -= mark_bytes;
    }
    return JF_OK;
}
