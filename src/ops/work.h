/* How much a step has to do. */
#ifndef JF_OPS_WORK_H
#define JF_OPS_WORK_H

#include "ops/op.h"

/* A multiply-add is two operations, and products are counted as the graph spells them. Any other
 * step does one for each element of its largest operand. The bytes are those of its operands. */
typedef struct {
    double operations, bytes;
} jf_work;

jf_work jf_step_work(const jf_step *step);

/* For a node that its operator has evaluated. Any tensor may be NULL. */
jf_work jf_call_work(const jf_call *call);

#endif
