/* A sensor's energy as a function of time, which can be integrated between any two instants. */
#ifndef JF_ANALYSIS_READINGS_ENERGY_CURVE_H
#define JF_ANALYSIS_READINGS_ENERGY_CURVE_H

#include "analysis/readings/readings.h"

/* Joules, and how much time the readings behind them cover. The rest of the time is holes. */
typedef struct {
    double joules;
    int64_t covered_ns;
} jf_integral;

/* A stretch in which the power follows a straight line. */
typedef struct {
    int64_t start_ns, end_ns;
    double start_watts, end_watts;
    jf_integral before;
} jf_curve_piece;

/* A zeroed one is empty; free(curve.pieces.items) releases it. */
typedef struct {
    JF_ARRAY(jf_curve_piece) pieces; /* In order. They do not overlap. */
    double resolution_s;             /* A change of power cannot be placed more finely than this. */
} jf_energy_curve;

/* Takes the samples at their word: a counter is a straight line between them, and so is a gauge. A
 * counter that falls has restarted after a hole, and a gauge marks a hole with a negative value.
 * False with no memory. */
bool jf_curve_of_samples(const jf_recorded_series *series, jf_energy_curve *curve);

/* A gap that is longer than the sensor's lag is a hole. False with no memory. */
bool jf_curve_of_readings(const jf_readings *readings, jf_energy_curve *curve);

/* How many start at that time or before. */
size_t jf_curve_pieces_begun(const jf_energy_curve *curve, int64_t time_ns);

/* From the beginning of the curve. */
jf_integral jf_curve_until(const jf_energy_curve *curve, int64_t time_ns);

jf_integral jf_curve_between(const jf_energy_curve *curve, int64_t start_ns, int64_t end_ns);

#endif
