/* Each sentence says only what the recordings hold, and is left out where they hold nothing. */
#include "report/sections/method.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "analysis/run_notes.h"
#include "base/date.h"
#include "base/line.h"
#include "base/size.h"
#include "report/sections/cluster.h"
#include "report/sections/headline.h"
#include "report/text_stream.h"

enum { MOST_ITEMS = 16, DAY_LENGTH = sizeof "2026-03-01" - 1 };

static const char VERSION_PREFIX[] = "version.";

/* The items of a list in a sentence. */
typedef struct {
    jf_line items[MOST_ITEMS];
    size_t count;
} phrases;

JF_PRINTF(2, 3) static void add(phrases *list, const char *format, ...) {
    if (list->count == MOST_ITEMS)
        return;
    char *item = list->items[list->count];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(item, sizeof(jf_line), format, arguments);
    va_end(arguments);
    for (size_t i = 0; i < list->count; i++)
        if (strcmp(list->items[i], item) == 0)
            return;
    list->count++;
}

/* As "a, b and c" between the two texts; or nothing with no items. It empties the list. */
static void write_list(phrases *list, const char *before, const char *after, FILE *out) {
    for (size_t i = 0; i < list->count; i++) {
        fputs(i == 0 ? before : i + 1 < list->count ? ", " : " and ", out);
        jf_write_text(out, list->items[i]);
    }
    fputs(list->count ? after : "", out);
    list->count = 0;
}

static const char *note_of(const jf_report *report, const char *name) {
    const jf_notes notes = {(jf_noted *)report->whole.notes, .count = report->whole.note_count};
    return jf_note_value(&notes, name);
}

static bool ends_with(const char *text, const char *end) {
    return strlen(text) >= strlen(end) && strcmp(text + strlen(text) - strlen(end), end) == 0;
}

static void write_opening(const jf_report *report, const jf_provenance *how, FILE *out) {
    const char *quality = jf_quality_of(&report->totals);
    const char *recorder = note_of(report, "version.jouleflow");
    if (!quality) {
        fprintf(out, "Jouleflow %s found no usable energy reading.", jf_version());
    } else if (how->is_imported) {
        fprintf(out, "Energy was %s, %sfrom readings imported into Jouleflow %s.", quality,
                recorder ? "in part " : "", jf_version());
    } else {
        fprintf(out, "Energy was %s with Jouleflow", quality);
        fputs(recorder ? " " : "", out);
        jf_write_text(out, recorder ? recorder : "");
        if (!recorder || strcmp(recorder, jf_version()) != 0)
            fprintf(out, ", and analysed with version %s", jf_version());
        fputc('.', out);
    }
}

/* The note names each card, with commas between. */
static void add_gpus(phrases *list, const char *names) {
    for (const char *name = names; *name;) {
        const size_t length = strcspn(name, ",");
        int count = 0;
        const char *next = name;
        for (; *next && strcspn(next, ",") == length && memcmp(next, name, length) == 0; count++)
            next += length + strspn(next + length, ", ");
        if (count > 1)
            add(list, "%d %.*s GPUs", count, (int)length, name);
        else
            add(list, "%.*s", (int)length, name);
        name = next;
    }
}

static void write_machine(const jf_report *report, phrases *list, FILE *out) {
    const char *value;
    if ((value = note_of(report, "cpu_name")))
        add(list, "%s", value);
    if ((value = note_of(report, "gpu_names")))
        add_gpus(list, value);
    write_list(list, " The hardware was ", ".", out);
    if ((value = note_of(report, "cpu_count")))
        add(list, "%s logical CPU%s", value, strcmp(value, "1") ? "s" : "");
    if ((value = note_of(report, "cpu_governor")))
        add(list, "the %s governor", value);
    const jf_noted *notes = report->whole.notes, *end = notes + report->whole.note_count;
    for (const jf_noted *note = notes; note < end; note++)
        if (ends_with(note->name, ".power_limit_watts"))
            add(list, "a GPU power limit of %s W", note->value);
    write_list(list, " The job had ", ".", out);
    if ((value = note_of(report, "kernel")))
        add(list, "Linux %s", value);
    for (const jf_noted *note = notes; note < end; note++) {
        const bool is_version = strncmp(note->name, VERSION_PREFIX, strlen(VERSION_PREFIX)) == 0;
        const char *package = is_version ? note->name + strlen(VERSION_PREFIX) : NULL;
        if (package && strcmp(package, "jouleflow") != 0)
            add(list, "%s %s", strcmp(package, "python") ? package : "Python", note->value);
        else if (ends_with(note->name, ".driver"))
            add(list, "GPU driver %s", note->value);
    }
    write_list(list, " The software was ", ".", out);
}

static const char *title_of_source(const jf_sensor_info *sensor) {
    static const char *const titles[][2] = {{"rapl", "RAPL"},
                                            {"perf", "RAPL through perf"},
                                            {"nvml", "NVML"},
                                            {"amdsmi", "AMD SMI"},
                                            {"cpu-time", "CPU time"}};
    if (strcmp(sensor->source, "csv") == 0 || strcmp(sensor->source, "jouleflow") == 0)
        return sensor->estimated ? "imported figures" : sensor->name;
    for (size_t i = 0; i < JF_COUNT_OF(titles); i++)
        if (strcmp(sensor->source, titles[i][0]) == 0)
            return titles[i][1];
    return sensor->source;
}

/* To a half in the first digit, since a busy machine stretches the period a little. */
static double rough_ms(double seconds) {
    const double step_ms = pow(10, floor(log10(1e3 * seconds))) / 2;
    return round(1e3 * seconds / step_ms) * step_ms;
}

static void write_sensors(const jf_report *report, const jf_provenance *how, phrases *list,
                          FILE *out) {
    static const char *const kinds[] = {[JF_KIND_CPU] = "the CPU",
                                        [JF_KIND_RAM] = "memory",
                                        [JF_KIND_GPU] = "the GPU",
                                        [JF_KIND_OTHER] = "other hardware"};
    bool has_uncounted_gpu = false;
    for (jf_sensor_kind kind = JF_KIND_CPU; kind <= JF_KIND_OTHER; kind++) {
        jf_line sources = "";
        for (size_t i = 0; i < report->sensors.count; i++) {
            const jf_sensor_info *info = report->sensors.items[i].info;
            has_uncounted_gpu |= info->kind == JF_KIND_GPU && !info->in_total;
            if (info->kind != kind || !info->in_total)
                continue;
            jf_line source = "";
            jf_line_append(source, "%s%s", info->estimated ? "estimated from " : "",
                           title_of_source(info));
            jf_line_list(sources, source);
        }
        if (*sources)
            add(list, "%s (%s)", kinds[kind], sources);
    }
    write_list(list, " The total covers ", "", out);
    const double shortest_ms = rough_ms(how->shortest_period_s),
                 longest_ms = rough_ms(how->longest_period_s);
    if (longest_ms > 1.2 * shortest_ms)
        fprintf(out, ", read about every %g to %g ms", shortest_ms, longest_ms);
    else if (!isnan(longest_ms))
        fprintf(out, ", read about every %g ms", longest_ms);
    for (jf_sensor_kind kind = JF_KIND_CPU; kind < JF_KIND_OTHER; kind++) {
        const jf_part *part = &report->totals.parts[kind];
        if (isnan(part->measured_joules) && isnan(part->estimated_joules) &&
            (kind != JF_KIND_GPU || has_uncounted_gpu))
            add(list, "%s", kinds[kind]);
    }
    write_list(list, "; it has no separate reading for ", "", out);
    fputc('.', out);
    if (how->has_idle_origin[JF_IDLE_PUBLISHED])
        fprintf(out,
                " The CPU's estimate rests on published power figures, and may be off by a factor "
                "of %g.",
                JF_ESTIMATE_FACTOR);
}

static void write_gaps(const jf_report *report, const jf_provenance *how, phrases *list,
                       FILE *out) {
    for (size_t i = 0; !how->is_direct && i < report->sensors.count; i++) {
        const jf_sensor_totals *sensor = &report->sensors.items[i];
        if (sensor->info->in_total && sensor->gap_seconds > 0)
            add(list, "%.3g s of %s", sensor->gap_seconds, sensor->info->name);
    }
    write_list(list, " Readings were missing for ", ", and the fit filled them in.", out);
}

static void write_baseline(const jf_report *report, const jf_provenance *how, phrases *list,
                           FILE *out) {
    static const char *const origins[] = {
        [JF_IDLE_SAMPLED] = "readings in which the job was not at work",
        [JF_IDLE_CALIBRATED] = "a calibration",
        [JF_IDLE_FROM_PAUSES] = "the quiet moments of the process",
        [JF_IDLE_IMPORTED] = "the imported records",
        [JF_IDLE_FITTED] = "the analysis, with no idle reading",
        [JF_IDLE_PUBLISHED] = "published figures for the CPU"};
    const int64_t calibrated_unix_s = report->totals.calibrated_unix_s;
    for (int origin = 0; origin < JF_IDLE_ORIGIN_COUNT; origin++) {
        if (how->has_idle_origin[origin] && origin == JF_IDLE_CALIBRATED && calibrated_unix_s)
            add(list, "%s of %.*s", origins[origin], DAY_LENGTH,
                jf_date_of(calibrated_unix_s).text);
        else if (how->has_idle_origin[origin])
            add(list, "%s", origins[origin]);
    }
    write_list(list, " Net energy is the part above idle power, which was taken from ", ".", out);
    if (report->totals.settle_seconds > 0)
        fputs(report->totals.settled ? " Each run began once the machine was steady."
                                     : " The machine was not always found steady before a run.",
              out);
}

static void write_attribution(const jf_report *report, const jf_provenance *how, FILE *out) {
    if (how->is_of_running_process)
        fputs(" The process was already running when the recording began.", out);
    if (!(report->totals.calls.joules > 0))
        return;
    fprintf(out, " Energy was assigned to %ss by %s", jf_mark_name_or(report->key, "call"),
            how->is_direct ? "integrating power between their bounds"
                           : "a non-negative least-squares fit to all readings");
    if (how->is_gpu_traced)
        fputs(", with GPU kernels traced to their callers", out);
    else if (how->is_gpu_synced)
        fputs(", with the GPU synchronised at their bounds", out);
    fputc('.', out);
}

static void write_runs(const jf_report *report, FILE *out) {
    const jf_totals *totals = &report->totals;
    if (totals->runs == 1)
        fputs(" Figures are of one run", out);
    else
        fprintf(out, " Figures are means of %d runs", totals->runs);
    if (report->variants.count > 1)
        fprintf(out, " of %zu variants", report->variants.count);
    if (totals->is_stretch)
        fprintf(out, ", from %g s to %g s after the start", totals->from_s, totals->to_s);
    fprintf(out, ". The 95%% intervals allow for the baseline%s, but not for %s.",
            totals->runs == 1 ? " and the split between calls"
                              : ", the split between calls and the spread between runs",
            totals->runs == 1 ? "the spread between runs or a sensor's own bias"
                              : "a sensor's own bias");
    size_t incomplete = 0;
    for (size_t i = 0; i < report->sources.count; i++)
        incomplete += !report->sources.items[i].complete && !report->totals.partial;
    if (incomplete)
        fputs(" The job failed or was cut short.", out);
}

jf_status jf_state_method(jf_report *report, jf_error *err) {
    const jf_provenance how = jf_provenance_of_runs(report);
    phrases list = {0};
    jf_text_stream stream;
    JF_TRY(jf_text_stream_open(&stream, err));
    write_opening(report, &how, stream.out);
    write_machine(report, &list, stream.out);
    if (jf_quality_of(&report->totals)) {
        write_sensors(report, &how, &list, stream.out);
        write_gaps(report, &how, &list, stream.out);
        write_baseline(report, &how, &list, stream.out);
        write_attribution(report, &how, stream.out);
        jf_write_job_method(report, stream.out);
        write_runs(report, stream.out);
    }
    char *text;
    JF_TRY(jf_text_stream_close(&stream, JF_OK, &text, err));
    report->method = jf_arena_text(&report->arena, text, strlen(text));
    free(text);
    return report->method ? JF_OK : jf_fail_memory(err);
}

const char *jf_report_method(const jf_report *report) {
    return report->method;
}
