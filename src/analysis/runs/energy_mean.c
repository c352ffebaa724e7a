#include "analysis/runs/energy_mean.h"

#include <math.h>

void jf_energy_mean_add(jf_energy_mean *mean, jf_energy energy) {
    if (isnan(energy.joules))
        return;
    jf_moments_add(&mean->joules, energy.joules);
    jf_moments_add(&mean->net_joules, energy.net_joules);
    mean->can_be_negative |= energy.net_joules_low < 0;
    mean->below_j += energy.net_joules - energy.net_joules_low;
    mean->above_j += energy.net_joules_high - energy.net_joules;
}

void jf_energy_mean_pad(jf_energy_mean *mean, double absent_runs, double read_runs) {
    const double count = mean->joules.count,
                 runs = count > 0 ? fmin(count + absent_runs, read_runs) : 0;
    jf_moments_pad(&mean->joules, runs);
    jf_moments_pad(&mean->net_joules, runs);
}

/* Errors that differ between runs show in their spread, and shrink with their number. What is left
 * of a run's own margin must be common to all of them, and stays. */
jf_energy jf_energy_mean_of(const jf_energy_mean *mean, bool errors_are_common) {
    const double runs = mean->joules.count, net_j = mean->net_joules.mean;
    if (runs == 0)
        return (jf_energy){NAN, NAN, NAN, NAN};
    const double deviation_j = runs > 1 ? jf_moments_deviation(&mean->net_joules) : 0;
    const double chance_j = runs > 1 ? jf_student_95(runs - 1) * deviation_j / sqrt(runs) : 0;
    const double shown_j2 = errors_are_common ? 0 : jf_square(2 * deviation_j);
    const double below_j2 = fmax(jf_square(mean->below_j / runs) - shown_j2, 0);
    const double above_j2 = fmax(jf_square(mean->above_j / runs) - shown_j2, 0);
    const double low_j =
        runs > 1 ? net_j - sqrt(jf_square(chance_j) + below_j2) : net_j - mean->below_j;
    return (jf_energy){mean->joules.mean, net_j, mean->can_be_negative ? low_j : fmax(low_j, 0),
                       net_j + sqrt(jf_square(chance_j) + above_j2)};
}
