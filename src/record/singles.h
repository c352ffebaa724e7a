/* A chunk that reaches out of the summed time stays in the file whole. So after loading, what the
 * sums hold already is taken out of the single spans and samples. */
#ifndef JF_RECORD_SINGLES_H
#define JF_RECORD_SINGLES_H

#include "record/recording.h"

/* The spans must be sorted, and stay so. Series of anything but energy and power get a sample for
 * each interval. False with no memory. */
bool jf_cut_singles_around_sums(jf_recording *recording);

/* Keeps the GPU work that was launched in an interval, or that which was not. */
void jf_keep_launches(jf_gpu_trace *trace, int64_t start_ns, int64_t end_ns, bool inside);

#endif
