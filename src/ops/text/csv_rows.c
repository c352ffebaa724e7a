#include "ops/text/csv_rows.h"

#include <csv.h>
#include <stdlib.h>
#include <string.h>

#include "ops/text/unicode.h"

enum { PARSER_STEP_BYTES = 64 << 10 };

typedef struct {
    const char *path;
    jf_csv_rows *rows;
    struct csv_parser parser;
    jf_text_buffer chunk;
    jf_pieces lines;
    size_t line;
    jf_cell_row row; /* Its line is 0 between rows. */
    bool lacks_memory;
} reader;

static void keep_cell(void *cell, size_t length, void *context) {
    reader *r = context;
    jf_csv_rows *rows = r->rows;
    r->lacks_memory |= !jf_array_push(&rows->cell_starts, rows->texts.count) ||
                       !jf_buffer_append(&rows->texts, length ? cell : "", length) ||
                       !jf_array_push(&rows->texts, '\0');
    r->row.cell_count++;
    r->row.filled_count = length ? r->row.cell_count : r->row.filled_count;
}

static void keep_row(int ending, void *context) {
    (void)ending;
    reader *r = context;
    if (r->row.filled_count > 0 || r->rows->rows.count > 0)
        r->lacks_memory |= !jf_array_push(&r->rows->rows, r->row);
    r->row = (jf_cell_row){.first_cell = r->rows->cell_starts.count};
}

/* Otherwise libcsv would take the tabs between cells for padding. */
static int is_space_bar(unsigned char byte) {
    return byte == ' ';
}

static jf_status find_delimiter(reader *r, jf_string line, jf_error *err) {
    bool is_quoted = false, has_comma = false;
    char other = '\0';
    for (size_t i = 0; i < line.length; i++) {
        const char byte = line.bytes[i];
        is_quoted ^= byte == '"';
        has_comma |= !is_quoted && byte == ',';
        if (!is_quoted && (byte == '\t' || (byte == ';' && !other)))
            other = byte;
    }
    if (other && has_comma && !r->rows->commas_may_be_decimal)
        return jf_fail(err, JF_BAD_FILE,
                       "%s, line %zu: it has both commas and %s; give the delimiter", r->path,
                       r->line, other == ';' ? "semicolons" : "tabs");
    const bool commas_are_marks =
        r->rows->commas_are_decimal && !memchr(line.bytes, '"', line.length);
    r->rows->delimiter = (char)(other ? other : commas_are_marks ? ';' : ',');
    return JF_OK;
}

static bool is_blank(jf_string line) {
    while (line.length > 0 && line.bytes[line.length - 1] == ' ')
        line.length--;
    return line.length == 0;
}

static bool is_text(jf_string line) {
    for (const char *at = line.bytes, *end = at + line.length; at < end;)
        if (jf_next_character(&at, end) <= 0)
            return false;
    return true;
}

static jf_status read_line(reader *r, jf_string line, jf_error *err) {
    jf_csv_rows *rows = r->rows;
    const bool is_first = rows->rows.count == 0 && r->row.line == 0;
    if (++r->line <= rows->skipped_lines || (is_first && is_blank(line)))
        return JF_OK;
    if (!is_text(line))
        return jf_fail(err, JF_BAD_FILE,
                       "%s, line %zu: this is not UTF-8 text, or has a null character; save the "
                       "file as \"CSV UTF-8\"",
                       r->path, r->line);
    /* This line is how a file tells Excel its delimiter. */
    if (is_first && line.length == 5 && memcmp(line.bytes, "sep=", 4) == 0) {
        rows->delimiter = (char)(rows->delimiter ? rows->delimiter : line.bytes[4]);
        return JF_OK;
    }
    if (!rows->delimiter)
        JF_TRY(find_delimiter(r, line, err));
    csv_set_delim(&r->parser, (unsigned char)rows->delimiter);
    r->row.line = r->row.line ? r->row.line : r->line;
    const bool parsed =
        csv_parse(&r->parser, line.bytes, line.length, keep_cell, keep_row, r) == line.length &&
        csv_parse(&r->parser, "\n", 1, keep_cell, keep_row, r) == 1;
    if (!parsed && csv_error(&r->parser) == CSV_EPARSE)
        return jf_fail(err, JF_BAD_FILE,
                       "%s, line %zu, column %zu: a quote is out of place; put the whole cell in "
                       "quotes, and double the quotes inside it",
                       r->path, r->row.line, r->row.cell_count + 1);
    return parsed && !r->lacks_memory ? JF_OK : jf_fail_memory(err);
}

static jf_status read_lines(reader *r, const jf_text_file *file, jf_error *err) {
    for (size_t index = 0; index < jf_text_file_chunks(file); index++) {
        jf_string chunk;
        JF_TRY(jf_text_file_chunk(file, index, false, &r->chunk, &chunk, err));
        r->lines.count = 0;
        if (!jf_split_lines(chunk, &r->lines))
            return jf_fail_memory(err);
        for (size_t i = 0; i < r->lines.count; i++)
            JF_TRY(read_line(r, r->lines.items[i], err));
    }
    return r->row.line == 0 ? JF_OK
                            : jf_fail(err, JF_BAD_FILE, "%s, line %zu: a quote is never closed",
                                      r->path, r->row.line);
}

jf_status jf_csv_rows_read(const jf_text_file *file, jf_csv_rows *rows, jf_error *err) {
    reader r = {.path = file->path, .rows = rows};
    csv_init(&r.parser, CSV_STRICT | CSV_REPALL_NL);
    csv_set_space_func(&r.parser, is_space_bar);
    csv_set_blk_size(&r.parser, PARSER_STEP_BYTES);
    const jf_status status = read_lines(&r, file, err);
    while (rows->rows.count > 0 && rows->rows.items[rows->rows.count - 1].filled_count == 0)
        rows->rows.count--;
    csv_free(&r.parser);
    free(r.chunk.items);
    free(r.lines.items);
    return status;
}

void jf_csv_rows_free(jf_csv_rows *rows) {
    free(rows->rows.items);
    free(rows->cell_starts.items);
    free(rows->texts.items);
}
