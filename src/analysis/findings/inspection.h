/* One run as the rules see it. Its joules are plain integrals and not the fit's, because the fit
 * depends on what the rows are by. */
#ifndef JF_ANALYSIS_FINDINGS_INSPECTION_H
#define JF_ANALYSIS_FINDINGS_INSPECTION_H

#include "analysis/readings/energy_curve.h"
#include "analysis/summary.h"

/* A sensor in the total. */
typedef struct {
    const jf_sensor_info *info;
    jf_energy_curve curve;
    double joules;
    double idle_watts;
} jf_inspected_sensor;

typedef struct {
    const jf_recording *recording;
    int64_t start_ns, end_ns; /* The job, or the stretch of it that was asked for. */
    double seconds;

    /* These are there after jf_inspect_sensors. */
    bool has_sensors;
    JF_ARRAY(jf_inspected_sensor) sensors;
    double joules, idle_watts; /* Their sums. */
    bool estimated;
} jf_inspection;

jf_inspection jf_inspection_of(const jf_recording *recording, double from_s, double to_s);
void jf_inspection_free(jf_inspection *run);

/* A rule calls this once it has a suspect, so most runs never pay for it. False with no memory. */
bool jf_inspect_sensors(jf_inspection *run);

/* The power that a sensor stayed under in this share of its readings during the run; NaN if it has
 * none. False with no memory. */
bool jf_power_quantile(const jf_inspection *run, const jf_energy_curve *curve, double share,
                       double *watts);

/* By how much a counter rose during the run; 0 for NULL. */
double jf_rise_of(const jf_inspection *run, const jf_recorded_series *counter);

/* Adds the part of a stretch that is within the run. False with no memory. */
bool jf_add_stretch(const jf_inspection *run, jf_stretches *stretches, int64_t start_ns,
                    int64_t end_ns);

/* Sorts them, and joins those that touch. Returns their seconds. */
double jf_join_stretches(jf_stretches *stretches);

/* How much of the time between two instants the joined stretches cover. */
double jf_covered_seconds(const jf_stretches *joined, int64_t start_ns, int64_t end_ns);

#endif
