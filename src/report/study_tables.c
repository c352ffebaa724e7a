#include "report/study_tables.h"

#include <math.h>

#include "base/line.h"
#include "report/terminal.h"
#include "report/variant_table.h"

static void write_interval(FILE *out, double low_j, double high_j) {
    if (!isnan(low_j))
        fprintf(out, "   %s to %s", jf_with_unit(low_j, "J").text, jf_with_unit(high_j, "J").text);
    fputc('\n', out);
}

static void name_subject(const jf_growth *growth, jf_line name) {
    *name = '\0';
    jf_line_append(name, "%s%s%s", *growth->name ? growth->name : "(whole job)",
                   *growth->site ? " " : "", growth->site);
}

static void write_growth(const jf_report *report, const jf_growth *fits, size_t count, FILE *out) {
    jf_line name;
    int width = JF_NARROWEST_NAME;
    for (size_t i = 0; i < count; i++) {
        name_subject(&fits[i], name);
        width = jf_widened(width, name, JF_WIDEST_NAME + JF_WIDEST_DETAIL);
    }
    fprintf(out, "\nHow %sjoules %s ", report->totals.estimated ? "estimated " : "",
            fits->parameter ? "per run grow with" : "per call grow with");
    jf_write_text(out, fits->parameter ? fits->parameter : "the bytes of arguments");
    fprintf(out, " (an exponent of 1 is in proportion):\n%-*s %8s %16s %6s %12s\n", width, "name",
            "exponent", "95% interval", "R2", fits->parameter ? "per unit" : "per MB");
    for (const jf_growth *fit = fits; fit < fits + count; fit++) {
        jf_short_text interval = {"-"};
        if (!isnan(fit->exponent_low))
            snprintf(interval.text, sizeof interval.text, "%.2f to %.2f", fit->exponent_low,
                     fit->exponent_high);
        name_subject(fit, name);
        jf_write_column(out, name, width);
        fprintf(out, " %8s %16s %6s %12s\n", jf_formatted("%.2f", fit->exponent).text,
                interval.text, jf_formatted("%.2f", fit->r_squared).text,
                jf_with_unit((fit->parameter ? 1 : 1e6) * fit->joules_per_unit, "J").text);
    }
}

static void write_isolated(const jf_report *report, FILE *out) {
    int width = JF_NARROWEST_NAME;
    for (size_t i = 0; i < report->isolated.count; i++)
        width = jf_widened(width, report->isolated.items[i].name, JF_WIDEST_NAME);
    fprintf(out,
            "\nIsolated calls, each%s:\n%-*s %5s %9s %9s %9s %9s %9s   net with the tail, 95%% "
            "interval\n",
            report->totals.estimated ? " (estimated)" : "", width, "name", "calls", "time",
            "joules", "net", "tail", "tail net");
    for (size_t i = 0; i < report->isolated.count; i++) {
        const jf_isolated *call = &report->isolated.items[i];
        jf_write_column(out, call->name, width);
        fprintf(out, " %5.0f %9s %9s %9s %9s %9s", call->calls,
                jf_with_unit(call->seconds, "s").text, jf_with_unit(call->joules, "J").text,
                jf_with_unit(call->net_joules, "J").text,
                jf_with_unit(call->tail_seconds, "s").text,
                jf_with_unit(call->tail_net_joules, "J").text);
        write_interval(out, call->with_tail.net_joules_low, call->with_tail.net_joules_high);
    }
}

void jf_write_study_tables(const jf_report *report, size_t most_rows, FILE *out) {
    if (report->isolated.count > 0)
        write_isolated(report, out);
    jf_write_variant_table(report, out);
    const jf_growth *fits = report->growth.items;
    for (size_t first = 0, end = 1; first < report->growth.count; first = end++) {
        while (end < report->growth.count && fits[end].parameter == fits[first].parameter)
            end++;
        const size_t count = end - first, most = most_rows / 2;
        write_growth(report, fits + first, most && count > most ? most : count, out);
    }
}
