#include "report/sections/comparison.h"

#include <math.h>
#include <string.h>

#include "base/size.h"
#include "report/sections/headline.h"

static const char *const VERDICTS[] = {[JF_NO_CLEAR_CHANGE] = "no clear change",
                                       [JF_HIGHER] = "higher",
                                       [JF_LOWER] = "lower",
                                       [JF_ADDED] = "added",
                                       [JF_REMOVED] = "removed"};

const char *jf_comparison_result(const jf_comparison *c) {
    return *c->doubt ? "inconclusive" : jf_comparison_regressed(c) ? "regression" : "pass";
}

static const char *unit_of(const jf_comparison *c) {
    return c->unit ? c->unit : "run";
}

static json_t *difference_json(const void *item) {
    const jf_difference *d = item;
    return json_pack("{ss ss so so so so so so so so so so so ss sb so so}", "name", d->name,
                     "site", d->site, JF_FIELD(d, base_joules), JF_FIELD(d, new_joules),
                     "base_calls", jf_json_amount(d->base_calls), "new_calls",
                     jf_json_amount(d->new_calls), JF_FIELD(d, change), JF_FIELD(d, change_low),
                     JF_FIELD(d, change_high), JF_FIELD(d, net_change), JF_FIELD(d, effect_size),
                     JF_FIELD(d, p_value), JF_FIELD(d, adjusted_p_value), "verdict",
                     VERDICTS[d->verdict], "regression", d->regression,
                     JF_FIELD(d, base_cpu_seconds), JF_FIELD(d, new_cpu_seconds));
}

json_t *jf_comparison_json(const jf_comparison *c) {
    return json_pack("{si ss sb sb ss? sb sb ss ss si si so so so so}", "schema", JF_JSON_SCHEMA,
                     "result", jf_comparison_result(c), "regression", jf_comparison_regressed(c),
                     "inconclusive", *c->doubt != 0, "doubt", jf_comparison_doubt(c), "estimated",
                     c->base->totals.estimated, "paired", c->is_paired, "compared",
                     c->by_cpu_time ? "cpu_seconds" : "joules", "per", unit_of(c), "base_runs",
                     c->base->totals.runs, "new_runs", c->changed->totals.runs,
                     JF_FIELD(c, allowed_rise), "total", difference_json(&c->total), "rows",
                     JF_JSON_LIST(c->rows, difference_json), "warnings",
                     JF_JSON_LIST(c->warnings, jf_json_text_item));
}

static void add_difference(jf_columns *table, const jf_difference *d) {
    const int decimals = jf_percent_decimals(d->change_low, d->change_high);
    const char *percent = decimals ? "%+.1f%%" : "%+.0f%%";
    jf_short_text interval = {"-"}, p_value = {"<0.001"}, verdict = {""};
    if (!isnan(d->change))
        snprintf(interval.text, sizeof interval.text, "%+.*f%% to %+.*f%%", decimals,
                 100 * d->change_low, decimals, 100 * d->change_high);
    if (!(d->adjusted_p_value < 0.001))
        p_value = jf_formatted("%.3f", d->adjusted_p_value);
    if (d->verdict != JF_NO_CLEAR_CHANGE)
        snprintf(verdict.text, sizeof verdict.text, "%s%s", VERDICTS[d->verdict],
                 d->regression ? ": REGRESSION" : "");
    const bool is_time = !isnan(d->base_cpu_seconds);
    const char *unit = is_time ? "s" : "J";
    const double base = is_time ? d->base_cpu_seconds : d->base_joules;
    const double changed = is_time ? d->new_cpu_seconds : d->new_joules;
    const double low = base * d->change_low, high = base * d->change_high;
    jf_columns_add(table, *d->name ? d->name : "(whole job)");
    jf_columns_add(table, d->site);
    jf_columns_add(table, jf_within(base, low, high, unit).text);
    jf_columns_add(table, jf_within(changed, low, high, unit).text);
    jf_columns_add(table, jf_formatted(percent, 100 * d->change).text);
    jf_columns_add(table, interval.text);
    jf_columns_add(table, jf_formatted(percent, 100 * d->net_change).text);
    jf_columns_add(table, jf_formatted("%+.1f", d->effect_size).text);
    jf_columns_add(table, p_value.text);
    const jf_tint tint = d->regression ? JF_RED : d->verdict == JF_LOWER ? JF_GREEN : JF_PLAIN;
    jf_columns_add_cell(table, (jf_table_cell){verdict.text, tint, 0});
}

void jf_write_conclusion(const jf_comparison *c, FILE *out) {
    if (*c->doubt) {
        fputs("\nThe result is inconclusive. ", out);
        jf_write_text(out, c->doubt);
        fputc('\n', out);
        return;
    }
    size_t regressions = 0;
    while (regressions < c->rows.count && c->rows.items[regressions].regression)
        regressions++;
    fputs(jf_comparison_regressed(c) ? "\nRegression: a clear rise"
                                     : "\nNo regression: no clear rise",
          out);
    if (c->allowed_rise > 0)
        fprintf(out, " of over %g%%", 100 * c->allowed_rise);
    if (!jf_comparison_regressed(c))
        fputs(" in the total, or in a row with 1% of it", out);
    if (c->total.regression)
        fputs(regressions ? " in the total and" : " in the total", out);
    if (regressions)
        fprintf(out, " in %zu row%s", regressions, regressions == 1 ? "" : "s");
    fputs(".\n", out);
}

void jf_write_comparison_heading(const jf_comparison *c, FILE *out) {
    if (c->by_cpu_time)
        fprintf(out, "ESTIMATED from %sCPU time, in seconds per ", c->is_paired ? "paired " : "");
    else
        fputs(c->base->totals.estimated ? "ESTIMATED joules per " : "Measured joules per ", out);
    const jf_short_text title = jf_per_unit_title(unit_of(c));
    jf_write_text(out, strcmp(title.text, "per unit") ? title.text + strlen("per ") : unit_of(c));
    const int runs = c->base->totals.runs;
    if (c->is_paired)
        fprintf(out, ", from %d pair%s of runs", runs, runs == 1 ? "" : "s");
    else
        fprintf(out, ", from %d base and %d new runs", runs, c->changed->totals.runs);
}

static size_t rows_shown(const jf_comparison *c, const jf_format_options *options) {
    return JF_MIN(c->rows.count, options->most_rows ? options->most_rows : SIZE_MAX);
}

bool jf_write_differences(const jf_comparison *c, const jf_format_options *options,
                          jf_columns_writer *write, FILE *out) {
    static const jf_table_column columns[] = {{"name", .widest_text = JF_WIDEST_NAME},
                                              {"site", .widest_text = JF_WIDEST_DETAIL},
                                              {"base", .expendable = 2},
                                              {"new", .expendable = 3},
                                              {.title = "change"},
                                              {"95% interval", .expendable = 1},
                                              {"of net", .expendable = 5},
                                              {"effect", .expendable = 6},
                                              {"adj. p", .expendable = 4},
                                              {"verdict", .stands_left = true}};
    jf_columns table = {columns, .column_count = JF_COUNT_OF(columns)};
    add_difference(&table, &c->total);
    for (size_t i = 0; i < rows_shown(c, options); i++)
        add_difference(&table, &c->rows.items[i]);
    return write(&table, options, out);
}

void jf_write_rows_left_out(const jf_comparison *c, const jf_format_options *options, FILE *out) {
    if (rows_shown(c, options) < c->rows.count)
        fprintf(out, "(%zu more rows)\n", c->rows.count - rows_shown(c, options));
}
