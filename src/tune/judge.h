/* Holding a variant's outputs to those in fp32. */
#ifndef JF_TUNE_JUDGE_H
#define JF_TUNE_JUDGE_H

#include "tune/tuner.h"

/* Runs t->before on as many samples as fit until this share of the time, and two at least. */
jf_status jf_make_references(jf_tuner *t, double until_share);

/* Of the variant's latest run, which was of this sample: the worst of its outputs. */
double jf_relative_error_of(const jf_tuner *t, const jf_variant *variant, size_t sample);

/* Fills the variant's tuned_on or held_out. It stops early once the budget is passed. */
jf_status jf_judge(jf_tuner *t, jf_variant *variant, bool on_held_out);

/* The figure to report: the worst sample's, or for top-1 agreement the mean. NaN with none. */
double jf_errors_figure(const jf_tuner *t, const jf_errors *errors);

/* Whether new inputs like these should be within the budget. */
bool jf_errors_fit(const jf_tuner *t, const jf_errors *errors, bool are_held_out);

/* Whether the graph gives a batch's samples the outputs that it gives them one by one. */
jf_status jf_judge_batching(jf_tuner *t, bool *works);

#endif
