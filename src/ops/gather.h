/* What gathering and scattering share: input 1 of a step picks elements of its input 0. */
#ifndef JF_OPS_GATHER_H
#define JF_OPS_GATHER_H

#include "ops/infer.h"
#include "ops/walk.h"

/* A run of count elements: where it starts in the data, and among all those that are picked. */
typedef void jf_pick_visitor(const jf_job *job, size_t in_data, size_t in_picked, size_t count);

/* Each index is a place along the node's axis. The visits are in order, after every index has been
 * checked. */
jf_status jf_infer_elements(jf_step *step, jf_shape *picked, jf_error *err);
jf_status jf_visit_elements(const jf_job *job, jf_pick_visitor *visit, jf_error *err);

/* The same where the last axis of the indices is a tuple, which picks a slice within its batch. */
jf_status jf_infer_tuples(jf_step *step, int64_t batch_rank, jf_shape *picked, jf_error *err);
jf_status jf_visit_tuples(const jf_job *job, int batch_rank, jf_pick_visitor *visit, jf_error *err);

#endif
