#include "record/csv/import.h"

#include <string.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "base/options.h"
#include "base/size.h"
#include "base/text.h"
#include "record/identity.h"
#include "record/run_limits.h"

/* No machine has been up for 30 years, so a later time is a date. */
static const int64_t EARLIEST_DATE_UNIX_S = 1000000000;

static jf_status warn_of_near_misses(jf_recording *recording, const jf_csv_table *table,
                                     jf_error *err) {
    for (size_t column = 0; column < table->column_count; column++) {
        const char *ignored = jf_csv_near_miss(table, column);
        if (ignored)
            JF_TRY(jf_import_warn(recording, err,
                                  "The column \"%s\" was ignored. If it is meant as %s, rename it "
                                  "and check its values.",
                                  ignored, table->columns[column].name));
    }
    return JF_OK;
}

static jf_status visit_rows(jf_csv_table *table, const jf_csv_layout *layout, void *context,
                            jf_error *err) {
    if (layout->visit_header)
        JF_TRY(layout->visit_header(context, table, err));
    for (;;) {
        bool found;
        JF_TRY(jf_csv_next(table, &found, err));
        if (!found)
            return JF_OK;
        JF_TRY(layout->visit_row(context, table, err));
    }
}

jf_status jf_import_table(jf_csv_import *import, const char *path, const jf_csv_layout *layout,
                          void *context, jf_error *err) {
    jf_csv_table table;
    jf_status status = jf_csv_open(&table, path, layout->columns, layout->column_count, err);
    table.decimal_mark = import->options.decimal_mark;
    if (status == JF_OK)
        status = warn_of_near_misses(import->recording, &table, err);
    if (status == JF_OK)
        status = visit_rows(&table, layout, context, err);
    jf_csv_close(&table);
    return status;
}

static jf_status check_options(const jf_import_csv_options *options, const char *path,
                               jf_error *err) {
    if (!path || !options->samples_path || !options->spans_path)
        return jf_fail(err, JF_BAD_ARGUMENT,
                       "an import needs the paths of the samples, the spans and the recording");
    if (!strchr(".,", options->decimal_mark))
        return jf_fail(err, JF_BAD_ARGUMENT, "the decimal mark must be '.' or ','");
    const char *inputs[] = {options->samples_path, options->spans_path, options->sensors_path};
    struct stat output, input;
    for (size_t i = 0; i < JF_COUNT_OF(inputs) && stat(path, &output) == 0; i++)
        if (inputs[i] && stat(inputs[i], &input) == 0 && input.st_dev == output.st_dev &&
            input.st_ino == output.st_ino)
            return jf_fail(err, JF_BAD_ARGUMENT,
                           "%s is one of the files to import; give the recording another name",
                           path);
    return JF_OK;
}

static jf_status describe_run(jf_csv_import *import, jf_error *err) {
    jf_run_info *run = &import->recording->run;
    const char *path = import->options.samples_path, *slash = strrchr(path, '/');
    run->program = jf_text_valid_utf8(&import->recording->arena, slash ? slash + 1 : path);
    if (!run->program || !jf_run_identify(run, &import->recording->arena))
        return jf_fail_memory(err);
    if (run->start_ns / JF_NS_PER_S >= EARLIEST_DATE_UNIX_S)
        run->started_unix_s = run->start_ns / JF_NS_PER_S;
    run->rest_name = run->cpu.name = "";
    run->idle_start_ns = run->idle_end_ns = run->start_ns;
    run->finished = 1;
    return JF_OK;
}

static jf_status read_files(jf_csv_import *import, jf_error *err) {
    if (import->options.sensors_path)
        JF_TRY(jf_import_sensors(import, err));
    JF_TRY(jf_import_samples(import, err));
    JF_TRY(jf_import_spans(import, err));
    JF_TRY(jf_check_limits(import->recording, import->options.samples_path, err));
    return describe_run(import, err);
}

jf_status jf_read_csv(const jf_import_csv_options *options, const char *path, jf_imported *imported,
                      jf_error *err) {
    jf_csv_import import = {0};
    JF_TRY(jf_options_copy(&import.options, sizeof import.options, options, err));
    JF_TRY(check_options(&import.options, path, err));
    JF_TRY(jf_imported_add_run(imported, &import.recording, err));
    const jf_status status = read_files(&import, err);
    jf_arena_adopt(&imported->texts, &import.sensor_names.arena);
    jf_arena_adopt(&imported->texts, &import.label_texts.arena);
    for (size_t i = 0; i < import.sensors.count; i++)
        for (size_t quantity = 0; quantity < JF_QUANTITY_COUNT; quantity++)
            free(import.sensors.items[i].series[quantity].samples.items);
    free(import.sensors.items);
    jf_text_set_free(&import.sensor_names);
    jf_text_set_free(&import.label_texts);
    return status;
}
