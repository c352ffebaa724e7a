/* Holding a variant's outputs to those in fp32. */
#ifndef JF_TUNE_JUDGE_H
#define JF_TUNE_JUDGE_H

#include "tune/tuner.h"

/* The worst of a sample's outputs. */
double jf_relative_error_of(const jf_tuner *t, jf_tensor *const *got, size_t sample);

jf_status jf_add_errors(jf_tuner *t, jf_tensor *const *got, size_t sample, jf_errors *errors);

/* Fills the variant's tuned_on or held_out. It runs them in its own batches, since a batch may get
 * another kernel. It stops early once the budget or the time limit is passed. */
jf_status jf_judge(jf_tuner *t, jf_variant *variant, bool on_held_out);

/* The figure to report: the worst sample's, or for top-1 agreement the mean. NaN with none. */
double jf_errors_figure(const jf_tuner *t, const jf_errors *errors);

/* Whether new inputs like these should be within the budget. Once other samples have shown that,
 * these only have to bear it out. */
bool jf_errors_fit(const jf_tuner *t, const jf_errors *errors, bool bears_out);

#endif
