#include "report/sections/study_tables.h"

#include <math.h>

#include "base/line.h"
#include "base/size.h"
#include "report/columns.h"
#include "report/sections/variant_table.h"

static void name_subject(const jf_growth *growth, jf_line name) {
    *name = '\0';
    jf_line_append(name, "%s%s%s", *growth->name ? growth->name : "(whole job)",
                   *growth->site ? " " : "", growth->site);
}

static bool write_growth(const jf_report *report, const jf_growth *fits, size_t count,
                         const jf_format_options *options, FILE *out) {
    fprintf(out, "\nHow %sjoules %s ", report->totals.estimated ? "estimated " : "",
            fits->parameter ? "per run grow with" : "per call grow with");
    jf_write_text(out, fits->parameter ? fits->parameter : "the bytes of arguments");
    fputs(" (an exponent of 1 is in proportion):\n", out);
    const jf_table_column columns[] = {{"name", .widest_text = JF_WIDEST_NAME + JF_WIDEST_DETAIL},
                                       {.title = "exponent"},
                                       {"95% interval", .expendable = 1},
                                       {"R2", .expendable = 3},
                                       {fits->parameter ? "per unit" : "per MB", .expendable = 2}};
    jf_columns table = {columns, .column_count = JF_COUNT_OF(columns)};
    for (const jf_growth *fit = fits; fit < fits + count; fit++) {
        const int decimals =
            1 + jf_percent_decimals(fit->exponent_low / 10, fit->exponent_high / 10);
        jf_short_text interval = {"-"};
        if (!isnan(fit->exponent_low))
            snprintf(interval.text, sizeof interval.text, "%.*f to %.*f", decimals,
                     fit->exponent_low, decimals, fit->exponent_high);
        jf_line name;
        name_subject(fit, name);
        jf_columns_add(&table, name);
        jf_columns_add(&table, jf_formatted(decimals == 1 ? "%.1f" : "%.2f", fit->exponent).text);
        jf_columns_add(&table, interval.text);
        jf_columns_add(&table, jf_formatted("%.2f", fit->r_squared).text);
        jf_columns_add(&table,
                       jf_with_unit((fit->parameter ? 1 : 1e6) * fit->joules_per_unit, "J").text);
    }
    return jf_columns_write(&table, options, out);
}

static bool write_isolated(const jf_report *report, const jf_format_options *options, FILE *out) {
    static const jf_table_column columns[] = {
        {"name", .widest_text = JF_WIDEST_NAME},
        {"calls", .expendable = 5},
        {"time", .expendable = 4},
        {.title = "joules"},
        {"net", .expendable = 1},
        {"tail", .expendable = 7},
        {"tail net", .expendable = 6},
        {"net with the tail, 95% interval", .expendable = 2, .stands_left = true}};
    fprintf(out, "\nIsolated calls, each%s:\n", report->totals.estimated ? " (estimated)" : "");
    jf_columns table = {columns, .column_count = JF_COUNT_OF(columns)};
    for (size_t i = 0; i < report->isolated.count; i++) {
        const jf_isolated *call = &report->isolated.items[i];
        const double low = call->with_tail.net_joules_low, high = call->with_tail.net_joules_high;
        jf_columns_add(&table, call->name);
        jf_columns_add(&table, jf_formatted("%.0f", call->calls).text);
        jf_columns_add(&table, jf_with_unit(call->seconds, "s").text);
        jf_columns_add(&table, jf_within(call->joules, low, high, "J").text);
        jf_columns_add(&table, jf_within(call->net_joules, low, high, "J").text);
        jf_columns_add(&table, jf_with_unit(call->tail_seconds, "s").text);
        jf_columns_add(&table, jf_within(call->tail_net_joules, low, high, "J").text);
        jf_columns_add(&table, jf_interval_text(low, high, "J").text);
    }
    return jf_columns_write(&table, options, out);
}

bool jf_write_study_tables(const jf_report *report, const jf_format_options *options, FILE *out) {
    bool ok = (report->isolated.count == 0 || write_isolated(report, options, out)) &&
              jf_write_variant_table(report, options, out);
    const jf_growth *fits = report->growth.items;
    for (size_t first = 0, end = 1; ok && first < report->growth.count; first = end++) {
        while (end < report->growth.count && fits[end].parameter == fits[first].parameter)
            end++;
        const size_t count = end - first, most = options->most_rows / 2;
        ok = write_growth(report, fits + first, most && count > most ? most : count, options, out);
    }
    return ok;
}
