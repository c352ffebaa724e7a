#include "analysis/machine/agreement.h"

#include <math.h>

/* With less, the heavy load was not the same load throughout, so its watts need not agree. */
static const double LEAST_CPU_SHARE = 0.95;

bool jf_load_powers_overlap(jf_load_power a, jf_load_power b) {
    return a.low_watts <= b.high_watts && b.low_watts <= a.high_watts;
}

jf_agreement jf_agreement_judge(const jf_load_powers *powers) {
    const jf_load_power *heavy = powers->of[JF_HEAVY], *light = powers->of[JF_LIGHT];
    bool known = true, undisturbed = true, apart = true;
    for (int phase = 0; phase < JF_PHASE_COUNT; phase++) {
        known &= !isnan(heavy[phase].watts + light[phase].watts);
        undisturbed &= heavy[phase].cpu_share >= LEAST_CPU_SHARE;
        apart &= heavy[phase].low_watts > light[phase].high_watts;
    }
    if (!known)
        return (jf_agreement){JF_CHECK_INCONCLUSIVE,
                              "no CPU sensor gave readings, and an estimate cannot be checked"};
    if (!undisturbed)
        return (jf_agreement){JF_CHECK_INCONCLUSIVE,
                              "other programs took the CPU from the heavy load; try when the "
                              "machine is idle"};
    /* This comes before the widths: narrow intervals that smear the loads together are wrong. */
    for (int load = 0; load < JF_LOAD_COUNT; load++)
        if (!jf_load_powers_overlap(powers->of[load][JF_IN_BLOCKS],
                                    powers->of[load][JF_INTERLEAVED]))
            return (jf_agreement){JF_CHECK_DISAGREE,
                                  "short calls do not get the watts of long ones here, so trust "
                                  "their figures less than their intervals say"};
    if (!apart)
        return (jf_agreement){JF_CHECK_INCONCLUSIVE,
                              "the intervals do not tell the two loads apart; try more --seconds"};
    return (jf_agreement){JF_CHECK_AGREE,
                          "calls below the sensor's tick get the same watts as long ones"};
}
