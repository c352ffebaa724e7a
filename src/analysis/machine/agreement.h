/* The verdict of `jouleflow sensors --check`. */
#ifndef JF_ANALYSIS_MACHINE_AGREEMENT_H
#define JF_ANALYSIS_MACHINE_AGREEMENT_H

#include "jouleflow/calibration.h"

enum { JF_HEAVY, JF_LIGHT, JF_LOAD_COUNT };
enum { JF_IN_BLOCKS, JF_INTERLEAVED, JF_PHASE_COUNT };

/* Above idle, with its 95% interval; NaN if it was not measured. */
typedef struct {
    double watts, low_watts, high_watts;
    double cpu_share; /* Of its time, in which the load had a CPU. */
} jf_load_power;

typedef struct {
    jf_load_power of[JF_LOAD_COUNT][JF_PHASE_COUNT];
} jf_load_powers;

typedef struct {
    jf_check_verdict verdict;
    const char *reason;
} jf_agreement;

bool jf_load_powers_overlap(jf_load_power a, jf_load_power b);

jf_agreement jf_agreement_judge(const jf_load_powers *powers);

#endif
