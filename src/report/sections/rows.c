#include "report/sections/rows.h"

#include <math.h>

#include "base/size.h"
#include "report/sections/headline.h"

enum { DEEPEST_INDENT = 12, WIDEST_SHAPES = 48 };

static const char *detail_of(const jf_report *report, const jf_row *row) {
    return report->key == JF_BY_SITE ? row->site : report->key == JF_BY_TYPE ? "" : row->type;
}

static void add_arguments(jf_columns *table, const jf_row *row) {
    const bool has_arguments = row->argument_bytes > 0;
    jf_columns_add(table, has_arguments ? jf_with_unit(row->argument_bytes, "B").text : "");
    jf_columns_add(table, has_arguments ? row->argument_shapes : "");
}

static void add_row(jf_columns *table, const jf_report *report, const jf_row *row, bool is_sum) {
    const jf_energy *own = &row->own;
    const double total_joules = report->totals.energy.joules;
    jf_short_text calls = {""}, share = {""}, interval = {""};
    if (row->calls > 0)
        calls = jf_formatted(row->calls == floor(row->calls) ? "%.9g" : "%.1f", row->calls);
    if (total_joules > 0)
        share = jf_formatted(jf_percent_decimals(own->net_joules_low / total_joules,
                                                 own->net_joules_high / total_joules)
                                 ? "%.1f%%"
                                 : "%.0f%%",
                             100 * fmax(own->joules, 0) / total_joules);
    const bool is_judged = !is_sum && !isnan(own->joules);
    if (is_judged)
        interval = jf_interval_text(own->net_joules_low, own->net_joules_high, "J");
    jf_columns_add_cell(
        table, (jf_table_cell){row->name, .indent = 2 * JF_MIN(row->depth, DEEPEST_INDENT)});
    jf_columns_add(table, detail_of(report, row));
    jf_columns_add(table, calls.text);
    jf_columns_add(table, jf_with_unit(row->own_seconds, "s").text);
    jf_columns_add(table, is_sum ? "" : jf_joules_text(&row->inclusive).text);
    jf_columns_add(table, jf_joules_text(own).text);
    jf_columns_add(table, jf_joules_text(&row->own_per_unit).text);
    jf_columns_add(table, share.text);
    jf_columns_add(table, jf_net_joules_text(own).text);
    jf_columns_add_cell(table,
                        (jf_table_cell){is_judged && !row->resolved ? "?" : "", JF_YELLOW, 0});
    jf_columns_add(table, interval.text);
    add_arguments(table, row);
}

/* The half-widths are added, which is the widest that the sum's can be. */
static void add_energy(jf_energy *sum, const jf_energy *part) {
    sum->joules += part->joules;
    sum->net_joules += part->net_joules;
    sum->net_joules_low += part->net_joules_low;
    sum->net_joules_high += part->net_joules_high;
}

static void add_other_rows(jf_columns *table, const jf_report *report, size_t first) {
    const jf_short_text name =
        jf_formatted("(%.0f more rows)", (double)(report->rows.count - first));
    jf_row others = {.name = name.text, .type = "", .site = ""};
    for (size_t i = first; i < report->rows.count; i++) {
        const jf_row *row = &report->rows.items[i];
        others.calls += row->calls;
        others.own_seconds += row->own_seconds;
        add_energy(&others.own, &row->own);
        add_energy(&others.own_per_unit, &row->own_per_unit);
    }
    add_row(table, report, &others, true);
}

/* How many have a line of their own. One more line sums up the rest. */
static size_t rows_shown(const jf_report *report, const jf_format_options *options) {
    const bool is_cut = options->most_rows && report->rows.count > options->most_rows + 1;
    return is_cut ? options->most_rows : report->rows.count;
}

bool jf_marks_a_row(const jf_report *report, const jf_format_options *options) {
    for (size_t i = 0; i < rows_shown(report, options); i++)
        if (!report->rows.items[i].resolved && !isnan(report->rows.items[i].own.joules))
            return true;
    return false;
}

bool jf_write_rows(const jf_report *report, const jf_format_options *options,
                   jf_columns_writer *write, FILE *out, bool *any_unresolved) {
    const size_t shown = rows_shown(report, options);
    const bool estimated = report->totals.estimated, by_site = report->key == JF_BY_SITE,
               is_tree = report->key == JF_BY_TREE;
    bool has_nesting = is_tree;
    for (const jf_row *row = report->rows.items; row < report->rows.items + shown; row++)
        has_nesting |= row->seconds > 1.001 * row->own_seconds;
    *any_unresolved |= jf_marks_a_row(report, options);
    const jf_short_text per_unit = jf_per_unit_title(report->totals.unit);
    const jf_table_column columns[] = {
        {report->key == JF_BY_TYPE   ? "type"
         : report->key == JF_BY_RANK ? "rank"
         : report->key == JF_BY_NODE ? "node"
                                     : jf_mark_name_or(report->key, "name"),
         .widest_text = JF_WIDEST_NAME},
        {by_site                     ? "site"
         : report->key == JF_BY_RANK ? "node"
                                     : "type",
         JF_WIDEST_DETAIL, .expendable = by_site ? 0 : 7},
        {"calls", .expendable = 5},
        {"own time", .expendable = 6},
        {estimated ? "est. incl" : "inclusive", .expendable = is_tree ? 1 : 9,
         .is_absent = !has_nesting},
        {.title = estimated ? "est. J" : "joules"},
        {per_unit.text, .expendable = 1, .is_absent = !*report->totals.unit},
        {"share", .expendable = 8},
        {estimated ? "est. net" : "net", .expendable = 2},
        {.title = ""},
        {"95% interval", .expendable = 3, .stands_left = true},
        {"arguments", .expendable = 10, .is_absent = !by_site},
        {"shapes", WIDEST_SHAPES, .expendable = 11, .is_absent = !by_site},
    };
    jf_columns table = {columns, .column_count = JF_COUNT_OF(columns)};
    for (size_t i = 0; i < shown; i++)
        add_row(&table, report, &report->rows.items[i], false);
    if (shown < report->rows.count)
        add_other_rows(&table, report, shown);
    return write(&table, options, out);
}
