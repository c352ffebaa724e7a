/* Reading the data of other meters into runs. */
#ifndef JF_RECORD_IMPORTED_H
#define JF_RECORD_IMPORTED_H

#include "jouleflow/import.h"
#include "record/recording.h"

/* A zeroed one is empty. */
typedef struct {
    JF_ARRAY(jf_recording) runs;
    jf_arena texts; /* Those that no run's own arena holds. */
} jf_imported;

/* These take the options of jf_import_csv and jf_import_fecom. They write nothing, but refuse a
 * path for the recording that would displace an input. Free the result even if they fail. */
jf_status jf_read_csv(const jf_import_csv_options *options, const char *path, jf_imported *imported,
                      jf_error *err);
jf_status jf_read_fecom(const jf_import_fecom_options *options, const char *path,
                        jf_imported *imported, jf_error *err);

/* Adds an empty run, which stays in place until the next is added. */
jf_status jf_imported_add_run(jf_imported *imported, jf_recording **run, jf_error *err);

/* Adds a warning, which every report of the run will show. */
jf_status jf_import_warn(jf_recording *run, jf_error *err, const char *format, ...) JF_PRINTF(3, 4);

/* Leaves it empty. */
void jf_imported_free(jf_imported *imported);

#endif
