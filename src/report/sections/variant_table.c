#include "report/sections/variant_table.h"

#include <math.h>
#include <string.h>

#include "analysis/metrics.h"
#include "analysis/run_notes.h"
#include "base/line.h"
#include "base/size.h"
#include "report/columns.h"
#include "report/sections/headline.h"

enum { MOST_METRICS = 6, MOST_NAMED_VARIANTS = 6, SHORT_COMMIT_DIGITS = 10 };

static bool has_variants(const jf_report *report) {
    const jf_run_totals *whole = &report->whole;
    return report->variants.count > 1 || *whole->label || *whole->parameters || whole->metric_count;
}

static size_t metrics_shown(const jf_report *report) {
    return JF_MIN(report->whole.metric_count, MOST_METRICS);
}

static void name_variant(const jf_run_totals *variant, jf_line name) {
    *name = '\0';
    jf_line_append(name, "%s%s%s", variant->label,
                   *variant->label && *variant->parameters ? " " : "", variant->parameters);
    for (char *end = name; (end = strchr(end, '\n'));)
        *end = ' ';
    if (!*name)
        jf_line_append(name, "(no label)");
}

static const jf_metric_mean *metric_of(const jf_report *report, const jf_run_totals *variant,
                                       size_t column) {
    return jf_find_metric(variant->metrics, variant->metric_count,
                          report->whole.metrics[column].name, column);
}

static void describe_metric(const jf_metric_mean *metric, int runs, jf_line cell) {
    *cell = '\0';
    if (!metric || !isfinite(metric->mean)) {
        jf_line_append(cell, metric ? "not finite" : "-");
        return;
    }
    jf_line_append(cell, fabs(metric->mean) < 1e4 ? "%.4g" : "%.6g", metric->mean);
    if (isfinite(metric->deviation))
        jf_line_append(cell, " sd %.2g", metric->deviation);
    if (metric->runs < runs)
        jf_line_append(cell, " (%d of %d)", metric->runs, runs);
    if (metric->unbeaten)
        jf_line_append(cell, " *");
}

static void add_variant(const jf_report *report, jf_columns *table, const jf_run_totals *variant) {
    const jf_interval *joules = &variant->joules;
    const jf_interval *cost = *variant->unit ? &variant->joules_per_unit : joules;
    jf_line text;
    name_variant(variant, text);
    jf_columns_add(table, text);
    jf_columns_add(table, jf_formatted("%.0f", variant->runs).text);
    jf_columns_add(table, jf_with_unit(variant->seconds, "s").text);
    jf_columns_add(table, jf_net_joules_text(&variant->energy).text);
    jf_columns_add(table, jf_within(variant->energy.joules, joules->low, joules->high, "J").text);
    jf_columns_add(table,
                   *variant->unit ? jf_within(cost->mean, cost->low, cost->high, "J").text : "");
    jf_columns_add(table, jf_interval_text(cost->low, cost->high, "J").text);
    jf_columns_add_cell(table, isnan(cost->mean)    ? (jf_table_cell){.text = ""}
                               : variant->estimated ? (jf_table_cell){"ESTIMATED", JF_YELLOW, 0}
                                                    : (jf_table_cell){.text = "measured"});
    const int decimals = jf_percent_decimals(cost->low / cost->mean, cost->high / cost->mean);
    const double steps = decimals ? 10 : 1; /* Adding zero turns -0 into 0. */
    const double percent = round(100 * steps * variant->change) / steps + 0.0;
    jf_columns_add(table, jf_formatted(decimals ? "%+.1f%%" : "%+.0f%%", percent).text);
    for (size_t i = 0; i < metrics_shown(report); i++) {
        const jf_metric_mean *metric = metric_of(report, variant, i);
        describe_metric(metric, variant->runs, text);
        jf_columns_add(table, text);
    }
}

bool jf_write_variants(const jf_report *report, const jf_format_options *options,
                       jf_columns_writer *write, FILE *out) {
    enum { FIXED_COLUMNS = 9 };
    if (!has_variants(report))
        return true;
    const jf_run_totals *whole = &report->whole;
    jf_table_column columns[FIXED_COLUMNS + MOST_METRICS] = {
        {"variant", .widest_text = 2 * JF_WIDEST_NAME},
        {"runs", .expendable = 12},
        {"time", .expendable = 11},
        {"net", .expendable = 13},
        {"joules", .expendable = *whole->unit ? 10 : 0},
        {.title = "per unit"},
        {"95% interval", .expendable = 2, .stands_left = true},
        {"", .stands_left = true},
        {"change", .expendable = 1}};
    for (size_t i = 0; i < metrics_shown(report); i++)
        columns[FIXED_COLUMNS + i] = (jf_table_column){whole->metrics[i].name, JF_WIDEST_NAME,
                                                       3 + (int)i, .stays_whole = true};
    jf_columns table = {columns, .column_count = FIXED_COLUMNS + metrics_shown(report)};
    for (size_t i = 0; i < report->variants.count; i++)
        add_variant(report, &table, &report->variants.items[i]);
    return write(&table, options, out);
}

static bool has_unbeaten(const jf_report *report) {
    for (size_t v = 0; v < report->variants.count; v++) {
        for (size_t i = 0; i < metrics_shown(report); i++) {
            const jf_metric_mean *metric = metric_of(report, &report->variants.items[v], i);
            if (metric && metric->unbeaten)
                return true;
        }
    }
    return false;
}

void jf_write_variant_legend(const jf_report *report, FILE *out) {
    const jf_run_totals *whole = &report->whole;
    if (*whole->unit) {
        fputs("The interval and the change are per unit: ", out);
        jf_write_text(out, whole->unit);
        fputs(".\n", out);
    }
    if (has_unbeaten(report)) {
        fputs("* By the means, no other variant beats it in both joules and this metric", out);
        const char *separator = " (";
        for (const jf_metric_mean *m = whole->metrics; m < whole->metrics + metrics_shown(report);
             m++) {
            if (m->better == JF_BETTER_UNKNOWN)
                continue;
            fprintf(out, "%s%s ", separator, m->better == JF_BETTER_HIGHER ? "higher" : "lower");
            jf_write_text(out, m->name);
            separator = ", ";
        }
        fputs(" is better).\n", out);
    }
    if (whole->metric_count > metrics_shown(report))
        fprintf(out, "--format runs gives all %zu metrics.\n", whole->metric_count);
}

static bool runs_differ_in(const jf_report *report, const jf_noted *merged) {
    for (size_t i = 0; i < report->sources.count; i++) {
        const char *value = jf_note_value(&report->sources.items[i].summary->notes, merged->name);
        if (value && strcmp(value, merged->value) != 0)
            return true;
    }
    return false;
}

static void write_note_value(const jf_noted *note, FILE *out) {
    const bool is_one_commit = strcmp(note->name, "git_commit") == 0 && !strchr(note->value, ' ');
    jf_line value = "";
    jf_line_append(value, "%.*s", is_one_commit ? SHORT_COMMIT_DIGITS : 3 * JF_WIDEST_NAME,
                   note->value);
    jf_write_text(out, value);
}

static void write_difference(const jf_report *report, const jf_noted *merged, FILE *out) {
    fputs("The runs differ in ", out);
    jf_write_text(out, merged->name);
    const size_t count = report->variants.count;
    const char *separator = ": ";
    if (count == 1 || count > MOST_NAMED_VARIANTS) {
        fputs(separator, out);
        write_note_value(merged, out);
        fputc('\n', out);
        return;
    }
    for (const jf_run_totals *v = report->variants.items; v < report->variants.items + count; v++) {
        for (const jf_noted *note = v->notes; note < v->notes + v->note_count; note++) {
            if (strcmp(note->name, merged->name) != 0)
                continue;
            jf_line name;
            name_variant(v, name);
            fputs(separator, out);
            write_note_value(note, out);
            fputs(" in ", out);
            jf_write_text(out, name);
            separator = "; ";
        }
    }
    fputc('\n', out);
}

void jf_write_variant_notes(const jf_report *report, FILE *out) {
    const jf_run_totals *whole = &report->whole;
    bool has_begun = has_variants(report);
    if (has_begun)
        jf_write_variant_legend(report, out);
    for (size_t i = 0; i < whole->note_count; i++) {
        if (!runs_differ_in(report, &whole->notes[i]))
            continue;
        if (!has_begun)
            fputc('\n', out);
        has_begun = true;
        write_difference(report, &whole->notes[i], out);
    }
}

bool jf_write_variant_table(const jf_report *report, const jf_format_options *options, FILE *out) {
    fputs(has_variants(report) ? "\n" : "", out);
    const bool ok = jf_write_variants(report, options, jf_columns_write, out);
    jf_write_variant_notes(report, out);
    return ok;
}
