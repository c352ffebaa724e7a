/* The samples' outputs in fp32. */
#ifndef JF_TUNE_REFERENCES_H
#define JF_TUNE_REFERENCES_H

#include "tune/tuner.h"

/* Runs t->before on as many samples as fit until this share of the time, and on two at least. It
 * drops those that could show no error, or that repeat another. */
jf_status jf_make_references(jf_tuner *t, double until_share);

/* Keeps no more samples than can be judged several times over in the time that is left. */
void jf_thin_references(jf_tuner *t, double sample_s);

/* Why the graph cannot take its samples in batches; or NULL if it can. */
jf_status jf_find_batching_obstacle(jf_tuner *t, const char **obstacle);

#endif
