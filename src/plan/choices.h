/* How each operator of a session is to run. Choices may change while other threads plan. */
#ifndef JF_PLAN_CHOICES_H
#define JF_PLAN_CHOICES_H

#include "ops/op.h"

struct jf_choices {
    jf_precision precision; /* Of the operators that are not listed. */
    /* Every MatMul, Gemm and Conv, at any depth, in the order of their names. */
    JF_ARRAY(struct jf_changing_choice {
        const char *node;
        _Atomic jf_precision precision;
        _Atomic jf_kernel_choice kernel;
    })
    listed;
    bool may_change, are_checked; /* After the first run; and against fp32, by the monitor. */
    _Atomic unsigned changes;     /* A plan that was made at another count is out of date. */
};

/* The graph must outlive the choices, which must be freed even if this fails. */
jf_status jf_choices_init(jf_choices *choices, const jf_graph *graph, jf_precision precision,
                          jf_error *err);

void jf_choices_free(jf_choices *choices);

/* NULL choices give fp32. */
jf_choice jf_choices_get(const jf_choices *choices, const char *node);

/* Whether any operator is to run in less than fp32. */
bool jf_choices_reduce(const jf_choices *choices);

/* What a choice is checked against. A direct convolution is the most exact, and the smallest. */
static inline jf_choice jf_reference_choice(jf_choice choice) {
    return choice.precision == JF_PRECISION_FP32
               ? choice
               : (jf_choice){choice.node, JF_PRECISION_FP32, JF_KERNEL_DIRECT};
}

/* Tells a step how it is to run in a plan of the context's form. */
void jf_step_choose(jf_step *step, const jf_context *context);

jf_status jf_choices_set(jf_choices *choices, jf_choice choice, jf_error *err);

#endif
