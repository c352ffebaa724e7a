/* The search for a device, a level of kernels, a count of threads and a batch size. */
#ifndef JF_TUNE_SETTING_H
#define JF_TUNE_SETTING_H

#include "tune/tuner.h"

/* The setting's precision is the coarsest that fits the budget on the tuning samples. */
jf_status jf_find_setting(jf_tuner *t, double until_share, jf_setting *setting);

#endif
