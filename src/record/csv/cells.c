#include "record/csv/cells.h"

#include <string.h>

#include "record/chunk.h"
#include "record/decimal.h"

bool jf_csv_starts_with(const char *text, const char *word) {
    for (; *word; text++, word++)
        if (('A' <= *text && *text <= 'Z' ? *text - 'A' + 'a' : *text) != *word)
            return false;
    return true;
}

bool jf_csv_is_word(const char *text, const char *word) {
    return jf_csv_starts_with(text, word) && !text[strlen(word)];
}

static bool is_among(const char *text, const char *const *words) {
    while (*words && !jf_csv_is_word(text, *words))
        words++;
    return *words != NULL;
}

bool jf_csv_is_missing(const jf_csv_table *table, size_t column) {
    static const char *const words[] = {"",     "na",   "n/a",  "#n/a", "[n/a]",  "<na>",   "nan",
                                        "-nan", "null", "none", "-",    "\u2013", "\u2014", NULL};
    const char *cell = table->cells[column];
    return !('0' <= *cell && *cell <= '9') && is_among(cell, words);
}

static const char *mark_name(char mark) {
    return mark == ',' ? "comma" : "point";
}

static void learn_mark(jf_csv_table *table, jf_shown_mark shown, size_t line) {
    if (shown == JF_MARK_POINT || shown == JF_MARK_COMMA) {
        table->decimal_mark = (char)shown;
        table->decimal_line = line;
    }
}

/* A second reading of the file, as far as the first number that shows the mark. Whatever is wrong
 * with the file is left for the first reading to report. */
static jf_status look_ahead_for_mark(jf_csv_table *table, jf_error *err) {
    jf_csv_table ahead;
    jf_status status =
        jf_csv_open(&ahead, table->lines.path, table->columns, table->column_count, NULL);
    bool found = status == JF_OK;
    while (found && !table->decimal_mark && (status = jf_csv_next(&ahead, &found, NULL)) == JF_OK)
        for (size_t column = 0; found && !table->decimal_mark && column < ahead.column_count;
             column++)
            if (ahead.columns[column].unit)
                learn_mark(table, jf_number_shown_mark(ahead.cells[column]), ahead.line);
    jf_csv_close(&ahead);
    return status == JF_NO_MEMORY ? jf_fail_memory(err) : JF_OK;
}

static jf_status settle_mark(jf_csv_table *table, size_t column, jf_error *err) {
    const char *cell = table->cells[column];
    const jf_shown_mark shown = jf_number_shown_mark(cell);
    learn_mark(table, shown, table->line);
    if (shown != JF_MARK_AMBIGUOUS)
        return JF_OK;
    if (table->lines.is_regular)
        JF_TRY(look_ahead_for_mark(table, err));
    /* Where commas part the cells, a point is a decimal point unless some number says otherwise. */
    if (!table->decimal_mark && table->delimiter == ',' && strchr(cell, '.'))
        learn_mark(table, JF_MARK_POINT, table->line);
    if (table->decimal_mark)
        return JF_OK;
    return jf_csv_fail(table, column, err,
                       "is ambiguous, as its '%c' may mark decimals or thousands; give "
                       "--decimal point or --decimal comma",
                       *strpbrk(cell, ".,"));
}

static jf_status refuse_number(const jf_csv_table *table, size_t column, jf_error *err) {
    const char mark = table->decimal_mark, *unit = table->columns[column].unit;
    const jf_shown_mark shown = jf_number_shown_mark(table->cells[column]);
    if (shown == JF_MARK_ABSENT)
        return jf_csv_fail(table, column, err, "is not a plain number%s%s; write one such as 12.5",
                           *unit ? " in " : "", unit);
    if (table->decimal_line == 0)
        return jf_csv_fail(table, column, err,
                           "is not a number with a decimal %s; correct it or --decimal",
                           mark_name(mark));
    return jf_csv_fail(table, column, err,
                       "is not a number with a decimal %s, which line %zu uses; write all numbers "
                       "one way",
                       mark_name(mark), table->decimal_line);
}

jf_status jf_csv_number(jf_csv_table *table, size_t column, int decimals, int64_t *scaled,
                        jf_error *err) {
    if (!table->decimal_mark)
        JF_TRY(settle_mark(table, column, err));
    const jf_number_status status = jf_number_parse(
        table->cells[column], table->decimal_mark ? table->decimal_mark : '.', decimals, scaled);
    if (status == JF_NUMBER_TOO_LARGE)
        return jf_csv_fail(table, column, err,
                           "is too large; check that it is in the column's unit");
    return status == JF_NUMBER_OK ? JF_OK : refuse_number(table, column, err);
}

jf_status jf_csv_time(jf_csv_table *table, size_t column, int64_t *time_ns, jf_error *err) {
    if (jf_csv_is_missing(table, column))
        return jf_csv_fail(table, column, err, "gives no time; fill it in or remove the row");
    JF_TRY(jf_csv_number(table, column, 9, time_ns, err));
    if (!jf_time_is_valid(*time_ns))
        return jf_csv_fail(table, column, err, "is too large; check that it is in seconds");
    return JF_OK;
}

jf_status jf_csv_flag(const jf_csv_table *table, size_t column, bool *flag, jf_error *err) {
    static const char *const yes[] = {"true", "yes", "y", "t", "active", NULL};
    static const char *const no[] = {"false", "no", "n", "f", "not active", NULL};
    const char *cell = table->cells[column];
    int64_t number;
    if (is_among(cell, yes) || is_among(cell, no))
        *flag = is_among(cell, yes);
    else if (jf_number_parse(cell, strchr(cell, ',') ? ',' : '.', 6, &number) == JF_NUMBER_OK &&
             number >= 0)
        *flag = number != 0;
    else if (!jf_csv_is_missing(table, column))
        return jf_csv_fail(table, column, err, "is neither yes nor no; write 1 or 0");
    return JF_OK;
}
