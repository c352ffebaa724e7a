/* A live view for people: as a screen, or as lines for a log. */
#include <math.h>
#include <string.h>

#include "base/size.h"
#include "live/live.h"
#include "report/columns.h"

static double sum_of(jf_two_parts parts) {
    jf_add_part(&parts.measured, parts.estimated);
    return parts.measured;
}

static const char *basis_of(jf_two_parts parts) {
    return isnan(parts.estimated) ? (isnan(parts.measured) ? "unread" : "measured")
                                  : (isnan(parts.measured) ? "estimated" : "partly-estimated");
}

static jf_two_parts watts_of(const jf_live_sensor *sensor) {
    return sensor->info->estimated ? (jf_two_parts){NAN, sensor->watts}
                                   : (jf_two_parts){sensor->watts, NAN};
}

/* An estimate is too rough for a third digit. */
static jf_short_text amount_text(jf_two_parts parts, const char *unit) {
    return isnan(parts.estimated) ? jf_with_unit(parts.measured, unit)
                                  : jf_roughly(sum_of(parts), unit);
}

static bool write_sensors(const jf_live_machine *machine, const jf_format_options *options,
                          FILE *out) {
    static const jf_table_column columns[] = {{"sensor", .widest_text = JF_WIDEST_DETAIL},
                                              {.title = "power"},
                                              {"so far", .expendable = 1},
                                              {"figure", .stands_left = true},
                                              {"part", JF_WIDEST_NAME, 2, .stays_whole = true}};
    jf_columns table = {columns, .column_count = JF_COUNT_OF(columns)};
    for (size_t i = 0; i < machine->sensors.count; i++) {
        const jf_live_sensor *sensor = &machine->sensors.items[i];
        if (!sensor->is_shown)
            continue;
        const bool estimated = sensor->info->estimated;
        jf_columns_add(&table, sensor->info->name);
        jf_columns_add(&table, amount_text(watts_of(sensor), "W").text);
        jf_columns_add(&table, (estimated ? jf_roughly : jf_with_unit)(sensor->joules, "J").text);
        jf_columns_add_cell(&table, isnan(sensor->watts) ? (jf_table_cell){"no reading", JF_RED, 0}
                                    : estimated ? (jf_table_cell){"ESTIMATED", JF_YELLOW, 0}
                                                : (jf_table_cell){.text = "measured"});
        jf_columns_add(&table, sensor->info->detail);
    }
    return jf_columns_write(&table, options, out);
}

static bool write_calls(const jf_costliest *costliest, const jf_format_options *options, FILE *out,
                        bool *any_unresolved) {
    const bool estimated = !isnan(costliest->watts.estimated);
    const jf_table_column columns[] = {{"name", .widest_text = JF_WIDEST_NAME},
                                       {"calls/s", .expendable = 3},
                                       {.title = estimated ? "est. power" : "power"},
                                       {"share", .expendable = 4},
                                       {estimated ? "est. net" : "net", .expendable = 1},
                                       {.title = ""},
                                       {"95% interval", .expendable = 2, .stands_left = true}};
    jf_columns table = {columns, .column_count = JF_COUNT_OF(columns)};
    const size_t shown =
        JF_MIN(costliest->count, options->most_rows ? options->most_rows : SIZE_MAX);
    for (const jf_costly_call *call = costliest->calls; call < costliest->calls + shown; call++) {
        const double watts = sum_of(call->watts), rate = call->calls_per_s;
        const double low = call->net_watts_low, high = call->net_watts_high;
        jf_columns_add(&table, call->name);
        jf_columns_add(&table,
                       rate > 0 ? jf_formatted(rate < 10 ? "%.2g" : "%.0f", rate).text : "");
        jf_columns_add(&table, jf_within(watts, low, high, "W").text);
        jf_columns_add(&table, jf_formatted("%.0f%%", 100 * watts / sum_of(costliest->watts)).text);
        jf_columns_add(&table, jf_within(call->net_watts, low, high, "W").text);
        jf_columns_add_cell(&table, (jf_table_cell){call->resolved ? "" : "?", JF_YELLOW, 0});
        jf_columns_add(&table, jf_interval_text(low, high, "W").text);
        *any_unresolved |= !call->resolved;
    }
    return jf_columns_write(&table, options, out);
}

static void write_job_heading(const jf_live_job *job, bool colour, FILE *out) {
    fprintf(out, "\n%s%s%s: %s %s in %s", jf_tint_on(colour, JF_BOLD), job->title,
            jf_tint_off(colour, JF_BOLD), amount_text(job->run_joules, "J").text,
            basis_of(job->run_joules), jf_with_unit(job->seconds, "s").text);
    if (job->costliest.seconds > 0)
        fprintf(out, "; %s over the last %s\n", amount_text(job->costliest.watts, "W").text,
                jf_roughly(job->costliest.seconds, "s").text);
    else
        fputs("; its calls follow in a moment\n", out);
}

bool jf_write_live_table(const jf_live *live, const jf_format_options *options, FILE *out) {
    const jf_live_jobs *jobs = &live->jobs;
    size_t running = 0;
    for (size_t i = 0; i < jobs->count; i++)
        running += jobs->items[i].is_running;
    jf_format_options each = *options;
    if (options->most_rows && running)
        each.most_rows = JF_MAX(options->most_rows / running, 1);
    bool ok = write_sensors(&live->machine, options, out), any_unresolved = false;
    for (const jf_live_job *job = jobs->items; ok && job < jobs->items + jobs->count; job++) {
        if (!job->is_running)
            continue;
        write_job_heading(job, options->colour, out);
        ok = write_calls(&job->costliest, &each, out, &any_unresolved);
    }
    if (jobs->left_out)
        fprintf(out, "\n%zu more jobs are running.\n", jobs->left_out);
    if (any_unresolved)
        fputs("\n? Unresolved: the interval is too wide to rely on the figure.\n", out);
    if (!running && *jobs->within) {
        fputs("\nNo job is recording to ", out);
        jf_write_text(out, jobs->within);
        fputs(" now.\n", out);
    } else if (!running) {
        fputs("\nNone of your jobs is running under `jouleflow run` or a Meter.\n", out);
    }
    return ok;
}

static void begin_line(const char *now, const char *subject, jf_two_parts watts, bool resolved,
                       FILE *out) {
    fprintf(out, "%s %-6s %8s W %s%s ", now, subject, jf_formatted("%.4g", sum_of(watts)).text,
            basis_of(watts), resolved ? "" : ",unresolved");
}

bool jf_write_live_lines(const jf_live *live, const jf_format_options *options, FILE *out) {
    (void)options;
    char now[32];
    struct tm parts;
    strftime(now, sizeof now, "%FT%TZ", gmtime_r(&(time_t){time(NULL)}, &parts));
    for (size_t i = 0; i < live->machine.sensors.count; i++) {
        const jf_live_sensor *sensor = &live->machine.sensors.items[i];
        if (!sensor->is_shown)
            continue;
        begin_line(now, "sensor", watts_of(sensor), true, out);
        jf_write_text(out, sensor->info->name);
        fputc('\n', out);
    }
    for (const jf_live_job *job = live->jobs.items; job < live->jobs.items + live->jobs.count;
         job++) {
        if (!job->is_running)
            continue;
        begin_line(now, "job", job->costliest.watts, true, out);
        fprintf(out, "%s\n", job->title);
        for (size_t i = 0; i < job->costliest.count; i++) {
            const jf_costly_call *call = &job->costliest.calls[i];
            begin_line(now, "call", call->watts, call->resolved, out);
            fprintf(out, "%s: %s\n", job->title, call->name);
        }
    }
    return true;
}
