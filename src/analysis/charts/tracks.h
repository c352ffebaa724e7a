/* A run's power and temperatures, in even steps that cover it exactly. */
#ifndef JF_ANALYSIS_CHARTS_TRACKS_H
#define JF_ANALYSIS_CHARTS_TRACKS_H

#include "analysis/readings/energy_curve.h"
#include "analysis/summary.h"

typedef struct {
    const jf_sensor_totals *sensor;
    jf_energy_curve curve;
} jf_power_track;

typedef struct {
    const jf_run_info *run;
    JF_ARRAY(jf_power_track) powers;
    JF_ARRAY(const jf_recorded_series *) temperatures;
    size_t step_count; /* At least one. */
} jf_tracks;

/* All NaN where readings cover under half of the step. */
typedef struct {
    double mean_watts, least_watts, most_watts;
} jf_step_power;

/* A track for each sensor of the run's summary. A step is no shorter than the readings of the
 * quickest one. False with no memory; free them even then. */
bool jf_tracks_make(const jf_recording *recording, const jf_report *summary, jf_tracks *tracks);

void jf_tracks_free(jf_tracks *tracks);

/* The step after the last starts at the run's end. */
int64_t jf_step_start_ns(const jf_tracks *tracks, size_t step);

jf_step_power jf_power_in_step(const jf_tracks *tracks, const jf_power_track *track, size_t step);

/* One for each step, NaN in a gap. The caller frees them. NULL with no memory. */
double *jf_celsius_of_steps(const jf_tracks *tracks, const jf_recorded_series *series);

#endif
