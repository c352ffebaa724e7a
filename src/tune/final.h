/* The last race, and the plan of its winner. */
#ifndef JF_TUNE_FINAL_H
#define JF_TUNE_FINAL_H

#include "tune/tuner.h"

/* Sets the mixed variant, which may be NULL, against each single precision and against no plan. */
jf_status jf_hold_final(jf_tuner *t, jf_setting setting, jf_variant *mixed);

#endif
