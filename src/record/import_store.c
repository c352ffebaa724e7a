#include "record/import_store.h"

#include <stdlib.h>
#include <string.h>

#include "record/writer.h"
#include "report/summary_tables.h"

jf_status jf_import_warn(jf_recording *recording, jf_error *err, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    const char *text = jf_arena_vprintf(&recording->arena, format, arguments);
    va_end(arguments);
    return text && jf_array_push(&recording->warnings, text) ? JF_OK : jf_fail_memory(err);
}

static jf_status copy_earlier_path(const jf_writer *writer, char **copy, jf_error *err) {
    const char *earlier_path = jf_writer_earlier_path(writer);
    *copy = earlier_path ? strdup(earlier_path) : NULL;
    return earlier_path && !*copy ? jf_fail_memory(err) : JF_OK;
}

jf_status jf_import_store(jf_recording *runs, size_t run_count, const char *path,
                          jf_report **report, char **earlier_path, jf_error *err) {
    jf_writer *writer;
    JF_TRY(jf_writer_create(path, &writer, err));
    jf_status status = JF_OK;
    for (size_t i = 0; status == JF_OK && i < run_count; i++) {
        status = jf_writer_next_run(writer, err);
        if (status == JF_OK)
            status = jf_writer_append(writer, &runs[i], err);
        jf_recording_free(&runs[i]);
    }
    jf_report *summary = NULL;
    if (status == JF_OK)
        status = jf_report_open(path, NULL, &summary, err);
    if (status == JF_OK)
        status = jf_report_store_summary(summary, path, err);
    if (status == JF_OK && earlier_path)
        status = copy_earlier_path(writer, earlier_path, err);
    if (status == JF_OK)
        jf_writer_free(writer);
    else
        jf_writer_discard(writer);
    if (status == JF_OK && report)
        *report = summary;
    else
        jf_report_free(summary);
    return status;
}
