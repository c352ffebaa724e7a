#include "report/columns.h"

#include <stdlib.h>
#include <string.h>

#include "base/size.h"

/* Columns are left out before the first text is cut below READABLE, or another below half that. */
enum { GAP = 2, READABLE_WIDTH = 28, NARROWEST_TEXT = 6 };

void jf_columns_add_cell(jf_columns *table, jf_table_cell cell) {
    cell.text = jf_arena_text(&table->texts, cell.text, strlen(cell.text));
    table->out_of_memory |= !cell.text || !jf_array_push(&table->cells, cell);
}

void jf_columns_add(jf_columns *table, const char *text) {
    jf_columns_add_cell(table, (jf_table_cell){.text = text});
}

/* A column that is left out has a width of 0. */
static void measure(const jf_columns *table, int *widths) {
    for (size_t i = 0; i < table->cells.count; i++) {
        const jf_table_cell *cell = &table->cells.items[i];
        const size_t c = i % table->column_count;
        const jf_table_column *column = &table->columns[c];
        if (column->is_absent || !*cell->text)
            continue;
        const int needed = JF_MAX(jf_text_width(cell->text), jf_text_width(column->title));
        const int allowed = column->widest_text ? JF_MIN(needed, column->widest_text) : needed;
        widths[c] = JF_MAX(widths[c], cell->indent + allowed);
    }
}

/* A mark, which has no title, keeps close to its neighbours. */
static int gap_before(const jf_columns *table, size_t c) {
    return *table->columns[c].title && (c == 0 || *table->columns[c - 1].title) ? GAP : 1;
}

static bool may_narrow(const jf_table_column *column) {
    return column->widest_text && !column->stays_whole;
}

static int readable_width(const jf_columns *table, const int *widths, size_t c) {
    return may_narrow(&table->columns[c]) ? JF_MIN(widths[c], READABLE_WIDTH / (c ? 2 : 1))
                                          : widths[c];
}

static int line_width(const jf_columns *table, const int *widths, bool cuts_texts) {
    int width = 0;
    for (size_t c = 0; c < table->column_count; c++)
        if (widths[c])
            width += (width ? gap_before(table, c) : 0) +
                     (cuts_texts ? readable_width(table, widths, c) : widths[c]);
    return width;
}

static bool drop_column(const jf_columns *table, int *widths) {
    int *chosen = NULL, highest = 0;
    for (size_t c = 0; c < table->column_count; c++) {
        if (widths[c] && table->columns[c].expendable > highest) {
            highest = table->columns[c].expendable;
            chosen = &widths[c];
        }
    }
    if (chosen)
        *chosen = 0;
    return chosen;
}

static bool narrow_text(const jf_columns *table, int *widths) {
    int *chosen = NULL, highest = 0;
    for (size_t c = 0; c < table->column_count; c++) {
        const int claim = widths[c] * (c ? 2 : 1);
        if (may_narrow(&table->columns[c]) && widths[c] > NARROWEST_TEXT && claim > highest) {
            highest = claim;
            chosen = &widths[c];
        }
    }
    if (chosen)
        --*chosen;
    return chosen;
}

static void fit(const jf_columns *table, int width, int *widths) {
    while (line_width(table, widths, true) > width && drop_column(table, widths))
        continue;
    while (line_width(table, widths, false) > width && narrow_text(table, widths))
        continue;
}

/* Blanks wait until a text follows them, so that no line ends in any. */
static void write_line(const jf_columns *table, const jf_table_cell *cells, const int *widths,
                       bool colour, FILE *out) {
    int blanks = 0;
    bool is_first = true;
    for (size_t c = 0; c < table->column_count; c++) {
        if (!widths[c])
            continue;
        const jf_table_column *column = &table->columns[c];
        const int indent = JF_MIN(cells[c].indent, JF_MAX(widths[c] - NARROWEST_TEXT, 0));
        const int used = jf_widened(0, cells[c].text, widths[c] - indent);
        const int before = jf_column_stands_left(column) ? indent : widths[c] - used;
        blanks += (is_first ? 0 : gap_before(table, c)) + before;
        is_first = false;
        if (used > 0) {
            fprintf(out, "%*s%s", blanks, "", jf_tint_on(colour, cells[c].tint));
            jf_write_column(out, cells[c].text, used);
            fputs(jf_tint_off(colour, cells[c].tint), out);
            blanks = 0;
        }
        blanks += widths[c] - before - used;
    }
    fputc('\n', out);
}

bool jf_columns_measure(const jf_columns *table, int most_width, int *widths) {
    if (table->out_of_memory || table->cells.count == 0 || table->column_count == 0)
        return false;
    memset(widths, 0, table->column_count * sizeof *widths);
    measure(table, widths);
    if (most_width > 0)
        fit(table, most_width, widths);
    return true;
}

bool jf_columns_write(jf_columns *table, const jf_format_options *options, FILE *out) {
    int widths[JF_MOST_COLUMNS];
    if (jf_columns_measure(table, options->width, widths)) {
        jf_table_cell titles[JF_MOST_COLUMNS];
        for (size_t c = 0; c < table->column_count; c++)
            titles[c] = (jf_table_cell){table->columns[c].title, JF_BOLD, 0};
        write_line(table, titles, widths, options->colour, out);
        for (size_t i = 0; i < table->cells.count; i += table->column_count)
            write_line(table, &table->cells.items[i], widths, options->colour, out);
    }
    return jf_columns_free(table);
}

bool jf_columns_free(jf_columns *table) {
    free(table->cells.items);
    jf_arena_free(&table->texts);
    return !table->out_of_memory;
}
