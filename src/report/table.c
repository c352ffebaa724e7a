/* The report for people at a terminal. */
#include <math.h>

#include "base/size.h"
#include "report/footprint.h"
#include "report/formats.h"
#include "report/headline.h"
#include "report/monitor_table.h"
#include "report/power_steps.h"
#include "report/study_tables.h"
#include "report/terminal.h"

enum { DEEPEST_INDENT = 12, WIDEST_SHAPES = 48 };

typedef struct {
    const jf_report *report;
    FILE *out;
    int name_width, detail_width;
    int per_unit_width; /* 0 with no unit. */
    bool shows_inclusive, shows_arguments;
} table;

static const char *detail_of(const jf_report *report, const jf_row *row) {
    return report->key == JF_BY_SITE ? row->site : report->key == JF_BY_TYPE ? "" : row->type;
}

static int indent_of(const jf_row *row) {
    return 2 * JF_MIN(row->depth, DEEPEST_INDENT);
}

static void write_names(const table *t, int indent, const char *name, const char *detail) {
    fprintf(t->out, "%*s", indent, "");
    jf_write_column(t->out, name, t->name_width - indent);
    if (t->detail_width > 0) {
        fputs("  ", t->out);
        jf_write_column(t->out, detail, t->detail_width);
    }
}

static void write_header(const table *t) {
    const jf_report *report = t->report;
    const bool estimated = report->totals.estimated;
    write_names(t, 0, report->key == JF_BY_TYPE ? "type" : jf_mark_name_or(report->key, "name"),
                report->key == JF_BY_SITE ? "site" : "type");
    fprintf(t->out, " %9s %9s", "calls", "own time");
    if (t->shows_inclusive)
        fprintf(t->out, " %9s", estimated ? "est. incl" : "inclusive");
    fprintf(t->out, " %9s", estimated ? "est. J" : "joules");
    if (t->per_unit_width)
        fprintf(t->out, " %*s", t->per_unit_width, jf_per_unit_title(report->totals.unit).text);
    fprintf(t->out, " %6s %9s   %s\n", "share", estimated ? "est. net" : "net",
            t->shows_arguments ? "95% interval          arguments" : "95% interval");
}

static void write_interval_and_arguments(const table *t, const jf_row *row) {
    int width = 0;
    if (!isnan(row->own.joules))
        width = fprintf(t->out, " %c %s to %s", row->resolved ? ' ' : '?',
                        jf_with_unit(row->own.net_joules_low, "J").text,
                        jf_with_unit(row->own.net_joules_high, "J").text);
    if (!t->shows_arguments || !(row->argument_bytes > 0))
        return;
    fprintf(t->out, "%*s %s%s", JF_MAX(24 - width, 0), "",
            jf_with_unit(row->argument_bytes, "B").text, *row->argument_shapes ? ": " : "");
    jf_write_column(t->out, row->argument_shapes,
                    jf_widened(0, row->argument_shapes, WIDEST_SHAPES));
}

static void write_row(const table *t, const jf_row *row, bool is_sum) {
    jf_short_text calls = {""}, share = {""};
    if (row->calls > 0)
        calls = jf_formatted(row->calls == floor(row->calls) ? "%.9g" : "%.1f", row->calls);
    if (t->report->totals.energy.joules > 0)
        share = jf_formatted("%.1f%%",
                             100 * fmax(row->own.joules, 0) / t->report->totals.energy.joules);
    write_names(t, indent_of(row), row->name, detail_of(t->report, row));
    fprintf(t->out, " %9s %9s", calls.text, jf_with_unit(row->own_seconds, "s").text);
    if (t->shows_inclusive)
        fprintf(t->out, " %9s", is_sum ? "" : jf_with_unit(row->inclusive.joules, "J").text);
    fprintf(t->out, " %9s", jf_with_unit(row->own.joules, "J").text);
    if (t->per_unit_width)
        fprintf(t->out, " %*s", t->per_unit_width,
                jf_with_unit(row->own_per_unit.joules, "J").text);
    fprintf(t->out, " %6s %9s", share.text, jf_with_unit(row->own.net_joules, "J").text);
    if (!is_sum)
        write_interval_and_arguments(t, row);
    fputc('\n', t->out);
}

static void write_other_rows(const table *t, size_t first) {
    const jf_short_text name =
        jf_formatted("(%.0f more rows)", (double)(t->report->rows.count - first));
    jf_row others = {.name = name.text, .type = "", .site = ""};
    for (size_t i = first; i < t->report->rows.count; i++) {
        const jf_row *row = &t->report->rows.items[i];
        others.calls += row->calls;
        others.own_seconds += row->own_seconds;
        others.own.joules += row->own.joules;
        others.own_per_unit.joules += row->own_per_unit.joules;
        others.own.net_joules += row->own.net_joules;
    }
    write_row(t, &others, true);
}

static void make_room(table *t, const jf_row *row) {
    const int width = indent_of(row) + jf_widened(4, row->name, JF_WIDEST_NAME);
    const char *detail = detail_of(t->report, row);
    t->name_width = JF_MAX(t->name_width, width);
    if (*detail)
        t->detail_width = jf_widened(JF_MAX(t->detail_width, 4), detail, JF_WIDEST_DETAIL);
    t->shows_inclusive |= row->seconds > 1.001 * row->own_seconds;
    t->shows_arguments |= t->report->key == JF_BY_SITE && row->argument_bytes > 0;
}

static void point_to_phases(const jf_report *report, FILE *out) {
    if (jf_is_by_mark(report->key) || !(report->has_phases || report->has_epochs))
        return;
    fprintf(out, "\nThis job can also be split with `report --by %s`%s.\n",
            report->has_phases ? "phase" : "epoch",
            report->has_phases && report->has_epochs ? " or `--by epoch`" : "");
}

bool jf_write_table(const jf_report *report, const jf_format_options *options, FILE *out) {
    const bool cut = options->most_rows && report->rows.count > options->most_rows + 1;
    const size_t shown = cut ? options->most_rows : report->rows.count;
    table t = {report, out, .name_width = JF_NARROWEST_NAME,
               .shows_inclusive = report->key == JF_BY_TREE};
    if (*report->totals.unit)
        t.per_unit_width =
            jf_widened(9, jf_per_unit_title(report->totals.unit).text, JF_WIDEST_DETAIL);
    bool any_unresolved = false;
    for (size_t i = 0; i < shown; i++) {
        make_room(&t, &report->rows.items[i]);
        any_unresolved |= !report->rows.items[i].resolved;
    }

    jf_write_headline(report, out);
    fputc('\n', out);
    write_header(&t);
    for (size_t i = 0; i < shown; i++)
        write_row(&t, &report->rows.items[i], false);
    if (cut)
        write_other_rows(&t, shown);
    if (!jf_write_monitor_table(report, options->most_rows, out, &any_unresolved))
        return false;
    if (any_unresolved)
        fputs("\n? Unresolved: the best figure, but the interval is too wide to rely on it.\n",
              out);
    jf_write_power_table(report, out);
    point_to_phases(report, out);
    jf_write_study_tables(report, options->most_rows, out);
    jf_write_footprint(report, out);
    if (report->warnings.count > 0)
        fputc('\n', out);
    jf_write_warnings(out, report->warnings.items, report->warnings.count);
    return true;
}
