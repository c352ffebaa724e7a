/* The report for people at a terminal. */
#include <math.h>
#include <string.h>
#include <utf8proc.h>

#include "base/size.h"
#include "report/formats.h"

enum { WIDEST_NAME = 52, WIDEST_TYPE = 24 };

typedef struct {
    char text[32];
} cell;

/* Three digits and a unit to suit them, such as "12.3 mJ". */
static cell quantity(double value, const char *unit) {
    static const char *const prefixes[] = {"n", "u", "m", "", "k", "M", "G"};
    enum { NO_PREFIX = 3 };
    cell result = {"-"};
    if (isnan(value))
        return result;
    const int largest = *unit == 's' ? NO_PREFIX : (int)JF_COUNT_OF(prefixes) - 1;
    int prefix = NO_PREFIX;
    if (fabs(value) < 1e-10)
        value = 0;
    for (; value != 0 && fabs(value) < 0.9995 && prefix > 0; prefix--)
        value *= 1000;
    for (; fabs(value) >= 999.5 && prefix < largest; prefix++)
        value /= 1000;
    const int decimals = value == 0 || fabs(value) >= 99.95 ? 0 : fabs(value) >= 9.995 ? 1 : 2;
    snprintf(result.text, sizeof result.text, "%.*f %s%s", decimals, value, prefixes[prefix], unit);
    return result;
}

/* The next character, with '?' for one that could drive the terminal. */
static const char *next_character(const char *text, utf8proc_int32_t *character) {
    const utf8proc_ssize_t length = utf8proc_iterate((const utf8proc_uint8_t *)text, -1, character);
    const utf8proc_category_t category = utf8proc_category(*character);
    if (length <= 0 || category == UTF8PROC_CATEGORY_CC || category == UTF8PROC_CATEGORY_CF)
        *character = '?';
    return text + JF_MAX(length, 1);
}

static int text_width(const char *text) {
    int width = 0;
    for (utf8proc_int32_t character; *text; width += utf8proc_charwidth(character))
        text = next_character(text, &character);
    return width;
}

static void write_text(FILE *out, const char *text) {
    while (*text) {
        utf8proc_int32_t character;
        utf8proc_uint8_t bytes[4];
        text = next_character(text, &character);
        fwrite(bytes, 1, (size_t)utf8proc_encode_char(character, bytes), out);
    }
}

/* A name that is too long loses its start, since names differ most at the end. */
static void write_column(FILE *out, const char *text, int width) {
    int needed = text_width(text);
    if (needed > width) {
        fputs("...", out);
        width -= 3;
    }
    for (utf8proc_int32_t character; needed > width; needed -= utf8proc_charwidth(character))
        text = next_character(text, &character);
    write_text(out, text);
    fprintf(out, "%*s", width - needed, "");
}

static void write_headline(const jf_report *report, FILE *out) {
    const jf_totals *totals = &report->totals;
    const jf_energy *energy = &totals->energy;
    write_text(out, *totals->program ? totals->program : "Total");
    if (isnan(energy->joules)) {
        fprintf(out, ": no energy reading in %s\n", quantity(totals->seconds, "s").text);
        return;
    }
    fprintf(out, ": %s %s in %s; %s above idle (%s to %s)\n", quantity(energy->joules, "J").text,
            totals->estimated ? "ESTIMATED" : "measured", quantity(totals->seconds, "s").text,
            quantity(energy->net_joules, "J").text, quantity(energy->net_joules_low, "J").text,
            quantity(energy->net_joules_high, "J").text);
    for (size_t i = 0; i < report->sensors.count; i++) {
        const jf_sensor_totals *sensor = &report->sensors.items[i];
        fputs("  ", out);
        write_text(out, sensor->info->name);
        fputs(" (", out);
        write_text(out, sensor->info->source);
        fprintf(out, "): %s%s, idle %s%s\n", quantity(sensor->energy.joules, "J").text,
                sensor->info->estimated ? " estimated" : "", quantity(sensor->idle_watts, "W").text,
                sensor->info->in_total ? "" : ", not in the total");
    }
    for (size_t i = 0; i < report->counts.count; i++) {
        const jf_counted *count = &report->counts.items[i];
        fprintf(out, "  %.15g ", count->amount);
        write_text(out, count->name);
        if (count->amount > 0)
            fprintf(out, ": %s%s and %s each; %s above idle",
                    quantity(energy->joules / count->amount, "J").text,
                    totals->estimated ? " estimated" : "",
                    quantity(totals->seconds / count->amount, "s").text,
                    quantity(energy->net_joules / count->amount, "J").text);
        fputc('\n', out);
    }
}

typedef struct {
    const jf_report *report;
    FILE *out;
    int name_width, detail_width;
} table;

static const char *detail_of(const jf_report *report, const jf_row *row) {
    return report->key == JF_BY_SITE ? row->site : report->key == JF_BY_NAME ? row->type : "";
}

static void write_names(const table *t, const char *name, const char *detail) {
    write_column(t->out, name, t->name_width);
    if (t->detail_width > 0) {
        fputs("  ", t->out);
        write_column(t->out, detail, t->detail_width);
    }
}

static void write_row(const table *t, const jf_row *row, bool has_interval) {
    cell calls = {""}, share = {""};
    if (row->calls > 0)
        snprintf(calls.text, sizeof calls.text, "%.9g", row->calls);
    if (t->report->totals.energy.joules > 0)
        snprintf(share.text, sizeof share.text, "%.1f%%",
                 100 * fmax(row->own.joules, 0) / t->report->totals.energy.joules);
    write_names(t, row->name, detail_of(t->report, row));
    fprintf(t->out, " %9s %9s %9s %6s %9s", calls.text, quantity(row->own_seconds, "s").text,
            quantity(row->own.joules, "J").text, share.text,
            quantity(row->own.net_joules, "J").text);
    if (has_interval && !isnan(row->own.joules))
        fprintf(t->out, " %c %s to %s", row->resolved ? ' ' : '?',
                quantity(row->own.net_joules_low, "J").text,
                quantity(row->own.net_joules_high, "J").text);
    fputc('\n', t->out);
}

static void write_other_rows(const table *t, size_t first) {
    cell name;
    snprintf(name.text, sizeof name.text, "(%zu more rows)", t->report->rows.count - first);
    jf_row others = {.name = name.text, .type = "", .site = ""};
    for (size_t i = first; i < t->report->rows.count; i++) {
        const jf_row *row = &t->report->rows.items[i];
        others.calls += row->calls;
        others.own_seconds += row->own_seconds;
        others.own.joules += row->own.joules;
        others.own.net_joules += row->own.net_joules;
    }
    write_row(t, &others, false);
}

bool jf_write_table(const jf_report *report, const jf_format_options *options, FILE *out) {
    const bool cut = options->most_rows && report->rows.count > options->most_rows + 1;
    const size_t shown = cut ? options->most_rows : report->rows.count;
    table t = {report, out, .name_width = 18};
    bool any_unresolved = false;
    for (size_t i = 0; i < shown; i++) {
        const jf_row *row = &report->rows.items[i];
        const int name_width = text_width(row->name), width = text_width(detail_of(report, row));
        t.name_width = JF_MAX(t.name_width, JF_MIN(name_width, WIDEST_NAME));
        if (width > 0)
            t.detail_width = JF_MAX(JF_MAX(t.detail_width, 4), JF_MIN(width, WIDEST_TYPE));
        any_unresolved |= !row->resolved;
    }

    write_headline(report, out);
    fputc('\n', out);
    write_names(&t, report->key == JF_BY_TYPE ? "type" : "name",
                report->key == JF_BY_SITE ? "site" : "type");
    const bool estimated = report->totals.estimated;
    fprintf(out, " %9s %9s %9s %6s %9s   95%% interval\n", "calls", "own time",
            estimated ? "est. J" : "joules", "share", estimated ? "est. net" : "net");
    for (size_t i = 0; i < shown; i++)
        write_row(&t, &report->rows.items[i], true);
    if (cut)
        write_other_rows(&t, shown);

    if (any_unresolved || report->warnings.count > 0)
        fputc('\n', out);
    if (any_unresolved)
        fputs("? Unresolved: the best figure, but the interval is too wide to rely on it.\n", out);
    for (size_t i = 0; i < report->warnings.count; i++) {
        fputs("Warning: ", out);
        write_text(out, report->warnings.items[i]);
        fputc('\n', out);
    }
    return true;
}
