/* The two loads of `jouleflow sensors --check`. */
#ifndef JF_METER_CHECK_LOADS_H
#define JF_METER_CHECK_LOADS_H

#include "analysis/machine/agreement.h"
#include "base/ticker.h"

/* The names of their spans. */
extern const char *const jf_load_names[JF_LOAD_COUNT][JF_PHASE_COUNT];

/* Runs both phases on the calling thread, and fills in each cpu_share. */
jf_status jf_loads_run(double seconds, const jf_ticker *ticker, jf_load_powers *powers,
                       jf_error *err);

#endif
