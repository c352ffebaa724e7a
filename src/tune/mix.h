/* The search for a precision and a kernel for each product. */
#ifndef JF_TUNE_MIX_H
#define JF_TUNE_MIX_H

#include "tune/tuner.h"

/* The variant has passed on the held-out samples. It is NULL if none was found that gains. */
jf_status jf_find_mix(jf_tuner *t, jf_setting setting, double until_share, jf_variant **mixed);

#endif
