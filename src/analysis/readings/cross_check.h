/* A sensor that gives both an energy counter and a power gauge. */
#ifndef JF_ANALYSIS_READINGS_CROSS_CHECK_H
#define JF_ANALYSIS_READINGS_CROSS_CHECK_H

#include "analysis/readings/readings.h"

typedef struct {
    double counter_joules, gauge_joules; /* Over the time that both cover. */
    bool disagree;
} jf_cross_check;

jf_cross_check jf_compare_counter_and_gauge(const jf_readings *counter, const jf_readings *gauge);

/* Fills the counter's gaps from the gauge, where that has readings. False with no memory. */
bool jf_bridge_gaps(jf_readings *counter, const jf_readings *gauge, double *bridged_s);

#endif
