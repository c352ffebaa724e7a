/* A CSV with one row for each run. */
#include <math.h>
#include <string.h>

#include "analysis/metrics.h"
#include "analysis/run_notes.h"
#include "analysis/runs/parameters.h"
#include "base/size.h"
#include "base/text.h"
#include "report/csv_writer.h"
#include "report/formats.h"

typedef struct {
    const jf_report *report;
    jf_csv_writer csv;
    jf_text_set parameters; /* The names that any run has. */
    jf_arena scratch;
} runs_table;

/* No fixed column has a dot, and no prefix begins another, so users' names cannot collide. */
static void write_heading(runs_table *t, const char *prefix, const char *name) {
    const char *heading = jf_arena_printf(&t->scratch, "%s%s", prefix, name);
    t->csv.out_of_memory |= !heading;
    jf_csv_put_text(&t->csv, heading);
}

static void write_header(runs_table *t) {
    const jf_report *report = t->report;
    jf_csv_put_plain(&t->csv, "run,file,program,label");
    for (size_t i = 0; i < t->parameters.texts.count; i++)
        write_heading(t, "param.", t->parameters.texts.items[i].bytes);
    jf_csv_put_plain(&t->csv, "complete,seconds,joules,net_joules,net_joules_low,net_joules_high,"
                              "estimated");
    for (jf_sensor_kind kind = JF_KIND_CPU; kind <= JF_KIND_OTHER; kind++) {
        const char *name = jf_sensor_kind_name(kind);
        fprintf(t->csv.table.out, ",%s_joules,%s_net_joules,%s_estimated", name, name, name);
    }
    if (*report->whole.unit)
        jf_csv_put_plain(&t->csv, "unit,joules_per_unit");
    for (size_t i = 0; i < report->counts.count; i++)
        write_heading(t, "count.", report->counts.items[i].name);
    for (size_t i = 0; i < report->whole.metric_count; i++)
        write_heading(t, "metric.", report->whole.metrics[i].name);
    for (size_t i = 0; i < report->whole.note_count; i++)
        write_heading(t, "note.", report->whole.notes[i].name);
    jf_csv_end_row(&t->csv);
}

/* A number keeps its spelling, and its sign needs no guard. */
static void write_parameter(runs_table *t, const char *lines, jf_text name) {
    jf_parameter found;
    if (!jf_parameter_find(lines, &(jf_parameter){name.bytes, "", name.length, 0}, &found)) {
        jf_csv_put_text(&t->csv, NULL);
        return;
    }
    const char *value = jf_arena_text(&t->scratch, found.value, found.value_length);
    t->csv.out_of_memory |= !value;
    if (value && !isnan(jf_parameter_number(&found)))
        jf_csv_put_plain(&t->csv, value);
    else
        jf_csv_put_text(&t->csv, value);
}

static void write_kind(runs_table *t, const jf_report *run, jf_sensor_kind kind) {
    double joules = 0, net_joules = 0;
    bool is_covered = false, estimated = false;
    for (size_t i = 0; i < run->sensors.count; i++) {
        const jf_sensor_totals *sensor = &run->sensors.items[i];
        if (!sensor->info->in_total || sensor->info->kind != kind)
            continue;
        is_covered = true;
        estimated |= sensor->info->estimated;
        joules += sensor->energy.joules;
        net_joules += sensor->energy.net_joules;
    }
    jf_csv_put_number(&t->csv, is_covered ? joules : NAN);
    jf_csv_put_number(&t->csv, is_covered ? net_joules : NAN);
    jf_csv_put_estimated(&t->csv, is_covered ? joules : NAN, estimated);
}

static double amount_counted(const jf_report *run, const char *name) {
    for (size_t i = 0; i < run->counts.count; i++)
        if (strcmp(run->counts.items[i].name, name) == 0)
            return run->counts.items[i].amount;
    return NAN;
}

static void write_results(runs_table *t, const jf_report *summary, const jf_run_totals *run) {
    const jf_report *report = t->report;
    if (*run->unit) {
        jf_csv_put_text(&t->csv, run->unit);
        jf_csv_put_number(&t->csv, run->joules_per_unit.mean);
    }
    for (size_t i = 0; i < report->counts.count; i++)
        jf_csv_put_number(&t->csv, amount_counted(summary, report->counts.items[i].name));
    for (size_t i = 0; i < report->whole.metric_count; i++) {
        const jf_metric_mean *metric =
            jf_find_metric(run->metrics, run->metric_count, report->whole.metrics[i].name, i);
        jf_csv_put_number(&t->csv, metric ? metric->mean : NAN);
    }
    for (size_t i = 0; i < report->whole.note_count; i++)
        jf_csv_put_text(&t->csv, jf_note_value(&summary->notes, report->whole.notes[i].name));
}

static void write_run(runs_table *t, size_t index) {
    const jf_source *source = &t->report->sources.items[index];
    const jf_run_totals *run = &t->report->runs.items[index];
    const char *path = jf_text_valid_utf8(&t->scratch, source->path);
    t->csv.out_of_memory |= !path;
    jf_csv_put_number(&t->csv, (double)index + 1);
    jf_csv_put_text(&t->csv, path);
    jf_csv_put_text(&t->csv, source->summary->totals.program);
    jf_csv_put_text(&t->csv, run->label);
    for (size_t i = 0; i < t->parameters.texts.count; i++)
        write_parameter(t, run->parameters, t->parameters.texts.items[i]);
    jf_csv_put_flag(&t->csv, source->complete);
    const double figures[] = {run->seconds, run->energy.joules, run->energy.net_joules,
                              run->energy.net_joules_low, run->energy.net_joules_high};
    for (size_t i = 0; i < JF_COUNT_OF(figures); i++)
        jf_csv_put_number(&t->csv, figures[i]);
    jf_csv_put_estimated(&t->csv, run->energy.joules, run->estimated);
    for (jf_sensor_kind kind = JF_KIND_CPU; kind <= JF_KIND_OTHER; kind++)
        write_kind(t, source->summary, kind);
    write_results(t, source->summary, run);
    jf_csv_end_row(&t->csv);
}

static jf_status write_report(const jf_report *report, const jf_format_options *options, FILE *out,
                              jf_error *err) {
    (void)options;
    runs_table t = {.report = report};
    JF_TRY(jf_csv_begin(&t.csv, err));
    for (size_t i = 0; i < report->variants.count; i++)
        t.csv.out_of_memory |=
            !jf_add_parameter_names(report->variants.items[i].parameters, &t.parameters);
    write_header(&t);
    for (size_t i = 0; i < report->sources.count; i++)
        write_run(&t, i);
    jf_text_set_free(&t.parameters);
    jf_arena_free(&t.scratch);
    return jf_csv_end(&t.csv, out, err);
}

const jf_format jf_format_runs = {
    .info = {"runs", "a CSV with a line for each run", .omits_warnings = true},
    .write = write_report,
};
