#include "report/sections/headline.h"

#include <math.h>
#include <string.h>

#include "base/size.h"
#include "report/sections/cluster.h"

enum { LONGEST_UNIT = 16 };

static bool has_kind(const jf_report *report, jf_sensor_kind kind) {
    for (size_t i = 0; i < report->sensors.count; i++)
        if (report->sensors.items[i].info->kind == kind)
            return true;
    return false;
}

/* Every machine has a CPU and RAM, but a GPU is missed only where one is known. */
static void write_parts(const jf_report *report, FILE *out) {
    static const struct {
        jf_sensor_kind kind;
        const char *title;
    } kinds[] = {
        {JF_KIND_GPU, "GPU"}, {JF_KIND_CPU, "CPU"}, {JF_KIND_RAM, "RAM"}, {JF_KIND_OTHER, "other"}};
    const char *separator = "";
    for (size_t i = 0; i < JF_COUNT_OF(kinds); i++) {
        const jf_sensor_kind kind = kinds[i].kind;
        const jf_part *part = &report->totals.parts[kind];
        const bool is_measured = !isnan(part->measured_joules),
                   is_estimated = !isnan(part->estimated_joules);
        if (!is_measured && !is_estimated &&
            (kind == JF_KIND_OTHER || (kind == JF_KIND_GPU && !has_kind(report, kind))))
            continue;
        fprintf(out, "%s%s", separator, kinds[i].title);
        separator = "; ";
        if (is_measured)
            fprintf(out, " %s measured", jf_with_unit(part->measured_joules, "J").text);
        if (is_estimated)
            fprintf(out, "%s about %s estimated", is_measured ? " and" : "",
                    jf_roughly(part->estimated_joules, "J").text);
        if (!is_measured && !is_estimated)
            fputs(" not covered", out);
    }
    fputc('\n', out);
}

jf_short_text jf_joules_text(const jf_energy *energy) {
    return jf_within(energy->joules, energy->net_joules_low, energy->net_joules_high, "J");
}

jf_short_text jf_net_joules_text(const jf_energy *energy) {
    return jf_within(energy->net_joules, energy->net_joules_low, energy->net_joules_high, "J");
}

/* What sensors counted over a whole job is sure, however unsure the baseline is. */
static jf_short_text whole_text(double joules, bool estimated) {
    return estimated ? jf_roughly(joules, "J") : jf_with_unit(joules, "J");
}

static void write_net(const jf_energy *energy, FILE *out) {
    const jf_short_text interval =
        jf_interval_text(energy->net_joules_low, energy->net_joules_high, "J");
    fprintf(out, "%s above idle (%s)\n", jf_net_joules_text(energy).text,
            *interval.text ? interval.text : "no interval");
}

static bool is_mixed(const jf_totals *totals) {
    for (int kind = 0; totals->estimated && kind < JF_KIND_COUNT; kind++)
        if (!isnan(totals->parts[kind].measured_joules))
            return true;
    return false;
}

static const char *estimate_mark(const jf_totals *totals) {
    return is_mixed(totals) ? " partly estimated" : totals->estimated ? " estimated" : "";
}

jf_short_text jf_total_text(const jf_totals *totals) {
    return whole_text(totals->energy.joules, totals->estimated && !is_mixed(totals));
}

const char *jf_quality_of(const jf_totals *totals) {
    return isnan(totals->energy.joules) ? NULL
           : is_mixed(totals)           ? "partly estimated"
           : totals->estimated          ? "estimated"
                                        : "measured";
}

/* Where some parts are measured and some estimated, neither word fits their sum, so they lead. */
static void write_total(const jf_report *report, bool colour, FILE *out) {
    const jf_totals *totals = &report->totals;
    const jf_short_text joules = jf_total_text(totals),
                        seconds = jf_with_unit(totals->seconds, "s");
    const jf_tint tint = totals->estimated ? JF_YELLOW : JF_BOLD;
    const char *on = jf_tint_on(colour, tint), *off = jf_tint_off(colour, tint);
    if (is_mixed(totals)) {
        write_parts(report, out);
        fprintf(out, "  together %s%s, partly ESTIMATED%s, in %s; ", on, joules.text, off,
                seconds.text);
        write_net(&totals->energy, out);
    } else {
        fprintf(out, "%s%s %s%s in %s; ", on, joules.text,
                totals->estimated ? "ESTIMATED" : "measured", off, seconds.text);
        write_net(&totals->energy, out);
        fputs("  ", out);
        write_parts(report, out);
    }
}

jf_short_text jf_per_unit_title(const char *unit) {
    static const char *const irregular[] = {"ss", "us", "is", "ies", "hes", "ses", "xes", "oes"};
    const size_t length = strlen(unit);
    bool is_plain = 3 < length && length <= LONGEST_UNIT && unit[length - 1] == 's' &&
                    strspn(unit, "abcdefghijklmnopqrstuvwxyz_ ") == length;
    for (size_t i = 0; is_plain && i < JF_COUNT_OF(irregular); i++)
        is_plain = strcmp(unit + length - strlen(irregular[i]), irregular[i]) != 0;
    jf_short_text title = {"per unit"};
    if (is_plain)
        snprintf(title.text, sizeof title.text, "per %.*s", (int)length - 1, unit);
    return title;
}

static void write_amount(const jf_totals *totals, double amount, const char *unit, FILE *out) {
    fprintf(out, amount == floor(amount) ? "  %.15g " : "  %.8g ", amount);
    jf_write_text(out, unit);
    fputs(totals->runs > 1 ? " a run" : "", out);
}

static void write_unit(const jf_totals *totals, FILE *out) {
    write_amount(totals, totals->unit_amount, totals->unit, out);
    fprintf(out, ", %s: ", totals->unit_amount_is_given ? "as you gave" : "counted by the job");
    fprintf(out, "%s%s and %s %s; ", whole_text(totals->per_unit.joules, totals->estimated).text,
            estimate_mark(totals), jf_with_unit(totals->seconds_per_unit, "s").text,
            jf_per_unit_title(totals->unit).text);
    write_net(&totals->per_unit, out);
}

static void write_count(const jf_totals *totals, const jf_counted *count, FILE *out) {
    write_amount(totals, count->amount, count->name, out);
    const jf_energy *all = &totals->energy;
    const double amount = count->amount;
    if (amount > 0)
        fprintf(out, ": %s%s and %s each; %s above idle",
                whole_text(all->joules / amount, totals->estimated).text, estimate_mark(totals),
                jf_with_unit(totals->seconds / amount, "s").text,
                jf_within(all->net_joules / amount, all->net_joules_low / amount,
                          all->net_joules_high / amount, "J")
                    .text);
    fputc('\n', out);
}

static void write_runs_and_calls(const jf_report *report, FILE *out) {
    const jf_totals *totals = &report->totals;
    if (report->variants.count > JF_MAX(report->points.count, 1))
        fprintf(out, "  means of %d runs of %zu variants\n", totals->runs, report->variants.count);
    else if (report->points.count > 1)
        fprintf(out, "  means of %d runs at %zu points of a sweep\n", totals->runs,
                report->points.count);
    else if (totals->runs > 1)
        fprintf(out, "  means of %d runs, whose standard deviation is %s\n", totals->runs,
                jf_with_unit(totals->deviation_joules, "J").text);
    if (totals->calls.joules > 0)
        fprintf(out, "  sum of the %ss: %s, or %.0f%% of the whole; %s above idle\n",
                jf_mark_name_or(report->key, "call"), jf_joules_text(&totals->calls).text,
                100 * totals->calls.joules / totals->energy.joules,
                jf_net_joules_text(&totals->calls).text);
}

static void write_sensor(const jf_sensor_totals *sensor, FILE *out) {
    fputs("  ", out);
    jf_write_text(out, sensor->info->name);
    fputs(" (", out);
    jf_write_text(out, sensor->info->source);
    fprintf(
        out, "): %s%s, idle %s", whole_text(sensor->energy.joules, sensor->info->estimated).text,
        sensor->info->estimated ? " estimated" : "", jf_with_unit(sensor->idle_watts, "W").text);
    const jf_idle_statistics *idle = &sensor->idle;
    if (!isnan(idle->seconds))
        fprintf(out, " (%s to %s over %s, deviation %s)", jf_with_unit(idle->least_watts, "W").text,
                jf_with_unit(idle->most_watts, "W").text, jf_with_unit(idle->seconds, "s").text,
                jf_with_unit(idle->deviation_watts, "W").text);
    fputs(sensor->info->in_total ? "\n" : ", not in the total\n", out);
}

void jf_write_headline(const jf_report *report, bool colour, FILE *out) {
    const jf_totals *totals = &report->totals;
    jf_write_text(out, *totals->program ? totals->program : "Total");
    if (totals->is_stretch)
        fprintf(out, ", from %g s to %g s", totals->from_s, totals->to_s);
    fputs(totals->partial ? ", PARTIAL: " : ": ", out);
    if (isnan(totals->energy.joules)) {
        fprintf(out, "no energy reading in %s\n", jf_with_unit(totals->seconds, "s").text);
        return;
    }
    write_total(report, colour, out);
    if (*totals->unit)
        write_unit(totals, out);
    write_runs_and_calls(report, out);
    jf_write_job_summary(report, out);
    for (size_t i = 0; i < report->sensors.count; i++)
        write_sensor(&report->sensors.items[i], out);
    for (size_t i = 0; i < report->counts.count; i++)
        if (strcmp(report->counts.items[i].name, totals->unit) != 0)
            write_count(totals, &report->counts.items[i], out);
}
