#include "report/charts/script_text.h"

#include <errno.h>
#include <fcntl.h>
#include <iconv.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/text.h"
#include "record/scripts.h"

/* A notebook holds its outputs too. */
enum { MOST_SCRIPT_BYTES = 4 << 20, MOST_NOTEBOOK_BYTES = 64 << 20, MOST_LINE_BYTES = 240 };

#define BYTE_ORDER_MARK "\xef\xbb\xbf"
#define WHITE_SPACE " \t\n\r\v\f"

/* Of several places, the one that got furthest gives the note. */
typedef enum { MISSING, UNREADABLE, NOT_A_FILE, TOO_LARGE, CHANGED, FOUND, NO_MEMORY } outcome;

static const char *const NOTES[FOUND] = {
    [MISSING] = "The file is not where it ran, beside the recording or in the working folder.",
    [UNREADABLE] = "The file cannot be read.",
    [NOT_A_FILE] = "It is not a regular file.",
    [TOO_LARGE] = "The file is too large to show.",
    [CHANGED] = "The file differs from the code that ran."};

static bool has_digest(const char *content, size_t size, const char *digest) {
    return strcmp(jf_digest_script(content, size).text, digest) == 0;
}

/* To open a device or a pipe can have effects, and so can reading a file of /proc, whose size is 0.
 */
static outcome look_at(const char *path, size_t most_bytes, size_t *size) {
    struct stat facts;
    if (stat(path, &facts) != 0)
        return errno == EACCES ? UNREADABLE : MISSING;
    *size = (size_t)facts.st_size;
    return !S_ISREG(facts.st_mode) ? NOT_A_FILE
           : *size > most_bytes    ? TOO_LARGE
           : *size == 0            ? CHANGED
                                   : FOUND;
}

/* Not mapped, since an editor may shorten the file meanwhile. */
static outcome read_file(const char *path, size_t size, jf_arena *arena, char **content) {
    if (!JF_ARENA_FILL(arena, *content, size + 1))
        return NO_MEMORY;
    const int file = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    if (file < 0)
        return UNREADABLE;
    const ssize_t count = read(file, *content, size);
    close(file);
    return count < 0 ? UNREADABLE : FOUND;
}

static const char *after_mark(const char *text) {
    const size_t length = strlen(BYTE_ORDER_MARK);
    return strncmp(text, BYTE_ORDER_MARK, length) == 0 ? text + length : text;
}

static size_t length_of_line(const char *text) {
    return strcspn(text, "\r\n");
}

static const char *next_line(const char *text) {
    text += length_of_line(text);
    return text + (text[0] == '\r' && text[1] == '\n' ? 2 : *text != '\0');
}

/* What a comment in the first two lines declares (PEP 263), as iconv spells it. Else NULL. */
static const char *declared_encoding(const char *text, char name[static 32]) {
    for (int line = 0; line < 2; line++, text = next_line(text)) {
        const char *start = text + strspn(text, " \t\f"), *end = text + length_of_line(text);
        if (start < end && *start != '#')
            return NULL;
        for (const char *word = start; (word = strstr(word, "coding")) && word < end; word++) {
            if (sscanf(word, "coding%*1[:=] %31[-_.a-zA-Z0-9]", name) != 1)
                continue;
            for (char *mark; (mark = strchr(name, '_'));)
                *mark = '-';
            return strncasecmp(name, "latin-1", strlen("latin-1")) == 0 ? "latin1" : name;
        }
    }
    return NULL;
}

/* What cannot be converted stays as it is, and its stray bytes later become question marks. */
static outcome decode(char *content, jf_arena *arena, const char **source) {
    *source = after_mark(content);
    char name[32];
    const char *encoding = declared_encoding(content, name);
    iconv_t converter = encoding ? iconv_open("UTF-8", encoding) : NULL;
    if (!converter || (intptr_t)converter == -1)
        return FOUND;
    size_t left = strlen(content), room = 4 * left;
    char *decoded = jf_arena_alloc(arena, room + 1, 1), *out = decoded;
    if (decoded && iconv(converter, &content, &left, &out, &room) != (size_t)-1)
        *source = decoded;
    iconv_close(converter);
    return decoded ? FOUND : NO_MEMORY;
}

static outcome find_in_file(const char *path, const char *digest, jf_arena *arena,
                            const char **source) {
    size_t size;
    char *content;
    outcome found = look_at(path, MOST_SCRIPT_BYTES, &size);
    if (found != FOUND)
        return found;
    if (size != strtoull(digest, NULL, 10))
        return CHANGED;
    if ((found = read_file(path, size, arena, &content)) != FOUND)
        return found;
    return has_digest(content, size, digest) ? decode(content, arena, source) : CHANGED;
}

/* A source is a text, or a list of them. */
static char *joined(const json_t *source, jf_arena *arena) {
    if (json_is_string(source))
        return jf_arena_printf(arena, "%s", json_string_value(source));
    size_t size = 0;
    for (size_t i = 0; i < json_array_size(source); i++)
        size += json_string_length(json_array_get(source, i));
    char *text = jf_arena_alloc(arena, size + 1, 1), *end = text;
    for (size_t i = 0; text && i < json_array_size(source); i++)
        if (json_is_string(json_array_get(source, i)))
            end = stpcpy(end, json_string_value(json_array_get(source, i)));
    return text;
}

static outcome find_among_cells(const json_t *cells, const char *digest, jf_arena *arena,
                                const char **source) {
    for (size_t i = 0; i < json_array_size(cells); i++) {
        const char *text = joined(json_array_get(cells, i), arena);
        if (!text)
            return NO_MEMORY;
        const char *start = text + strspn(text, WHITE_SPACE), *end = strchr(start, '\0');
        while (end > start && strchr(WHITE_SPACE, end[-1]))
            end--;
        if (!has_digest(start, (size_t)(end - start), digest))
            continue;
        /* A cell's lines count from the first that is not blank. */
        while (start > text && start[-1] != '\n')
            start--;
        *source = start;
        return FOUND;
    }
    return CHANGED;
}

static bool append_sources(json_t *sources, const json_t *parent, const char *key) {
    const json_t *cells = json_object_get(parent, "cells");
    for (size_t i = 0; i < json_array_size(cells); i++) {
        json_t *source = json_object_get(json_array_get(cells, i), key);
        if (source && json_array_append(sources, source) != 0)
            return false;
    }
    return true;
}

/* Keeps a list of the sources of its cells under its path; or null if it is not JSON. */
static outcome load_notebook(const char *path, json_t *notebooks, jf_arena *arena) {
    size_t size;
    char *content;
    outcome found = look_at(path, MOST_NOTEBOOK_BYTES, &size);
    if (found != FOUND || (found = read_file(path, size, arena, &content)) != FOUND)
        return found;
    json_t *notebook =
        json_loads(after_mark(content), JSON_ALLOW_NUL | JSON_DECODE_INT_AS_REAL, NULL);
    json_t *sources = notebook ? json_array() : json_null();
    bool ok = json_object_set_new_nocheck(notebooks, path, sources) == 0 &&
              append_sources(sources, notebook, "source");
    const json_t *sheets = json_object_get(notebook, "worksheets"); /* In nbformat 3. */
    for (size_t i = 0; ok && i < json_array_size(sheets); i++)
        ok = append_sources(sources, json_array_get(sheets, i), "input");
    json_decref(notebook);
    return ok ? FOUND : NO_MEMORY;
}

static outcome find_in_notebook(const char *path, const char *digest, json_t *notebooks,
                                jf_arena *arena, const char **source) {
    const outcome loaded =
        json_object_get(notebooks, path) ? FOUND : load_notebook(path, notebooks, arena);
    const json_t *cells = json_object_get(notebooks, path);
    return loaded != FOUND       ? loaded
           : json_is_null(cells) ? UNREADABLE
                                 : find_among_cells(cells, digest, arena, source);
}

static const char *shown_line(const char *line, jf_arena *arena) {
    const size_t whole = length_of_line(line);
    size_t length = JF_MIN(whole, MOST_LINE_BYTES);
    while (length > 0 && length < whole && (line[length] & 0xc0) == 0x80)
        length--;
    const char *cut =
        jf_arena_printf(arena, "%.*s%s", (int)length, line, length < whole ? "…" : "");
    return cut ? jf_text_valid_utf8(arena, cut) : NULL;
}

static bool split_lines(const char *source, jf_arena *arena, jf_script_text *text) {
    for (const char *line = source; *line; line = next_line(line))
        text->line_count++;
    bool ok = JF_ARENA_FILL(arena, text->lines, text->line_count);
    for (size_t i = 0; ok && i < text->line_count; i++, source = next_line(source))
        ok = (text->lines[i] = shown_line(source, arena)) != NULL;
    return ok;
}

static bool is_notebook(const char *path) {
    const char *ending = strrchr(path, '.');
    return ending && strcasecmp(ending, ".ipynb") == 0;
}

bool jf_read_script(const jf_recorded_script *script, const char *recording_path, json_t *notebooks,
                    jf_arena *arena, jf_script_text *text) {
    *text = (jf_script_text){0};
    const bool is_cell = is_notebook(script->path);
    const char *slash = strrchr(recording_path, '/');
    const int folder_length = slash ? (int)(slash + 1 - recording_path) : 0;
    const char *name = is_cell ? basename(script->path) : script->name;
    const char *const places[] = {
        script->path, jf_arena_printf(arena, "%.*s%s", folder_length, recording_path, name), name};
    const char *source = "";
    outcome best = places[1] ? MISSING : NO_MEMORY;
    for (size_t i = 0; best < FOUND && i < JF_COUNT_OF(places); i++) {
        const outcome found =
            is_cell ? find_in_notebook(places[i], script->digest, notebooks, arena, &source)
                    : find_in_file(places[i], script->digest, arena, &source);
        best = JF_MAX(best, found);
    }
    if (best < FOUND)
        text->note = NOTES[best];
    return best != NO_MEMORY && split_lines(source, arena, text);
}
