/* Noticing that a series has risen above its own baseline, and stayed there. */
#ifndef JF_RUNTIME_MONITOR_DRIFT_H
#define JF_RUNTIME_MONITOR_DRIFT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { JF_MOST_BLOCK_VALUES = 8, JF_BASELINE_BLOCKS = 3 };

/* Values are taken in blocks, whose medians ignore a stray one. The first few blocks give the
 * baseline. A zeroed one is new. */
typedef struct {
    float block[JF_MOST_BLOCK_VALUES], first_medians[JF_BASELINE_BLOCKS];
    float baseline, median; /* The second is of the latest block. */
    uint8_t filled, learnt, blocks_above;
} jf_drift;

typedef struct {
    size_t block_values;
    double factor;     /* A block is high if it is over this many times the baseline, */
    double least_rise; /* and above it by more than this. */
} jf_drift_rule;

/* True once for each rise: when a second block in a row is high. */
bool jf_drift_add(jf_drift *drift, jf_drift_rule rule, double value);

/* Sorts the values, of which there is one at least. Between two, it gives the lower. */
float jf_median_of(float *values, size_t count);

#endif
