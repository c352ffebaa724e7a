#include "cli/recorder.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/date.h"
#include "base/dotted_name.h"
#include "cli/cli.h"
#include "cli/cluster.h"
#include "cli/python_environment.h"
#include "cli/screen.h"

enum { TABLE_ROWS = 25 };

/* Operators are far shorter than a sensor's tick, so they need frequent readings. */
static const double MODEL_PERIOD_S = 0.004;

jf_status recorder_prepare(recorder *r, const run_options *options, jf_error *err) {
    *r = (recorder){.options = options, .meter = options->meter};
    const int process_id = options->meter.process_id;
    const char *first_word = process_id ? "" : options->job[0];
    const char *slash = strrchr(first_word, '/');
    const char *name = slash ? slash + 1 : first_word;
    const char *dot = options->kind == RUN_COMMAND ? NULL : strrchr(name, '.');
    if (options->output)
        snprintf(r->path, sizeof r->path, "%s", options->output);
    else if (process_id)
        snprintf(r->path, sizeof r->path, "pid-%d.jf", process_id);
    else if (options->is_sweep && strchr(name, '{'))
        snprintf(r->path, sizeof r->path, "sweep.jf");
    else
        snprintf(r->path, sizeof r->path, "%.*s.jf",
                 (int)(dot ? (size_t)(dot - name) : strlen(name)), name);
    /* Setting it aside would take it from under the job. */
    for (char **word = options->job; *word; word++)
        if ((word == options->job || options->kind == RUN_COMMAND) &&
            cli_is_same_file(r->path, *word))
            return jf_fail(err, JF_BAD_ARGUMENT, "cannot record to %s: the job uses that file",
                           r->path);
    if (options->kind == RUN_MODEL && !r->meter.period_s)
        r->meter.period_s = MODEL_PERIOD_S;
    r->meter.script = options->kind == RUN_SCRIPT ? options->job[0] : NULL;
    r->meter.program = process_id ? NULL : name;
    r->meter.rest_name = !process_id && python_is_job(options) ? "(python)" : NULL;
    r->meter.job_is_children = options->kind != RUN_MODEL;
    r->meter.is_one_of_many_nodes =
        options->kind == RUN_COMMAND && cluster_command_spans_nodes(options->job);
    r->meter.progress = progress_show;
    r->meter.progress_context = &r->settling;
    return JF_OK;
}

/* A sensor that could be read at the start may have turned out to be dead. */
static jf_status check_required(const jf_report *report, unsigned kinds, jf_error *err) {
    const jf_sensor_totals *sensor;
    for (size_t i = 0; (sensor = jf_report_sensor(report, i)); i++)
        if (sensor->info->in_total && !sensor->info->estimated)
            kinds &= ~(1U << sensor->info->kind);
    return kinds ? jf_fail(err, JF_UNAVAILABLE, "a %s sensor is required, and none gave readings",
                           jf_sensor_kind_name((jf_sensor_kind)__builtin_ctz(kinds)))
                 : JF_OK;
}

static bool has_row_of(const jf_report *report, const char *library) {
    const size_t length = strlen(library);
    const jf_row *row;
    for (size_t i = 0; (row = jf_report_row(report, i)); i++)
        if (strncmp(row->name, library, length) == 0 && row->name[length] == '.')
            return true;
    return false;
}

static bool has_row_named(const jf_report *report, const char *chosen) {
    const jf_row *row;
    for (size_t i = 0; (row = jf_report_row(report, i)); i++)
        if (jf_name_is_chosen(row->name, chosen))
            return true;
    return false;
}

jf_status recorder_print(const recorder *r, jf_report *report, const char *path,
                         const char *earlier_path, jf_error *err) {
    if (r->meter.is_one_of_many_nodes || cluster_has_other_ranks()) {
        cluster_say_recorded(r->path, path, earlier_path);
        return check_required(report, r->options->meter.required_kinds, err);
    }
    jf_format_options format = {.size = sizeof format, .most_rows = TABLE_ROWS};
    screen_fit(STDERR_FILENO, &format);
    char *table;
    JF_TRY(jf_report_set_footprint(report, &r->options->footprint, err));
    JF_TRY(jf_report_format(report, &format, &table, err));
    fprintf(stderr, "\n%s", table);
    jf_text_free(table);
    for (size_t i = 0; i < r->options->library_count; i++)
        if (!has_row_of(report, r->options->libraries[i]))
            cli_say("there was no call into %s from your code", r->options->libraries[i]);
    for (size_t i = 0; i < r->options->isolated_count; i++)
        if (!has_row_named(report, r->options->isolated[i]))
            cli_say("there was no call named %s to isolate", r->options->isolated[i]);
    const jf_totals *totals = jf_report_totals(report);
    if (totals->calibrated_unix_s)
        cli_say("used the calibration of %s", jf_date_of(totals->calibrated_unix_s).text);
    if (totals->settled)
        cli_say("the machine was steady after %.1f s", totals->settle_seconds);
    if (earlier_path)
        cli_say("recorded in %s; the earlier one is now %s", path, earlier_path);
    else
        cli_say("recorded in %s", path);
    return check_required(report, r->options->meter.required_kinds, err);
}
