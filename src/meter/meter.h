/* A meter that records one run of a study. */
#ifndef JF_METER_METER_H
#define JF_METER_METER_H

#include "jouleflow/meter.h"
#include "record/writer.h"

/* All of it must outlive the meter. */
typedef struct {
    jf_writer *writer;
    const char *study, *parameters;
} jf_study_place;

/* jf_meter_start, in the current run of a writer that is open on the path. Stopping this meter
 * gives no report. */
jf_status jf_meter_start_in(const char *path, const jf_study_place *place,
                            const jf_meter_options *given, jf_meter **started, jf_error *err);

/* Fails if the path is that of the recording that already measures this process. */
jf_status jf_meter_check_path(const char *path, jf_error *err);

#endif
