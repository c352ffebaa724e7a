#include "ops/op.h"

#include <string.h>

#include "base/pages.h"

/* Each family is a list that ends with a nameless entry. */
extern const jf_op jf_binary_ops[], jf_conv_ops[], jf_generator_ops[], jf_matmul_ops[],
    jf_movement_ops[], jf_normalize_ops[], jf_pooling_ops[], jf_reduce_ops[], jf_unary_ops[],
    jf_view_ops[];

const jf_op *jf_op_find(const char *name) {
    static const jf_op *const families[] = {
        jf_binary_ops,    jf_conv_ops,    jf_generator_ops, jf_matmul_ops, jf_movement_ops,
        jf_normalize_ops, jf_pooling_ops, jf_reduce_ops,    jf_unary_ops,  jf_view_ops,
    };
    for (size_t i = 0; i < JF_COUNT_OF(families); i++)
        for (const jf_op *op = families[i]; op->name; op++)
            if (strcmp(op->name, name) == 0)
                return op;
    return NULL;
}

size_t jf_step_scratch_bytes(const jf_step *step, int threads) {
    return jf_round_up(step->scratch_bytes, JF_CACHE_LINE_BYTES) +
           jf_round_up(step->thread_scratch_bytes, JF_CACHE_LINE_BYTES) * (size_t)threads;
}

void jf_step_parallel(const jf_step *step, const jf_context *context, size_t count,
                      size_t item_elements, jf_loop_body *body) {
    jf_parallel_for(context->pool, count, JF_ELEMENTS_PER_PIECE / JF_MAX(item_elements, 1), body,
                    &(jf_job){step, context});
}
