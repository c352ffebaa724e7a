/* The idle power of a recording whose calls were each preceded by a wait. */
#ifndef JF_ANALYSIS_FIT_DIRECT_BASELINE_H
#define JF_ANALYSIS_FIT_DIRECT_BASELINE_H

#include "analysis/fit/baseline.h"
#include "analysis/readings/energy_curve.h"

/* The curve must have a piece. The baseline is not measured if there are calls, and none follows a
 * wait. False with no memory. */
bool jf_direct_baseline_find(const jf_recording *recording, const jf_energy_curve *curve,
                             jf_baseline *baseline);

#endif
