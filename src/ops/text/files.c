#include "ops/text/files.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { STEP_BYTES = 4 << 10, LONGEST_LINE_BYTES = 64 << 20 };

jf_status jf_text_file_open(jf_string path, jf_text_file *file, jf_error *err) {
    *file = (jf_text_file){.descriptor = -1};
    if (path.length >= PATH_MAX || memchr(path.bytes, '\0', path.length))
        return jf_fail(err, JF_BAD_ARGUMENT,
                       "its input is too long for a path, or has a null character");
    memcpy(file->path, path.bytes, path.length);
    /* Without O_NONBLOCK, opening a named pipe would wait for a writer. */
    file->descriptor = open(file->path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    struct stat facts;
    if (file->descriptor < 0 || fstat(file->descriptor, &facts) != 0)
        return jf_fail_errno(err, "cannot open %s", file->path);
    if (!S_ISREG(facts.st_mode))
        return jf_fail(err, JF_BAD_FILE, "%s is not a regular file", file->path);
    file->end = (size_t)facts.st_size;
    char mark[3] = "";
    JF_TRY(jf_file_read_at(file->descriptor, file->path, 0, JF_MIN(file->end, sizeof mark), mark,
                           err));
    file->start = memcmp(mark, "\xef\xbb\xbf", 3) == 0 ? 3 : 0;
    return memcmp(mark, "\xff\xfe", 2) == 0 || memcmp(mark, "\xfe\xff", 2) == 0
               ? jf_fail(err, JF_BAD_FILE, "%s is in UTF-16; save it as UTF-8", file->path)
               : JF_OK;
}

void jf_text_file_close(jf_text_file *file) {
    if (file->descriptor >= 0)
        close(file->descriptor);
}

size_t jf_text_file_chunks(const jf_text_file *file) {
    return jf_divide_up(file->end - file->start, JF_TEXT_CHUNK_BYTES);
}

static size_t find_break(const jf_text_buffer *buffer, size_t at, bool by_words) {
    while (at < buffer->count &&
           !(by_words ? jf_is_space(buffer->items[at]) : buffer->items[at] == '\n'))
        at++;
    return at;
}

static jf_status read_more(const jf_text_file *file, size_t first, size_t length,
                           jf_text_buffer *buffer, jf_error *err) {
    length = JF_MIN(length, file->end - first - buffer->count);
    if (!jf_array_reserve(buffer, buffer->count + length + 1))
        return jf_fail_memory(err);
    buffer->count += length;
    return jf_file_read_at(file->descriptor, file->path, first + buffer->count - length, length,
                           buffer->items + buffer->count - length, err);
}

/* A chunk has the lines or the words that start within its share of the file. */
jf_status jf_text_file_chunk(const jf_text_file *file, size_t index, bool by_words,
                             jf_text_buffer *buffer, jf_string *chunk, jf_error *err) {
    const size_t look_back = index > 0,
                 first = file->start + index * JF_TEXT_CHUNK_BYTES - look_back;
    buffer->count = 0;
    JF_TRY(read_more(file, first, JF_TEXT_CHUNK_BYTES + look_back, buffer, err));
    const size_t start = look_back ? find_break(buffer, 0, by_words) + 1 : 0;
    *chunk = (jf_string){"", 0};
    if (start >= buffer->count)
        return JF_OK;
    size_t end = find_break(buffer, buffer->count - 1, by_words);
    while (end == buffer->count && first + end < file->end) {
        if (end > LONGEST_LINE_BYTES)
            return jf_fail(err, JF_UNSUPPORTED, "%s has a %s of over %d MB, which is not supported",
                           file->path, by_words ? "word" : "line", LONGEST_LINE_BYTES >> 20);
        JF_TRY(read_more(file, first, STEP_BYTES, buffer, err));
        end = find_break(buffer, end, by_words);
    }
    *chunk = (jf_string){buffer->items + start, JF_MIN(end + 1, buffer->count) - start};
    return JF_OK;
}

bool jf_split_lines(jf_string text, jf_pieces *lines) {
    for (const char *at = text.bytes, *end = at + text.length; at < end;) {
        const char *feed = memchr(at, '\n', (size_t)(end - at)), *last = feed ? feed : end;
        do {
            const char *stop = memchr(at, '\r', (size_t)(last - at));
            if (!jf_array_push(lines, (jf_string){at, (size_t)((stop ? stop : last) - at)}))
                return false;
            at = stop ? stop + 1 : last;
        } while (at < last);
        at = feed ? feed + 1 : end;
    }
    return true;
}

/* As in Python's text mode, "\r\n" and "\r" become "\n". */
static size_t drop_returns(char *text, size_t length) {
    const char *first = memchr(text, '\r', length);
    size_t kept = first ? (size_t)(first - text) : length;
    for (size_t i = kept; i < length; i++)
        if (text[i] != '\r' || i + 1 == length || text[i + 1] != '\n')
            text[kept++] = (char)(text[i] == '\r' ? '\n' : text[i]);
    return kept;
}

static jf_status read_whole(jf_string path, jf_arena *arena, jf_string *text, jf_error *err) {
    jf_text_file file;
    jf_status status = jf_text_file_open(path, &file, err);
    const size_t length = file.end - file.start;
    char *room = status == JF_OK ? jf_arena_alloc(arena, length, 1) : NULL;
    if (status == JF_OK)
        status = room ? jf_file_read_at(file.descriptor, file.path, file.start, length, room, err)
                      : jf_fail_memory(err);
    if (status == JF_OK)
        *text = (jf_string){room, drop_returns(room, length)};
    jf_text_file_close(&file);
    return status;
}

static jf_status read_file_evaluate(const jf_call *call, jf_error *err) {
    const jf_string *paths;
    size_t count;
    JF_TRY(jf_string_input(call, 0, &paths, &count, err));
    JF_TRY(jf_tensor_allocate(JF_STRING, &call->inputs[0]->shape, &call->outputs[0], err));
    jf_tensor *texts = call->outputs[0];
    for (size_t i = 0; i < count; i++)
        JF_TRY(read_whole(paths[i], &texts->texts, (jf_string *)texts->data + i, err));
    return JF_OK;
}

const jf_op jf_file_ops[] = {
    {"jouleflow.ReadFile", 1, 1, .evaluate = read_file_evaluate, .reads_files = true},
    {0},
};
