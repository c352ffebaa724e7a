/* A CSV file as a matrix of numbers or of strings. */
#include <errno.h>
#include <inttypes.h>
#include <locale.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "ops/text/csv_rows.h"

enum { SHOWN_BYTES = 60 };

/* Spreadsheets write it in some languages, such as Swedish. */
#define MINUS_SIGN "\u2212"

typedef struct {
    jf_type type;
    char delimiter, decimal_mark; /* 0 if the file is to show it. */
    bool has_header, empty_as_nan;
    size_t skipped_lines;
    const jf_attribute *positions, *names;
    locale_t plain_locale;
} options;

typedef struct {
    const options *options;
    jf_text_file file;
    jf_csv_rows csv;
    size_t width;
    JF_ARRAY(size_t) columns;
    char decimal_mark;
    jf_text_buffer number;
} table;

static jf_status blame_cell(const table *t, const jf_cell_row *row, size_t column,
                            const char *problem, jf_error *err) {
    const char *text = jf_csv_rows_cell(&t->csv, row, column);
    int shown = (int)strnlen(text, SHOWN_BYTES);
    while (shown > 0 && (text[shown] & 0xc0) == 0x80)
        shown--;
    return jf_fail(err, JF_BAD_FILE, "%s, line %zu, column %zu: \"%.*s\" %s", t->file.path,
                   row->line, column + 1, shown, text, problem);
}

/* Drops the columns on the right and the rows that hold nothing, which spreadsheets leave behind.
 * But with one column, a blank line is how they save an empty cell. */
static jf_status make_rectangle(table *t, jf_error *err) {
    jf_cell_row *rows = t->csv.rows.items;
    size_t kept = 0;
    for (size_t i = 0; i < t->csv.rows.count; i++)
        t->width = JF_MAX(t->width, JF_MIN(rows[i].filled_count, rows[0].cell_count));
    for (size_t i = 0; i < t->csv.rows.count; i++) {
        const jf_cell_row row = rows[i];
        if (row.filled_count > t->width || (row.filled_count > 0 && row.cell_count < t->width))
            return jf_fail(err, JF_BAD_FILE,
                           "%s, line %zu: it has %zu cells, but line %zu has %zu; mend the row, "
                           "give the delimiter, or pass over a title with skip_lines",
                           t->file.path, row.line, row.cell_count, rows[0].line,
                           rows[0].cell_count);
        if (row.filled_count > 0 || t->width == 1)
            rows[kept++] = row;
    }
    t->csv.rows.count = kept;
    if (t->options->has_header && rows[0].filled_count < t->width)
        return jf_fail(err, JF_BAD_FILE,
                       "%s, line %zu: the header names only %zu of %zu columns; if this is a "
                       "title, pass over it with skip_lines",
                       t->file.path, rows[0].line, rows[0].filled_count, t->width);
    return JF_OK;
}

static jf_status find_name(const table *t, jf_string name, size_t *column, jf_error *err) {
    const jf_cell_row *header = t->csv.rows.items;
    size_t count = 0;
    for (size_t i = 0; i < t->width; i++) {
        const char *cell = jf_csv_rows_cell(&t->csv, header, i);
        if (strlen(cell) == name.length && memcmp(cell, name.bytes, name.length) == 0) {
            *column = i;
            count++;
        }
    }
    return count == 1 ? JF_OK
                      : jf_fail(err, JF_BAD_FILE, "%s, line %zu: the header has %s column \"%.*s\"",
                                t->file.path, header->line, count ? "more than one" : "no",
                                (int)JF_MIN(name.length, SHOWN_BYTES), name.bytes);
}

static jf_status choose_columns(table *t, jf_error *err) {
    const jf_attribute *names = t->options->names, *positions = t->options->positions;
    const size_t count = names       ? names->text_count
                         : positions ? positions->integer_count
                                     : t->width;
    const int64_t width = (int64_t)t->width;
    for (size_t i = 0; i < count; i++) {
        const int64_t position = positions ? positions->integers[i] : 0;
        if (position < -width || position >= width)
            return jf_fail(err, JF_BAD_FILE, "%s has %zu columns, so none has position %" PRId64,
                           t->file.path, t->width, position);
        size_t column = positions ? (size_t)(position < 0 ? position + width : position) : i;
        if (names)
            JF_TRY(find_name(t, names->texts[i], &column, err));
        if (!jf_array_push(&t->columns, column))
            return jf_fail_memory(err);
    }
    return JF_OK;
}

/* As in 1,234 or 12.345. */
static bool may_group_thousands(const char *text) {
    static const char digits[] = "0123456789";
    text += strspn(text, " +-" MINUS_SIGN);
    const size_t before = strspn(text, digits);
    return 1 <= before && before <= 3 && *text != '0' && text[before] &&
           strspn(text + before + 1, digits) == 3 && !strpbrk(text, "eE");
}

static jf_status find_decimal_mark(table *t, jf_error *err) {
    const jf_cell_row *rows = t->csv.rows.items, *doubted = NULL;
    size_t doubted_column = 0;
    for (size_t row = t->options->has_header; row < t->csv.rows.count; row++) {
        for (size_t i = 0; i < t->columns.count; i++) {
            const char *text = jf_csv_rows_cell(&t->csv, &rows[row], t->columns.items[i]);
            const char *mark = strpbrk(text, ".,");
            if (mark && !may_group_thousands(text)) {
                t->decimal_mark = *mark;
                return JF_OK;
            }
            if (mark && !doubted && (*mark == ',' || t->csv.delimiter == ';')) {
                doubted = &rows[row];
                doubted_column = t->columns.items[i];
            }
        }
    }
    t->decimal_mark = '.';
    return doubted ? blame_cell(t, doubted, doubted_column,
                                "may have decimals or thousands; give the decimal mark", err)
                   : JF_OK;
}

/* Gives what is wrong with the text, which it may change, or NULL. */
static const char *parse_number(const table *t, char *text, void *elements, size_t index) {
    const options *o = t->options;
    text += strspn(text, " \t");
    if (!*text && !o->empty_as_nan)
        return o->type == JF_INT64 ? "is empty" : "is empty; empty_as_nan reads that as NaN";
    if (strncmp(text, MINUS_SIGN, strlen(MINUS_SIGN)) == 0) {
        text += strlen(MINUS_SIGN) - 1;
        *text = '-';
    }
    const bool has_other_mark = strchr(text, t->decimal_mark == ',' ? '.' : ',');
    char *end = text, *comma = strchr(text, ',');
    if (comma)
        *comma = '.';
    errno = 0;
    double value = INFINITY;
    if (o->type == JF_INT64)
        ((int64_t *)elements)[index] = strtoll(text, &end, 10);
    else if (o->type == JF_FLOAT32)
        value = ((float *)elements)[index] = *text ? strtof_l(text, &end, o->plain_locale) : NAN;
    else
        value = ((double *)elements)[index] = *text ? strtod_l(text, &end, o->plain_locale) : NAN;
    if (end[strspn(end, " \t")] || strpbrk(text, "xX("))
        return o->type == JF_INT64 ? "is not an integer"
                                   : "is not a plain number, with no unit and no grouped thousands";
    if (has_other_mark)
        return t->decimal_mark == ','
                   ? "has a point, but the decimal mark is a comma; thousands may not be grouped"
                   : "has a comma, but the decimal mark is a point; thousands may not be grouped";
    return errno == ERANGE && isinf(value) ? "is too large for the type" : NULL;
}

static jf_status fill_cell(table *t, const jf_cell_row *row, size_t column, jf_tensor *matrix,
                           size_t index, jf_error *err) {
    const char *text = jf_csv_rows_cell(&t->csv, row, column);
    if (matrix->type == JF_STRING)
        return jf_tensor_set_string(matrix, index, text, strlen(text), err);
    t->number.count = 0;
    if (!jf_buffer_append(&t->number, text, strlen(text) + 1))
        return jf_fail_memory(err);
    const char *problem = parse_number(t, t->number.items, matrix->data, index);
    if (problem && *text && row == t->csv.rows.items && !strpbrk(text, "0123456789"))
        problem = "is not a number; if this row has the columns' names, set header";
    return problem ? blame_cell(t, row, column, problem, err) : JF_OK;
}

static jf_status read_table(table *t, jf_string path, jf_tensor **matrix, jf_error *err) {
    const options *o = t->options;
    JF_TRY(jf_text_file_open(path, &t->file, err));
    JF_TRY(jf_csv_rows_read(&t->file, &t->csv, err));
    if (t->csv.rows.count == 0)
        return jf_fail(err, JF_BAD_FILE, "%s has no rows", t->file.path);
    JF_TRY(make_rectangle(t, err));
    JF_TRY(choose_columns(t, err));
    if (!t->decimal_mark && (o->type == JF_FLOAT32 || o->type == JF_FLOAT64))
        JF_TRY(find_decimal_mark(t, err));
    const int64_t dims[] = {(int64_t)t->csv.rows.count - o->has_header, (int64_t)t->columns.count};
    JF_TRY(jf_tensor_create(o->type, 2, dims, matrix, err));
    for (size_t row = o->has_header, index = 0; row < t->csv.rows.count; row++)
        for (size_t i = 0; i < t->columns.count; i++)
            JF_TRY(
                fill_cell(t, &t->csv.rows.items[row], t->columns.items[i], *matrix, index++, err));
    return JF_OK;
}

static jf_status read_csv_evaluate(const jf_call *call, jf_error *err) {
    const options *o = call->state;
    const jf_string *paths;
    size_t count;
    JF_TRY(jf_string_input(call, 0, &paths, &count, err));
    if (count != 1)
        return jf_fail(err, JF_BAD_ARGUMENT, "it takes one path, not %zu", count);
    table t = {.options = o,
               .decimal_mark = o->decimal_mark,
               .csv = {.delimiter = o->delimiter,
                       .skipped_lines = o->skipped_lines,
                       .commas_may_be_decimal = o->type != JF_STRING,
                       .commas_are_decimal = o->decimal_mark == ','}};
    const jf_status status = read_table(&t, paths[0], &call->outputs[0], err);
    jf_text_file_close(&t.file);
    jf_csv_rows_free(&t.csv);
    free(t.columns.items);
    free(t.number.items);
    return status;
}

static jf_status read_csv_open(const jf_node *node, int64_t opset, void **state, jf_error *err) {
    (void)opset;
    const int64_t type = jf_node_integer(node, "to", JF_FLOAT32);
    const int64_t skipped_lines = jf_node_integer(node, "skip_lines", 0);
    const jf_string delimiter = jf_string_attribute(node, "delimiter");
    const jf_string mark = jf_string_attribute(node, "decimal");
    if (type != JF_FLOAT32 && type != JF_FLOAT64 && type != JF_INT64 && type != JF_STRING)
        return jf_fail(err, JF_UNSUPPORTED,
                       "a type other than float32, float64, int64 or string is not supported");
    if (delimiter.length > 1 || (delimiter.length && strchr("\"\r\n", *delimiter.bytes)))
        return jf_fail(err, JF_BAD_MODEL,
                       "the delimiter must be one ASCII character, and no quote or line ending");
    if (mark.length > 1 || (mark.length && *mark.bytes != '.' && *mark.bytes != ','))
        return jf_fail(err, JF_BAD_MODEL, "the decimal mark must be \".\" or \",\"");
    if (skipped_lines < 0)
        return jf_fail(err, JF_BAD_MODEL, "skip_lines is negative");
    options *o = *state = malloc(sizeof *o);
    if (!o)
        return jf_fail_memory(err);
    *o = (options){.type = (jf_type)type,
                   .delimiter = (char)(delimiter.length ? *delimiter.bytes : '\0'),
                   .decimal_mark = (char)(mark.length ? *mark.bytes : '\0'),
                   .has_header = jf_node_integer(node, "header", 0),
                   .empty_as_nan = jf_node_integer(node, "empty_as_nan", 0),
                   .skipped_lines = (size_t)skipped_lines,
                   .positions = jf_node_attribute(node, "columns"),
                   .names = jf_node_attribute(node, "column_names"),
                   .plain_locale = newlocale(LC_ALL_MASK, "C", NULL)};
    if (o->empty_as_nan && (type == JF_INT64 || type == JF_STRING))
        return jf_fail(err, JF_BAD_MODEL, "empty_as_nan needs float32 or float64");
    if (o->names && (o->positions || !o->has_header))
        return jf_fail(err, JF_BAD_MODEL, "columns' names need a header, and no positions");
    if ((o->names && !o->names->text_count) || (o->positions && !o->positions->integer_count))
        return jf_fail(err, JF_BAD_MODEL, "it chooses no column");
    return o->plain_locale ? JF_OK : jf_fail_memory(err);
}

static void read_csv_close(void *state) {
    options *o = state;
    if (o->plain_locale)
        freelocale(o->plain_locale);
    free(o);
}

const jf_op jf_csv_ops[] = {
    {"jouleflow.ReadCsv", 1, 1, .evaluate = read_csv_evaluate, .open = read_csv_open,
     .close = read_csv_close, .reads_files = true},
    {0},
};
