/* What a calibration learns from the readings of an idle machine. */
#ifndef JF_ANALYSIS_MACHINE_IDLE_PROFILE_H
#define JF_ANALYSIS_MACHINE_IDLE_PROFILE_H

#include "analysis/machine/update_period.h"
#include "base/line.h"

/* Of a series of energy, power or temperature. */
typedef struct {
    const jf_series *series;
    jf_calibrated_idle idle;
    jf_update_period update;
    double celsius;
} jf_idle_entry;

/* A zeroed one is empty; free(entries.items) releases it. */
typedef struct {
    JF_ARRAY(jf_idle_entry) entries;
    bool has_power;
    jf_line doubts;   /* Why the machine does not look idle; empty if it does. */
    jf_line left_out; /* Sensors that have no entry, and why. */
} jf_idle_profile;

/* Both recordings list the same series: read quickly, to see them refresh, and then at a meter's
 * pace from run.start_ns to run.end_ns. The profile borrows from idle. False with no memory. */
bool jf_idle_profile_find(const jf_recording *quick, const jf_recording *idle,
                          jf_idle_profile *profile);

#endif
