/* One record of FECoM's experiment files, made from the samples of a run. */
#ifndef JF_REPORT_FECOM_RECORD_H
#define JF_REPORT_FECOM_RECORD_H

#include <jansson.h>

#include "analysis/readings/energy_curve.h"
#include "analysis/summary.h"
#include "jouleflow/fecom.h"

typedef struct {
    jf_sensor_info info;
    jf_energy_curve curve;
    double idle_watts, idle_error_watts;
    const jf_recorded_series *temperature; /* May be NULL. */
} jf_fecom_sensor;

typedef struct {
    const jf_recording *recording;
    JF_ARRAY(jf_fecom_sensor) sensors; /* Those in the total, of the kinds that FECoM has. */
    int64_t unix_offset_ns;
    int64_t step_ns;         /* How long a row should be. */
    int64_t most_rows_after; /* Rows after a call let FECoM find its tail. */
} jf_fecom_run;

/* The tail ends at quiet_until_ns at the latest. The record takes over the notes, an object of
 * further keys for Jouleflow's settings. NULL with no memory. */
json_t *jf_fecom_record(const jf_fecom_run *run, const jf_fecom_call *call, int64_t quiet_until_ns,
                        json_t *notes);

#endif
