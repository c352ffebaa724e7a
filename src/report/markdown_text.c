#include "report/markdown_text.h"

#include <string.h>

#include "base/size.h"
#include "report/characters.h"

enum { LONGEST_NAME = 120, SHORTEST_COMMIT = 7 };

#define DIGITS "0123456789"
#define SMALL_LETTERS "abcdefghijklmnopqrstuvwxyz"
#define LETTERS SMALL_LETTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZ"

static size_t longest_run_of_ticks(const char *text, const char *end) {
    size_t longest = 0;
    for (size_t run = 0; text < end; text++) {
        run = *text == '`' ? run + 1 : 0;
        longest = JF_MAX(longest, run);
    }
    return longest;
}

static void write_fence(size_t length, FILE *out) {
    while (length--)
        fputc('`', out);
}

/* In a table a bar needs a backslash, and readers disagree about one that has another before it. */
static void write_code(const char *text, const char *end, bool is_cut, bool in_table, FILE *out) {
    const size_t fence = longest_run_of_ticks(text, end) + 1;
    const char *padding = strchr("` ", *text) || strchr("` ", end[-1]) ? " " : "";
    write_fence(fence, out);
    fprintf(out, "%s%s", padding, is_cut ? "..." : "");
    for (int32_t previous = 0; text < end;) {
        jf_character character = jf_take_character(&text);
        if (in_table && character.code == '|' && previous == '\\')
            character.is_control = true;
        else if (in_table && character.code == '|')
            fputc('\\', out);
        jf_put_character(character, out);
        previous = character.code;
    }
    fputs(padding, out);
    write_fence(fence, out);
}

static bool has_only(const char *text, const char *end, const char *allowed) {
    return text + strspn(text, allowed) >= end;
}

static bool is_plain_word(const char *word, const char *end) {
    const char *number = word + (*word == '+' || *word == '-' || *word == '<');
    if (number < end && strchr(DIGITS, *number) && has_only(number, end, DIGITS ".,%e-"))
        return true;
    if (end - word >= SHORTEST_COMMIT && has_only(word, end, DIGITS "abcdef"))
        return false;
    return *word != '-' &&
           (has_only(word, end, LETTERS "-'") || has_only(word, end, LETTERS DIGITS));
}

static void write_word(const char *word, const char *end, bool starts_line, bool in_table,
                       FILE *out) {
    const char *start = word + (*word == '('), *stop = end;
    while (stop > start && strchr(".,;:)", stop[-1]))
        stop--;
    if (start == stop) {
        write_code(word, end, false, in_table, out);
        return;
    }
    fwrite(word, 1, (size_t)(start - word), out);
    if (is_plain_word(start, stop))
        fwrite(start, 1, (size_t)(stop - start), out);
    else
        write_code(start, stop, false, in_table, out);
    const bool would_number_a_list = starts_line && stop < end && has_only(word, stop, DIGITS);
    fprintf(out, "%s%.*s", would_number_a_list ? "\\" : "", (int)(end - stop), stop);
}

/* The length of a command that our own messages quote, such as `jouleflow sensors`; or 0. */
static size_t quoted_command_length(const char *text) {
    const size_t inner = *text == '`' ? strspn(text + 1, SMALL_LETTERS " -") : 0;
    const char *after = text + inner + 2;
    return inner > 2 && after[-1] == '`' && strchr(" \n", after[strspn(after, ".,;")])
               ? inner + 2 + strspn(after, ".,;")
               : 0;
}

static void write_words(const char *text, const char *end, bool in_table, FILE *out) {
    for (bool is_first = true; (text += strspn(text, " ")) < end; is_first = false) {
        const size_t command = quoted_command_length(text);
        const size_t length = command ? command : strcspn(text, " ");
        const char *word_end = JF_MIN(text + length, end);
        fputs(is_first ? "" : " ", out);
        if (command)
            fwrite(text, 1, command, out);
        else
            write_word(text, word_end, is_first, in_table, out);
        text = word_end;
    }
}

void jf_markdown_paragraphs(const char *lines, FILE *out) {
    for (bool in_list = false; *(lines += strspn(lines, "\n"));) {
        const char *end = lines + strcspn(lines, "\n");
        const bool is_item = *lines == ' ';
        fprintf(out, "%s%s", is_item && in_list ? "" : "\n", is_item ? "- " : "");
        write_words(lines, end, false, out);
        fputc('\n', out);
        in_list = is_item;
        lines = end;
    }
}

static void write_cell(const jf_table_column *column, const jf_table_cell *cell, FILE *out) {
    const char *text = jf_last_characters(cell->text, LONGEST_NAME);
    for (int i = 0; i < cell->indent; i++)
        fputs("&nbsp;", out);
    if (column->widest_text && *text)
        write_code(text, text + strlen(text), text != cell->text, true, out);
    else
        fprintf(out, cell->tint == JF_RED ? "**%s**" : "%s", text);
}

bool jf_markdown_table(jf_columns *table, const jf_format_options *options, FILE *out) {
    (void)options;
    int widths[JF_MOST_COLUMNS];
    if (!jf_columns_measure(table, 0, widths))
        return jf_columns_free(table);
    fputc('\n', out);
    const size_t count = table->column_count;
    for (size_t c = 0; c < count; c++) {
        const char *title = table->columns[c].title;
        if (widths[c]) {
            fputs("| ", out);
            write_words(title, title + strlen(title), true, out);
            fputc(' ', out);
        }
    }
    fputs("|\n", out);
    for (size_t c = 0; c < count; c++)
        if (widths[c])
            fputs(jf_column_stands_left(&table->columns[c]) ? "|:--" : "|--:", out);
    fputs("|\n", out);
    for (size_t first = 0; first < table->cells.count; first += count) {
        for (size_t c = 0; c < count; c++) {
            if (widths[c]) {
                fputs("| ", out);
                write_cell(&table->columns[c], &table->cells.items[first + c], out);
                fputc(' ', out);
            }
        }
        fputs("|\n", out);
    }
    return jf_columns_free(table);
}
