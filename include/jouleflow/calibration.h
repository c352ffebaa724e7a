/* Getting to know this machine's sensors. See docs/trust/calibration.md. */
#ifndef JOULEFLOW_CALIBRATION_H
#define JOULEFLOW_CALIBRATION_H

#include <stddef.h>

#include "jouleflow/progress.h"
#include "jouleflow/status.h"

/* Zero means the default. */
typedef struct {
    size_t size;    /* sizeof(jf_calibrate_options) */
    double seconds; /* 10 by default. */
    jf_progress progress;
    void *progress_context;
    bool force; /* Store the figures even if the machine is not idle. */
} jf_calibrate_options;

/* Watches the idle machine, and stores its idle power, noise, sensor timing and temperature for
 * later meters. Fails with JF_UNAVAILABLE, and keeps any earlier calibration, if there is no real
 * sensor or the machine is not idle. The caller releases the summary with jf_text_free. */
JF_API jf_status jf_calibrate(const jf_calibrate_options *options, char **summary, jf_error *err);

/* Fails with JF_UNAVAILABLE if there is none. */
JF_API jf_status jf_calibration_remove(jf_error *err);

/* Zero means the default. */
typedef struct {
    size_t size;    /* sizeof(jf_check_options) */
    double seconds; /* Of load; 18 by default. */
    jf_progress progress;
    void *progress_context;
} jf_check_options;

typedef enum { JF_CHECK_AGREE, JF_CHECK_DISAGREE, JF_CHECK_INCONCLUSIVE } jf_check_verdict;

/* Runs two loads on the calling thread, in long blocks and then interleaved below the sensor's
 * tick, and tells whether both give the same watts. The caller releases the summary with
 * jf_text_free. */
JF_API jf_status jf_sensors_check(const jf_check_options *options, jf_check_verdict *verdict,
                                  char **summary, jf_error *err);

#endif
