/* Giving values offsets, such that those which are alive at the same time do not overlap. */
#ifndef JF_PLAN_OFFSETS_H
#define JF_PLAN_OFFSETS_H

#include "ops/op.h"

/* The values are in the order of their first waves, which count from 1. Gives where the highest
 * ends. False with no memory. */
bool jf_assign_offsets(jf_value *const *values, size_t count, size_t *end);

#endif
