#include "runtime/monitor/drift.h"

#include "base/size.h"

enum { HIGH_BLOCKS = 2 };

float jf_median_of(float *values, size_t count) {
    /* There are few, and qsort may allocate. */
    for (size_t i = 1; i < count; i++) {
        const float value = values[i];
        size_t place = i;
        for (; place > 0 && values[place - 1] > value; place--)
            values[place] = values[place - 1];
        values[place] = value;
    }
    return values[(count - 1) / 2];
}

bool jf_drift_add(jf_drift *drift, jf_drift_rule rule, double value) {
    const size_t place = drift->filled;
    drift->block[place] = (float)value;
    drift->filled = (uint8_t)((place + 1) % rule.block_values);
    if (drift->filled)
        return false;
    drift->median = jf_median_of(drift->block, rule.block_values);
    if (drift->learnt < JF_BASELINE_BLOCKS) {
        drift->first_medians[drift->learnt++] = drift->median;
        drift->baseline = jf_median_of(drift->first_medians, drift->learnt);
        return false;
    }
    const bool is_high = drift->median > rule.factor * drift->baseline &&
                         drift->median > drift->baseline + rule.least_rise;
    drift->blocks_above = is_high ? (uint8_t)JF_MIN(drift->blocks_above + 1, HIGH_BLOCKS + 1) : 0;
    return drift->blocks_above == HIGH_BLOCKS;
}
