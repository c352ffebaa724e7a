/* A counter that is read less often than it updates is stale by an unknown part of an update, and
 * that is most of its noise. But it updates on a steady clock, so the staleness is a sawtooth in
 * the time of the read. Where the residuals show that sawtooth, its phase gives the true edges. */
#ifndef JF_ANALYSIS_FIT_UPDATE_CLOCK_H
#define JF_ANALYSIS_FIT_UPDATE_CLOCK_H

#include "analysis/fit/fit.h"

/* Whether any edge is blurred by a whole update, so that the search could help. */
bool jf_could_lock_to_updates(const jf_readings *readings, int64_t update_ns);

/* Moves the edges of the readings, to which the fit was made, wherever the phase is clear. */
void jf_lock_to_updates(const jf_fit *fit, double update_s, jf_readings *readings);

#endif
