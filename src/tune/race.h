/* Measuring variants against each other. */
#ifndef JF_TUNE_RACE_H
#define JF_TUNE_RACE_H

#include "tune/tuner.h"

/* They take turns until this share of the time, or until they have had enough. It sets the seconds
 * of each, and with finds_joules its joules. Those that there is no time for get NaN. */
jf_status jf_race(jf_tuner *t, jf_variant_list entrants, double until_share, bool finds_joules);

/* What the goal would have least of; infinite if it is not known. */
double jf_cost_of(const jf_tuner *t, const jf_variant *variant);

#endif
