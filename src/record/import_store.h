/* What every importer does with the recording that it builds. */
#ifndef JF_RECORD_IMPORT_STORE_H
#define JF_RECORD_IMPORT_STORE_H

#include "jouleflow/report.h"
#include "record/recording.h"

/* Adds a warning, which every report of the recording will show. */
jf_status jf_import_warn(jf_recording *recording, jf_error *err, const char *format, ...)
    JF_PRINTF(3, 4);

/* Writes the runs with their summary tables, or leaves the folder as it was. It may free them,
 * since the analysis loads a copy. The last arguments are those of jf_import_csv. */
jf_status jf_import_store(jf_recording *runs, size_t run_count, const char *path,
                          jf_report **report, char **earlier_path, jf_error *err);

#endif
