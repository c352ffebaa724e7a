/* The parts of the importer of FECoM's files. */
#ifndef JF_RECORD_FECOM_IMPORT_H
#define JF_RECORD_FECOM_IMPORT_H

#include "record/fecom/files.h"
#include "record/fecom/traces.h"
#include "record/imported.h"

typedef struct {
    const char *name;
    const char *row_name; /* Where a record of Jouleflow's has another; or NULL. */
    int64_t start_ns, end_ns, thread_id;
    double argument_bytes; /* NaN if unknown. */
    size_t run;            /* An index into the runs. */
} jf_fecom_imported_call;

typedef struct {
    jf_imported *result;
    JF_ARRAY(jf_fecom_imported_call) calls; /* By run, and in the order of their files. */
    jf_recording shared;                    /* Holds the warnings that are about every run. */
} jf_fecom_import;

/* Reads one record's times and traces. The streams then point into the JSON. */
jf_status jf_fecom_read_record(const json_t *record, jf_fecom_stream *streams,
                               jf_fecom_imported_call *call, jf_error *err);

/* Adds the run and the calls of an experiment file's list, which is not empty. */
jf_status jf_fecom_read_experiment(jf_fecom_import *import, json_t *records, jf_error *err);

/* Whether every run calls one name many times, with ever larger arguments. */
bool jf_fecom_looks_like_series(const jf_fecom_import *import);

/* Makes spans of the calls. In a data-size series, each position has a name of its own. */
jf_status jf_fecom_add_spans(jf_fecom_import *import, bool is_series, jf_error *err);

/* Adds the run of a folder of raw logs. */
jf_status jf_fecom_read_logs(jf_fecom_import *import, const char *folder, jf_error *err);

static inline const json_t *jf_fecom_extension(const json_t *record) {
    return json_object_get(json_object_get(record, "settings"), JF_FECOM_EXTENSION);
}

#endif
