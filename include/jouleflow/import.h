/* Making a recording from the data of another meter. docs/formats/import.md and docs/moving.md
 * describe the files. */
#ifndef JOULEFLOW_IMPORT_H
#define JOULEFLOW_IMPORT_H

#include <stddef.h>

#include "jouleflow/report.h"
#include "jouleflow/status.h"

/* Zero means the default. */
typedef struct {
    size_t size; /* sizeof(jf_import_csv_options) */
    const char *samples_path, *spans_path;
    const char *sensors_path; /* Optional. */
    char decimal_mark;        /* '.' or ','; by default each file's own numbers decide. */
} jf_import_csv_options;

/* Writes a recording at path. An earlier file there is renamed; a failure leaves it as it was.
 * Unless they are NULL, report receives the report by name, and earlier_path the earlier file's new
 * name (for jf_text_free), or NULL if there was none. */
JF_API jf_status jf_import_csv(const char *path, const jf_import_csv_options *options,
                               jf_report **report, char **earlier_path, jf_error *err);

/* Zero means the default. */
typedef struct {
    size_t size; /* sizeof(jf_import_fecom_options) */
    /* A folder of experiment-N.json files, one such file, or a folder of raw logs. */
    const char *source_path;
    /* "method-level", "project-level" or "data-size"; by default the path and the files decide. */
    const char *kind;
} jf_import_fecom_options;

/* Each experiment file becomes a run. The other arguments are those of jf_import_csv. */
JF_API jf_status jf_import_fecom(const char *path, const jf_import_fecom_options *options,
                                 jf_report **report, char **earlier_path, jf_error *err);

#endif
