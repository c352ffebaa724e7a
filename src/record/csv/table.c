#include "record/csv/table.h"

#include <stdarg.h>
#include <string.h>

#include "base/size.h"

enum { MOST_TITLE_LINES = 1000, SHOWN_BYTES = 80, NAME_BYTES = 32 };

/* How well a line serves as the header. */
typedef struct {
    size_t line, known_count;
    char delimiter;
    const char *lacking, *doubled;
    char text[2 * SHOWN_BYTES];
} candidate;

static bool ends_with(const char *text, size_t length, const char *ending) {
    const size_t bytes = strlen(ending);
    return length >= bytes && memcmp(text + length - bytes, ending, bytes) == 0;
}

/* The bytes of the space, tab or no-break space that ends the text; 0 if none does. */
static size_t last_space_bytes(const char *text, size_t length) {
    return ends_with(text, length, " ") || ends_with(text, length, "\t") ? 1
           : ends_with(text, length, "\u00a0")                           ? 2
                                                                         : 0;
}

static size_t trim_end(const char *text, size_t length) {
    while (last_space_bytes(text, length))
        length -= last_space_bytes(text, length);
    return length;
}

static void keep_field(void *field, size_t length, void *context) {
    jf_csv_table *table = context;
    const char *text = length ? field : "";
    length = trim_end(text, length);
    /* What is left ends in a character that is no space, so it cannot run out here. */
    for (size_t space; length > 1 && (space = last_space_bytes(text, *text == '\xc2' ? 2 : 1)) > 0;
         length -= space)
        text += space;
    const size_t start = table->field_texts.count;
    if (!jf_array_reserve(&table->field_texts, start + length + 1) ||
        !jf_array_push(&table->field_starts, start)) {
        table->lacks_memory = true;
        return;
    }
    memcpy(table->field_texts.items + start, text, length);
    table->field_texts.items[start + length] = '\0';
    table->field_texts.count += length + 1;
}

static void end_row(int ending, void *context) {
    (void)ending;
    ((jf_csv_table *)context)->is_row_complete = true;
}

static void begin_row(jf_csv_table *table) {
    table->field_texts.count = table->field_starts.count = 0;
    table->is_row_complete = false;
}

static const char *field_text(const jf_csv_table *table, size_t field) {
    return field < table->field_starts.count
               ? table->field_texts.items + table->field_starts.items[field]
               : "";
}

/* Otherwise libcsv would take the tabs between cells for padding. */
static int is_padding(unsigned char c) {
    return c == ' ';
}

static void restart_parser(jf_csv_table *table, char delimiter, unsigned char options) {
    csv_free(&table->parser);
    csv_init(&table->parser, options | CSV_REPALL_NL);
    csv_set_delim(&table->parser, (unsigned char)delimiter);
    csv_set_space_func(&table->parser, is_padding);
    csv_set_blk_size(&table->parser, JF_CSV_MOST_CELL_BYTES);
    table->delimiter = delimiter;
}

static jf_status parse_line(jf_csv_table *table, jf_error *err) {
    const jf_csv_lines *lines = &table->lines;
    const bool parsed = csv_parse(&table->parser, lines->text, lines->length, keep_field, end_row,
                                  table) == lines->length &&
                        csv_parse(&table->parser, "\n", 1, keep_field, end_row, table) == 1;
    if (!parsed && csv_error(&table->parser) == CSV_EPARSE)
        return jf_fail(err, JF_BAD_FILE,
                       "%s, line %zu, cell %zu: a quote is out of place; put the whole cell in "
                       "quotes, and double the quotes inside it",
                       lines->path, table->line, table->field_starts.count + 1);
    return parsed && !table->lacks_memory ? JF_OK : jf_fail_memory(err);
}

/* "Time (s)", "TIME_S" and "timeS" all become "times". A name that is too long becomes empty. */
static void fold_name(const char *text, char folded[NAME_BYTES]) {
    size_t length = 0;
    for (; *text && length < NAME_BYTES - 1; text++) {
        if ('A' <= *text && *text <= 'Z')
            folded[length++] = (char)(*text - 'A' + 'a');
        else if (!strchr(" _-.()[]/#\t\n", *text))
            folded[length++] = *text;
    }
    folded[*text ? 0 : length] = '\0';
}

static bool is_named(const char *text, const char *name) {
    char folded_text[NAME_BYTES], folded_name[NAME_BYTES];
    fold_name(text, folded_text);
    fold_name(name, folded_name);
    return strcmp(folded_text, folded_name) == 0;
}

static candidate match_columns(jf_csv_table *table) {
    candidate match = {.line = table->lines.number, .delimiter = table->delimiter};
    for (size_t column = 0; column < table->column_count; column++) {
        const jf_csv_column *wanted = &table->columns[column];
        table->field_of[column] = SIZE_MAX;
        for (size_t field = 0; field < table->field_starts.count; field++) {
            if (!*field_text(table, field) || !is_named(field_text(table, field), wanted->name))
                continue;
            if (jf_csv_has(table, column))
                match.doubled = wanted->name;
            table->field_of[column] = field;
        }
        match.known_count += jf_csv_has(table, column);
        if (wanted->is_required && !jf_csv_has(table, column) && !match.lacking)
            match.lacking = wanted->name;
    }
    return match;
}

/* How many bytes of a text a message shows, in whole characters. */
static int shown_bytes(const char *text, size_t length, size_t most) {
    size_t count = JF_MIN(length, most);
    while (count < length && count > 0 && (text[count] & 0xc0) == 0x80)
        count--;
    return (int)count;
}

static jf_status refuse_header(const jf_csv_table *table, const candidate *best, jf_error *err) {
    const char *path = table->lines.path;
    char names[JF_CSV_MOST_COLUMNS * NAME_BYTES] = "";
    for (size_t i = 0, used = 0; i < table->column_count; i++)
        used += (size_t)snprintf(names + used, sizeof names - used, "%s%s", i ? ", " : "",
                                 table->columns[i].name);
    if (best->line == 0)
        return jf_fail(err, JF_BAD_FILE, "%s is empty; it needs a header, whose columns can be %s",
                       path, names);
    if (best->known_count == 0)
        return jf_fail(err, JF_BAD_FILE,
                       "%s has no header: line %zu is \"%s\"; add one, whose columns can be %s",
                       path, best->line, best->text, names);
    return jf_fail(
        err, JF_BAD_FILE, "%s, line %zu: the header \"%s\" lacks %s; its columns can be %s", path,
        best->line, best->text, best->lacking ? best->lacking : "a second column", names);
}

static jf_status accept_header(jf_csv_table *table, const candidate *header, jf_error *err) {
    if (header->doubled)
        return jf_fail(err, JF_BAD_FILE, "%s, line %zu: two columns are named %s; remove one",
                       table->lines.path, header->line, header->doubled);
    table->header_line = header->line;
    table->header_width = table->field_starts.count;
    /* A lax parser would let one stray quote swallow the rows after it. */
    restart_parser(table, header->delimiter, CSV_STRICT);
    return JF_OK;
}

/* The header is the first line that some delimiter splits into the required columns, and into two
 * known ones at least. Titles and a "sep=" line need no rule of their own. */
static jf_status find_header(jf_csv_table *table, jf_error *err) {
    jf_csv_lines *lines = &table->lines;
    candidate best = {0};
    while (lines->number <= MOST_TITLE_LINES) {
        JF_TRY(jf_csv_lines_next(lines, err));
        if (!lines->text)
            break;
        for (const char *delimiter = ",;\t|"; *delimiter && lines->length; delimiter++) {
            restart_parser(table, *delimiter, 0);
            begin_row(table);
            JF_TRY(parse_line(table, err));
            const candidate match = match_columns(table);
            if (!match.lacking && match.known_count >= 2)
                return accept_header(table, &match, err);
            if (best.line == 0 || match.known_count > best.known_count) {
                best = match;
                memcpy(best.text, lines->text,
                       (size_t)shown_bytes(lines->text, lines->length, sizeof best.text - 1));
            }
        }
    }
    return refuse_header(table, &best, err);
}

jf_status jf_csv_open(jf_csv_table *table, const char *path, const jf_csv_column *columns,
                      size_t column_count, jf_error *err) {
    *table = (jf_csv_table){.columns = columns, .column_count = column_count};
    csv_init(&table->parser, 0);
    JF_TRY(jf_csv_lines_open(&table->lines, path, err));
    return find_header(table, err);
}

void jf_csv_close(jf_csv_table *table) {
    jf_csv_lines_close(&table->lines);
    csv_free(&table->parser);
    free(table->field_texts.items);
    free(table->field_starts.items);
}

/* A quoted cell may run over several lines. */
static jf_status read_row(jf_csv_table *table, bool *found, jf_error *err) {
    jf_csv_lines *lines = &table->lines;
    begin_row(table);
    table->line = lines->number + 1;
    for (size_t row_bytes = 0; !table->is_row_complete; row_bytes += lines->length + 1) {
        JF_TRY(jf_csv_lines_next(lines, err));
        if (!lines->text && row_bytes == 0)
            break;
        if (!lines->text || row_bytes + lines->length > JF_CSV_MOST_ROW_BYTES)
            return jf_fail(err, JF_BAD_FILE,
                           "%s, line %zu, cell %zu: its quote is not closed; add the closing quote",
                           lines->path, table->line, table->field_starts.count + 1);
        JF_TRY(parse_line(table, err));
    }
    *found = table->is_row_complete;
    return JF_OK;
}

static jf_status check_width(jf_csv_table *table, jf_error *err) {
    if (!table->lines.has_ending && table->field_starts.count < table->earlier_width)
        return jf_fail(
            err, JF_BAD_FILE,
            "%s, line %zu: the file ends in the middle of this row; complete or remove it",
            table->lines.path, table->line);
    table->earlier_width = table->field_starts.count;
    for (size_t field = table->header_width; field < table->field_starts.count; field++)
        if (*field_text(table, field))
            return jf_fail(err, JF_BAD_FILE,
                           "%s, line %zu: it has %zu cells, but the header has %zu; put quotes "
                           "around any cell that holds a '%c'",
                           table->lines.path, table->line, table->field_starts.count,
                           table->header_width, table->delimiter);
    return JF_OK;
}

static jf_status fill_cells(jf_csv_table *table, jf_error *err) {
    for (size_t column = 0; column < table->column_count; column++) {
        table->cells[column] = field_text(table, table->field_of[column]);
        if (table->field_texts.count > JF_CSV_MOST_CELL_BYTES &&
            strlen(table->cells[column]) > JF_CSV_MOST_CELL_BYTES)
            return jf_csv_fail(table, column, err,
                               "is longer than the limit of %d bytes; shorten it",
                               JF_CSV_MOST_CELL_BYTES);
    }
    return JF_OK;
}

static bool gives_unit(const jf_csv_table *table, size_t column) {
    const char *unit = table->columns[column].unit;
    return unit && *unit && *table->cells[column] && is_named(table->cells[column], unit);
}

/* A row of units under the header, or the header again where files were joined end to end. */
static bool describes_columns(const jf_csv_table *table) {
    bool repeats_header = true, has_unit = false;
    for (size_t column = 0; column < table->column_count; column++) {
        const char *cell = table->cells[column];
        if (table->columns[column].unit && strpbrk(cell, "0123456789"))
            return false;
        repeats_header &= !jf_csv_has(table, column) || is_named(cell, table->columns[column].name);
        has_unit |= gives_unit(table, column);
    }
    return repeats_header || has_unit;
}

static jf_status check_units(const jf_csv_table *table, jf_error *err) {
    for (size_t column = 0; column < table->column_count; column++) {
        const jf_csv_column *known = &table->columns[column];
        const char *cell = table->cells[column];
        if (known->unit && *known->unit && *cell && strcmp(cell, "-") != 0 &&
            !gives_unit(table, column) && !is_named(cell, known->name))
            return jf_csv_fail(table, column, err,
                               "is not this column's unit; convert its values to %s", known->unit);
    }
    return JF_OK;
}

/* An empty row, or a remark that starts with '#' and fills one cell. */
static bool is_filler(const jf_csv_table *table) {
    const char *first = field_text(table, 0);
    const size_t text_bytes = table->field_texts.count - table->field_starts.count;
    return text_bytes == 0 || (*first == '#' && text_bytes == strlen(first));
}

static void drop_units(jf_csv_table *table) {
    for (size_t column = 0; column < table->column_count; column++) {
        const char *unit = table->columns[column].unit;
        if (!unit || !*table->cells[column])
            continue;
        char *cell = table->field_texts.items + table->field_starts.items[table->field_of[column]];
        const size_t length = strlen(cell);
        const size_t kept =
            ends_with(cell, length, unit) ? trim_end(cell, length - strlen(unit)) : 0;
        if (kept > 0 && '0' <= cell[kept - 1] && cell[kept - 1] <= '9')
            cell[kept] = '\0';
    }
}

jf_status jf_csv_next(jf_csv_table *table, bool *found, jf_error *err) {
    for (;;) {
        JF_TRY(read_row(table, found, err));
        if (!*found)
            return JF_OK;
        if (is_filler(table))
            continue;
        JF_TRY(check_width(table, err));
        JF_TRY(fill_cells(table, err));
        if (!describes_columns(table)) {
            drop_units(table);
            return JF_OK;
        }
        JF_TRY(check_units(table, err));
    }
}

const char *jf_csv_near_miss(const jf_csv_table *table, size_t column) {
    const jf_csv_column *absent = &table->columns[column];
    char stem[NAME_BYTES], folded[NAME_BYTES];
    fold_name(absent->name, stem);
    const size_t stem_bytes = strlen(stem) - (absent->unit && *absent->unit);
    for (size_t field = 0; !jf_csv_has(table, column) && field < table->header_width; field++) {
        fold_name(field_text(table, field), folded);
        if (strncmp(folded, stem, stem_bytes) == 0)
            return field_text(table, field);
    }
    return NULL;
}

void jf_csv_blame(const jf_csv_table *table, size_t column, jf_error *err, const char *problem,
                  ...) {
    char text[JF_MESSAGE_BYTES];
    va_list arguments;
    va_start(arguments, problem);
    vsnprintf(text, sizeof text, problem, arguments);
    va_end(arguments);
    const char *cell = table->cells[column];
    const int shown = shown_bytes(cell, strlen(cell), SHOWN_BYTES);
    jf_error_set(err, JF_BAD_FILE, "%s, line %zu, column %s: \"%.*s%s\" %s", table->lines.path,
                 table->line, table->columns[column].name, shown, cell, cell[shown] ? "..." : "",
                 text);
}
