/* The public report: opening one, reading it, and choosing its format. */
#include <stdlib.h>
#include <string.h>

#include "base/options.h"
#include "base/size.h"
#include "record/reader.h"
#include "report/formats.h"

static const struct {
    const char *name;
    bool (*write)(const jf_report *report, const jf_format_options *options, FILE *out);
} formats[] = {
    {"table", jf_write_table},
    {"json", jf_write_json},
};

static jf_status parse_key(const char *by, jf_row_key *key, jf_error *err) {
    static const char *const names[] = {
        [JF_BY_NAME] = "name", [JF_BY_SITE] = "site", [JF_BY_TYPE] = "type"};
    for (size_t i = 0; i < JF_COUNT_OF(names); i++) {
        if (!by || strcmp(by, names[i]) == 0) {
            *key = (jf_row_key)i;
            return JF_OK;
        }
    }
    return jf_fail(err, JF_BAD_ARGUMENT, "rows cannot be by \"%s\"; choose name, site or type", by);
}

jf_status jf_report_open(const char *path, const jf_report_options *given, jf_report **opened,
                         jf_error *err) {
    jf_report_options options;
    jf_row_key key;
    JF_TRY(jf_options_copy(&options, sizeof options, given, err));
    JF_TRY(parse_key(options.by, &key, err));
    jf_report *report = calloc(1, sizeof *report);
    if (!report)
        return jf_fail_memory(err);
    report->key = key;
    jf_recording recording;
    jf_status status = jf_recording_load(path, NULL, &recording, err);
    if (status == JF_OK && !jf_summarise(&recording, report))
        status = jf_fail_memory(err);
    report->totals.settled = recording.run.settled;
    report->totals.settle_seconds = recording.run.settle_s;
    report->totals.calibrated_unix_s = recording.run.calibrated_unix_s;
    report->recorded_texts = recording.arena;
    recording.arena = (jf_arena){0};
    jf_recording_free(&recording);
    if (status == JF_OK)
        *opened = report;
    else
        jf_report_free(report);
    return status;
}

void jf_report_free(jf_report *report) {
    if (!report)
        return;
    free(report->sensors.items);
    free(report->rows.items);
    free(report->counts.items);
    free(report->warnings.items);
    jf_arena_free(&report->arena);
    jf_arena_free(&report->recorded_texts);
    free(report);
}

const jf_totals *jf_report_totals(const jf_report *report) {
    return &report->totals;
}

const jf_sensor_totals *jf_report_sensor(const jf_report *report, size_t index) {
    return index < report->sensors.count ? &report->sensors.items[index] : NULL;
}

const jf_row *jf_report_row(const jf_report *report, size_t index) {
    return index < report->rows.count ? &report->rows.items[index] : NULL;
}

const jf_counted *jf_report_count(const jf_report *report, size_t index) {
    return index < report->counts.count ? &report->counts.items[index] : NULL;
}

const char *jf_report_warning(const jf_report *report, size_t index) {
    return index < report->warnings.count ? report->warnings.items[index] : NULL;
}

static jf_status refuse_format(const char *name, jf_error *err) {
    char known[256] = "";
    for (size_t i = 0, used = 0; i < JF_COUNT_OF(formats); i++)
        used += (size_t)snprintf(known + used, sizeof known - used, "%s%s", i ? ", " : "",
                                 formats[i].name);
    return jf_fail(err, JF_BAD_ARGUMENT, "there is no format \"%s\"; the formats are %s", name,
                   known);
}

jf_status jf_report_format(const jf_report *report, const jf_format_options *given, char **text,
                           jf_error *err) {
    jf_format_options options;
    JF_TRY(jf_options_copy(&options, sizeof options, given, err));
    size_t format = 0;
    while (options.format && strcmp(options.format, formats[format].name) != 0)
        if (++format == JF_COUNT_OF(formats))
            return refuse_format(options.format, err);

    char *buffer = NULL;
    size_t length;
    FILE *out = open_memstream(&buffer, &length);
    if (!out)
        return jf_fail_memory(err);
    const bool written = formats[format].write(report, &options, out) && !ferror(out);
    if (fclose(out) != 0 || !written || !buffer) {
        free(buffer);
        return jf_fail_memory(err);
    }
    *text = buffer;
    return JF_OK;
}

void jf_text_free(char *text) {
    free(text);
}
