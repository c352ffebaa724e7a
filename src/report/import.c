/* The public imports: storing the runs that were read, with their summary tables. */
#include "jouleflow/import.h"

#include <stdlib.h>
#include <string.h>

#include "record/imported.h"
#include "record/writer.h"
#include "report/summary_tables.h"

static jf_status copy_earlier_path(const jf_writer *writer, char **copy, jf_error *err) {
    const char *earlier_path = jf_writer_earlier_path(writer);
    *copy = earlier_path ? strdup(earlier_path) : NULL;
    return earlier_path && !*copy ? jf_fail_memory(err) : JF_OK;
}

/* A failure leaves the folder as it was. */
static jf_status store(jf_imported *imported, const char *path, jf_report **report,
                       char **earlier_path, jf_error *err) {
    jf_writer *writer;
    JF_TRY(jf_writer_create(path, &writer, err));
    jf_status status = JF_OK;
    for (size_t i = 0; status == JF_OK && i < imported->runs.count; i++) {
        status = jf_writer_next_run(writer, err);
        if (status == JF_OK)
            status = jf_writer_append(writer, &imported->runs.items[i], err);
    }
    /* The analysis loads a copy. */
    jf_imported_free(imported);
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

jf_status jf_import_csv(const char *path, const jf_import_csv_options *options, jf_report **report,
                        char **earlier_path, jf_error *err) {
    jf_imported imported = {0};
    jf_status status = jf_read_csv(options, path, &imported, err);
    if (status == JF_OK)
        status = store(&imported, path, report, earlier_path, err);
    jf_imported_free(&imported);
    return status;
}

jf_status jf_import_fecom(const char *path, const jf_import_fecom_options *options,
                          jf_report **report, char **earlier_path, jf_error *err) {
    jf_imported imported = {0};
    jf_status status = jf_read_fecom(options, path, &imported, err);
    if (status == JF_OK)
        status = store(&imported, path, report, earlier_path, err);
    jf_imported_free(&imported);
    return status;
}
