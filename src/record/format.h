/* What the writer and the reader of recordings agree on. */
#ifndef JF_RECORD_FORMAT_H
#define JF_RECORD_FORMAT_H

#include "record/database.h"
#include "record/recording.h"

#define JF_APPLICATION_ID 1246121047 /* "JFLW" */

/* A file takes the later format only once it holds sums, which an older reader would miss. */
#define JF_FORMAT_WITHOUT_SUMS 2
#define JF_FORMAT_WITH_SUMS 3
#define JF_FORMAT_VERSION JF_FORMAT_WITH_SUMS

#define JF_SQL_QUOTED(number) #number
#define JF_SQL_NUMBER(number) JF_SQL_QUOTED(number)

/* A line of the table "run". A reader ignores keys that it does not know. */
typedef struct {
    const char *key;
    int type;
    size_t offset; /* In jf_run_info. */
} jf_run_field;

static const jf_run_field jf_run_fields[] = {
    {"job_id", SQLITE_TEXT, offsetof(jf_run_info, job_id)},
    {"node_id", SQLITE_TEXT, offsetof(jf_run_info, node_id)},
    {"rank", SQLITE_INTEGER, offsetof(jf_run_info, rank)},
    {"program", SQLITE_TEXT, offsetof(jf_run_info, program)},
    {"rest_name", SQLITE_TEXT, offsetof(jf_run_info, rest_name)},
    {"started_unix_s", SQLITE_INTEGER, offsetof(jf_run_info, started_unix_s)},
    {"idle_start_ns", SQLITE_INTEGER, offsetof(jf_run_info, idle_start_ns)},
    {"idle_end_ns", SQLITE_INTEGER, offsetof(jf_run_info, idle_end_ns)},
    {"start_ns", SQLITE_INTEGER, offsetof(jf_run_info, start_ns)},
    {"end_ns", SQLITE_INTEGER, offsetof(jf_run_info, end_ns)},
    {"finished", SQLITE_INTEGER, offsetof(jf_run_info, finished)},
    {"dropped_events", SQLITE_INTEGER, offsetof(jf_run_info, dropped_events)},
    {"cpu_name", SQLITE_TEXT, offsetof(jf_run_info, cpu.name)},
    {"cpu_count", SQLITE_INTEGER, offsetof(jf_run_info, cpu.cpu_count)},
    {"first_cpu", SQLITE_INTEGER, offsetof(jf_run_info, cpu.first_cpu)},
    {"idle_watts_per_cpu", SQLITE_FLOAT, offsetof(jf_run_info, cpu.idle_watts_per_cpu)},
    {"busy_watts_per_cpu", SQLITE_FLOAT, offsetof(jf_run_info, cpu.busy_watts_per_cpu)},
    {"calibrated_unix_s", SQLITE_INTEGER, offsetof(jf_run_info, calibrated_unix_s)},
    {"settle_s", SQLITE_FLOAT, offsetof(jf_run_info, settle_s)},
    {"settled", SQLITE_INTEGER, offsetof(jf_run_info, settled)},
    {"direct", SQLITE_INTEGER, offsetof(jf_run_info, direct)},
    {"gpu_synced", SQLITE_INTEGER, offsetof(jf_run_info, gpu_synced)},
    {"counts_are_timed", SQLITE_INTEGER, offsetof(jf_run_info, counts_are_timed)},
    {"study", SQLITE_TEXT, offsetof(jf_run_info, study)},
    {"parameters", SQLITE_TEXT, offsetof(jf_run_info, parameters)},
    {"process_id", SQLITE_INTEGER, offsetof(jf_run_info, process_id)},
    {"label", SQLITE_TEXT, offsetof(jf_run_info, label)},
    {"notes", SQLITE_TEXT, offsetof(jf_run_info, notes)},
    {"versions", SQLITE_TEXT, offsetof(jf_run_info, versions)},
    {"launcher", SQLITE_TEXT, offsetof(jf_run_info, launcher)},
    {"rank_count", SQLITE_INTEGER, offsetof(jf_run_info, rank_count)},
    {"segment", SQLITE_INTEGER, offsetof(jf_run_info, segment)},
    {"started_unix_ns", SQLITE_INTEGER, offsetof(jf_run_info, started_unix_ns)},
    {"job_id_recurs", SQLITE_INTEGER, offsetof(jf_run_info, job_id_recurs)},
    {"allocation", SQLITE_TEXT, offsetof(jf_run_info, allocation)},
};

/* Opens the file in a transaction, and refuses any that is not a recording that we can read. The
 * tables of an older format are shown as those of the newest. Returns the file's format. */
int jf_format_open(jf_database *database, const char *path);

/* The same for a database that is open. */
int jf_format_check(jf_database *database);

#endif
