#include "report/latex_text.h"

#include <string.h>
#include <utf8proc.h>

#include "base/size.h"
#include "report/characters.h"

/* So many of a terminal's cells fit the text of an article, in the size of a footnote. */
enum { LINE_CELLS = 80, GAP_CELLS = 2, NARROWEST_NAME_CELLS = 14 };
enum { LONGEST_NAME_CELLS = 120, CODE_CELLS = sizeof "<U+10FFFF>" - 1, FIRST_NON_ASCII = 0x80 };
static const double EM_PER_CELL = 0.54;

void jf_latex_begin_float(FILE *out) {
    fputs("\\begin{table}\n"
          "\\centering\n"
          "% With booktabs, the rules are its own. To set every character as itself, with fonts\n"
          "% that have it, put \\newcommand{\\jfchar}[2]{#2} in the preamble.\n"
          "\\providecommand{\\toprule}{\\hline}\\providecommand{\\midrule}{\\hline}%\n"
          "\\providecommand{\\bottomrule}{\\hline}%\n"
          "\\providecommand{\\jfchar}[2]{\\texttt{<U+#1>}}%\n",
          out);
}

/* A Latin letter with one of the accents that every font has. */
static bool write_accented(int32_t code, FILE *out) {
    static const struct {
        int32_t mark;
        char command;
    } accents[] = {{0x300, '`'}, {0x301, '\''}, {0x302, '^'}, {0x303, '~'},
                   {0x308, '"'}, {0x30C, 'v'},  {0x327, 'c'}};
    utf8proc_int32_t parts[2];
    if (utf8proc_decompose_char(code, parts, 2, UTF8PROC_DECOMPOSE, NULL) != 2 || parts[0] > 'z' ||
        parts[0] < 'A')
        return false;
    for (size_t i = 0; i < JF_COUNT_OF(accents); i++) {
        if (parts[1] == accents[i].mark) {
            fprintf(out, "\\%c{%s%c}", accents[i].command, parts[0] == 'i' ? "\\" : "", parts[0]);
            return true;
        }
    }
    return false;
}

/* Only the typewriter font has all of ASCII in its place. Braces keep ligatures from forming. */
static void write_character(jf_character character, bool in_typewriter, FILE *out) {
    const int32_t code = character.code;
    if (character.is_control) {
        fprintf(out, in_typewriter ? "<U+%04X>" : "\\texttt{<U+%04X>}", (unsigned)code);
    } else if (code >= FIRST_NON_ASCII) {
        if (write_accented(code, out))
            return;
        fprintf(out, "\\jfchar{%04X}{", (unsigned)code);
        jf_put_character(character, out);
        fputc('}', out);
    } else if (strchr("%&#", code)) {
        fprintf(out, "\\%c", code);
    } else if (strchr("\\{}_^~$<>|\"`", code)) {
        fprintf(out, in_typewriter ? "{\\char%d}" : "\\texttt{\\char%d}", code);
    } else {
        fprintf(out, strchr("-'[]", code) ? "{%c}" : "%c", code);
    }
}

void jf_latex_words(const char *text, FILE *out) {
    while (*text) {
        const bool ends_line = *text == '\n';
        const jf_character character = jf_take_character(&text);
        write_character(ends_line ? (jf_character){' ', false} : character, false, out);
    }
}

static int cells_of(jf_character character) {
    return character.is_control || character.code >= FIRST_NON_ASCII ? CODE_CELLS : 1;
}

/* The most that it can take up, with each character beyond ASCII as its code. */
static size_t cells_of_text(const char *text) {
    size_t cells = 0;
    while (*text)
        cells += (size_t)cells_of(jf_take_character(&text));
    return cells;
}

/* One that is too long for its column may break after punctuation, and every few letters. */
static void write_name(const jf_table_cell *cell, int cells, FILE *out) {
    const char *text = cell->text;
    size_t needed = cells_of_text(text);
    while (needed > LONGEST_NAME_CELLS)
        needed -= (size_t)cells_of(jf_take_character(&text));
    const int indent = JF_MIN(cell->indent, cells / 2);
    const bool may_break = indent + (int)needed > cells;
    fputs("\\raggedright", out);
    if (indent)
        fprintf(out, "\\hspace*{%dpt}", 3 * indent);
    fprintf(out, "\\texttt{%s", text == cell->text ? "" : "...");
    for (int unbroken = text == cell->text ? 0 : CODE_CELLS; *text;) {
        const jf_character character = jf_take_character(&text);
        unbroken += cells_of(character);
        if (may_break && unbroken > CODE_CELLS) {
            fputs("\\allowbreak{}", out);
            unbroken = cells_of(character);
        }
        if (character.code == ' ')
            fputs("\\ ", out);
        else
            write_character(character, true, out);
        if (character.code < FIRST_NON_ASCII && strchr("._/:", character.code))
            unbroken = CODE_CELLS;
    }
    fputc('}', out);
}

/* These texts are our own, such as "-1.2 uJ to 3 mJ", or "-" for a figure that is missing. */
static void write_figure(const char *text, FILE *out) {
    if (strcmp(text, "-") == 0) {
        fputs("--", out);
        return;
    }
    for (const char *next = text; *next; next++) {
        if (strchr("+-<", *next))
            fprintf(out, "$%c$", *next);
        else if (*next == 'u' && next > text && next[-1] == ' ')
            fputs("$\\mu$", out);
        else
            write_character((jf_character){*next, false}, false, out);
    }
}

static void write_line(const jf_columns *table, const jf_table_cell *cells, const int *widths,
                       FILE *out) {
    const char *separator = "";
    for (size_t c = 0; c < table->column_count; c++) {
        if (!widths[c])
            continue;
        fputs(separator, out);
        separator = " & ";
        if (!cells)
            jf_latex_words(table->columns[c].title, out);
        else if (table->columns[c].widest_text)
            write_name(&cells[c], widths[c], out);
        else
            write_figure(cells[c].text, out);
    }
    fputs(" \\tabularnewline\n", out);
}

/* Names wrap here, so their column gives up some room before another is left out. */
static bool fit_to_line(const jf_columns *table, int *widths) {
    if (!jf_columns_measure(table, LINE_CELLS, widths))
        return false;
    const int spare = JF_MAX(JF_MIN(widths[0] - NARROWEST_NAME_CELLS, widths[0] / 3), 0);
    jf_columns_measure(table, LINE_CELLS + spare, widths);
    int excess = -LINE_CELLS - GAP_CELLS;
    for (size_t c = 0; c < table->column_count; c++)
        excess += widths[c] ? widths[c] + (*table->columns[c].title ? GAP_CELLS : 0) : 0;
    widths[0] -= JF_MIN(JF_MAX(excess, 0), spare);
    for (size_t c = 0; c < table->column_count; c++)
        if (widths[c] && table->columns[c].widest_text)
            widths[c] = JF_MAX(widths[c], CODE_CELLS);
    return true;
}

bool jf_latex_tabular(jf_columns *table, const jf_format_options *options, FILE *out) {
    (void)options;
    int widths[JF_MOST_COLUMNS];
    if (!fit_to_line(table, widths))
        return jf_columns_free(table);
    /* The box keeps it centred if the fonts make it a little too wide. */
    fputs("\\footnotesize\\setlength{\\tabcolsep}{3.5pt}\n\\makebox[\\linewidth]{\\begin{tabular}{@"
          "{}",
          out);
    for (size_t c = 0; c < table->column_count; c++) {
        /* In tenths, since a locale may have another decimal mark. */
        const int tenths = (int)(10 * EM_PER_CELL * widths[c]) + 1;
        if (widths[c] && table->columns[c].widest_text)
            fprintf(out, "p{%d.%dem}", tenths / 10, tenths % 10);
        else if (widths[c])
            fputc(table->columns[c].stands_left ? 'l' : 'r', out);
    }
    fputs("@{}}\n\\toprule\n", out);
    write_line(table, NULL, widths, out);
    fputs("\\midrule\n", out);
    for (size_t i = 0; i < table->cells.count; i += table->column_count)
        write_line(table, &table->cells.items[i], widths, out);
    fputs("\\bottomrule\n\\end{tabular}}\n", out);
    return jf_columns_free(table);
}
