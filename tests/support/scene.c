#include "support/scene.h"

#include "analysis/phases.h"
#include "base/size.h"
#include "record/writer.h"

static int64_t ns_of(double seconds) {
    return llround(seconds * 1e9);
}

scene *scene_create(double idle_watts, double seconds) {
    scene *s = calloc(1, sizeof *s);
    require(s, "no memory");
    s->idle_watts = idle_watts;
    s->recording.run = (jf_run_info){.job_id = "job",
                                     .node_id = "node",
                                     .program = "scene",
                                     .rest_name = "(python)",
                                     .idle_start_ns = ns_of(-1),
                                     .end_ns = ns_of(seconds),
                                     .finished = true,
                                     .cpu = {"cpu", 4, 1, 3}};
    return s;
}

void scene_call(scene *s, size_t thread, const char *name, double start_s, double end_s,
                double watts) {
    jf_recording *recording = &s->recording;
    require(jf_array_push(&s->loads, (scene_load){start_s, end_s, watts}), "no memory");
    if (!name)
        return;
    uint32_t label = 0;
    while (label < recording->labels.count &&
           strcmp(recording->labels.items[label].name, name) != 0)
        label++;
    if (label == recording->labels.count) {
        const char *copy = jf_arena_printf(&recording->arena, "%s", name);
        require(jf_array_push(&recording->labels, (jf_recorded_label){copy, "", ""}), "no memory");
    }
    while (recording->threads.count <= thread)
        require(jf_array_push(&recording->threads,
                              (jf_recorded_thread){.id = (int64_t)recording->threads.count}),
                "no memory");
    require(jf_array_push(&recording->threads.items[thread].spans,
                          (jf_recorded_span){ns_of(start_s), ns_of(end_s), .label = label}),
            "no memory");
}

void scene_type(scene *s, const char *name, const char *type) {
    for (size_t i = 0; i < s->recording.labels.count; i++)
        if (strcmp(s->recording.labels.items[i].name, name) == 0)
            s->recording.labels.items[i].type = type;
}

double scene_joules(const scene *s, double time_s) {
    double joules = s->idle_watts * (time_s + 10);
    for (size_t i = 0; i < s->loads.count; i++) {
        const scene_load *load = &s->loads.items[i];
        joules += load->watts * fmax(fmin(time_s, load->end_s) - load->start_s, 0);
    }
    return joules;
}

jf_recorded_series *scene_series(scene *s, jf_series series) {
    require(jf_array_push(&s->recording.series, (jf_recorded_series){.series = series}),
            "no memory");
    return &s->recording.series.items[s->recording.series.count - 1];
}

void scene_sample(jf_recorded_series *series, double time_s, int64_t raw) {
    require(jf_array_push(&series->samples, (jf_sample){ns_of(time_s), raw}), "no memory");
}

jf_recorded_series *scene_counter(scene *s, int64_t range_uj) {
    const double update_s = 1.0 / 1024;
    jf_recorded_series *series = scene_series(
        s, (jf_series){.sensor = {"cpu0", "rapl", "package-0", JF_KIND_CPU, .in_total = true},
                       .quantity = JF_ENERGY,
                       .unit = 1e-6,
                       .range = range_uj,
                       .max_watts = 3000,
                       .update_s = update_s});
    for (int tick = -100; tick <= s->recording.run.end_ns / ns_of(0.01) + 2; tick++) {
        const int64_t raw =
            llround(1e6 * scene_joules(s, floor(tick * 0.01 / update_s) * update_s));
        scene_sample(series, tick * 0.01, range_uj ? raw % range_uj : raw);
    }
    return series;
}

static void free_report(jf_report *report) {
    free(report->sensors.items);
    free(report->rows.items);
    free(report->counts.items);
    free(report->warnings.items);
    jf_arena_free(&report->arena);
}

const jf_report *scene_report(scene *s, jf_row_key key) {
    free_report(&s->report);
    s->report = (jf_report){.key = key};
    for (size_t i = 0; i < s->recording.threads.count; i++)
        assert_true(jf_thread_sort_spans(&s->recording.threads.items[i]));
    assert_true(jf_choose_spans(&s->recording, &s->report));
    assert_true(jf_summarise(&s->recording, &s->report));
    if (!isnan(s->report.totals.energy.joules))
        assert_rows_add_up(&s->report);
    return &s->report;
}

const jf_row *row_named(const jf_report *report, const char *name) {
    const jf_row *row;
    for (size_t i = 0; (row = jf_report_row(report, i)); i++)
        if (strcmp(row->name, name) == 0)
            break;
    require(row, "there is no row \"%s\"", name);
    return row;
}

bool has_warning(const jf_report *report, const char *part) {
    const char *warning;
    for (size_t i = 0; (warning = jf_report_warning(report, i)); i++)
        if (strstr(warning, part))
            return true;
    return false;
}

void assert_rows_add_up(const jf_report *report) {
    double joules = 0, net_joules = 0;
    const jf_row *row;
    for (size_t i = 0; (row = jf_report_row(report, i)); i++) {
        joules += row->own.joules;
        net_joules += row->own.net_joules;
    }
    const jf_energy *total = &jf_report_totals(report)->energy;
    assert_near(joules, total->joules, 1e-9 * fabs(total->joules) + 1e-12);
    assert_near(net_joules, total->net_joules, 1e-9 * fabs(total->joules) + 1e-12);
}

void save_runs(jf_recording *runs, size_t count, const char *path) {
    jf_writer *writer;
    jf_error err;
    assert_ok(jf_writer_create(path, &writer, &err), err);
    for (size_t i = 0; i < count; i++) {
        assert_ok(jf_writer_next_run(writer, &err), err);
        assert_ok(jf_writer_append(writer, &runs[i], &err), err);
        jf_recording_free(&runs[i]);
    }
    jf_writer_free(writer);
}

void scene_free(scene *s) {
    free_report(&s->report);
    jf_recording_free(&s->recording);
    free(s->loads.items);
    free(s);
}
