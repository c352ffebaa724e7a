#include "report/csv_writer.h"

#include <csv.h>
#include <langinfo.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "base/size.h"
#include "report/characters.h"

void jf_csv_put_plain(jf_csv_writer *csv, const char *text) {
    fprintf(csv->table.out, "%s%s", csv->is_in_row ? "," : "", text);
    csv->is_in_row = true;
}

/* Some spreadsheets drop leading space first, and some accept the full-width signs. */
static bool looks_like_formula(const char *text) {
    static const char *const signs[] = {"=", "+", "-", "@", "\uff1d", "\uff0b", "\uff0d", "\uff20"};
    text += strspn(text, " \t\r\n");
    for (size_t i = 0; i < JF_COUNT_OF(signs); i++)
        if (strncmp(text, signs[i], strlen(signs[i])) == 0)
            return true;
    return false;
}

static bool write_quoted(const char *text, FILE *out) {
    jf_text_stream stream;
    if (jf_text_stream_open(&stream, NULL) != JF_OK)
        return false;
    fputs(looks_like_formula(text) ? "'" : "", stream.out);
    while (*text) {
        const bool is_space = strchr("\t\r\n", *text);
        jf_character character = jf_take_character(&text);
        character.is_control &= !is_space;
        jf_put_character(character, stream.out);
    }
    char *cell;
    if (jf_text_stream_close(&stream, JF_OK, &cell, NULL) != JF_OK)
        return false;
    csv_fwrite(out, cell, strlen(cell));
    free(cell);
    return true;
}

void jf_csv_put_text(jf_csv_writer *csv, const char *text) {
    jf_csv_put_plain(csv, "");
    if (text && *text)
        csv->out_of_memory |= !write_quoted(text, csv->table.out);
}

void jf_csv_put_number(jf_csv_writer *csv, double value) {
    char text[48] = "";
    if (isfinite(value))
        snprintf(text, sizeof text, "%.15g", value);
    const char *mark = nl_langinfo(RADIXCHAR);
    char *found = strstr(text, mark);
    if (found && *mark) {
        memmove(found + 1, found + strlen(mark), strlen(found + strlen(mark)) + 1);
        *found = '.';
    }
    jf_csv_put_plain(csv, text);
}

void jf_csv_put_flag(jf_csv_writer *csv, bool value) {
    jf_csv_put_plain(csv, value ? "true" : "false");
}

void jf_csv_put_estimated(jf_csv_writer *csv, double joules, bool estimated) {
    if (isnan(joules))
        jf_csv_put_plain(csv, "");
    else
        jf_csv_put_flag(csv, estimated);
}

void jf_csv_end_row(jf_csv_writer *csv) {
    fputc('\n', csv->table.out);
    csv->is_in_row = false;
}

jf_status jf_csv_begin(jf_csv_writer *csv, jf_error *err) {
    *csv = (jf_csv_writer){0};
    return jf_text_stream_open(&csv->table, err);
}

jf_status jf_csv_end(jf_csv_writer *csv, FILE *out, jf_error *err) {
    char *table;
    JF_TRY(jf_text_stream_close(&csv->table, csv->out_of_memory ? jf_fail_memory(err) : JF_OK,
                                &table, err));
    const char *ascii_end = table;
    while (*ascii_end && !(*ascii_end & 0x80))
        ascii_end++;
    fprintf(out, "%s%s", *ascii_end ? "\ufeff" : "", table);
    free(table);
    return JF_OK;
}
