#include "ops/op.h"

#include <string.h>

#include "base/pages.h"

/* Each family is a list that ends with a nameless entry. */
#define FAMILY(name) extern const jf_op jf_##name##_ops[];
#include "ops/families.inc"
#undef FAMILY

static const jf_op *const families[] = {
#define FAMILY(name) jf_##name##_ops,
#include "ops/families.inc"
#undef FAMILY
};

const jf_op *jf_op_find(const char *name) {
    for (size_t i = 0; i < JF_COUNT_OF(families); i++)
        for (const jf_op *op = families[i]; op->name; op++)
            if (strcmp(op->name, name) == 0)
                return op;
    return NULL;
}

const jf_op *jf_op_at(size_t index) {
    for (size_t i = 0; i < JF_COUNT_OF(families); i++)
        for (const jf_op *op = families[i]; op->name; op++)
            if (index-- == 0)
                return op;
    return NULL;
}

const char *jf_operator_name(size_t index) {
    const jf_op *op = jf_op_at(index);
    return op ? op->name : NULL;
}

bool jf_op_multiplies(const jf_op *op) {
    return strcmp(op->name, "MatMul") == 0 || strcmp(op->name, "Gemm") == 0 ||
           strcmp(op->name, "Conv") == 0;
}

bool jf_op_reads_elements(const jf_op *op, size_t input) {
    return !op->reads_only_shapes && !jf_input_in(op->type_inputs, input);
}

size_t jf_step_scratch_bytes(const jf_step *step, int threads) {
    return jf_round_up(step->scratch_bytes, JF_CACHE_LINE_BYTES) +
           jf_round_up(step->thread_scratch_bytes, JF_CACHE_LINE_BYTES) * (size_t)threads;
}

void jf_step_parallel(const jf_step *step, const jf_context *context, size_t count,
                      size_t item_elements, jf_loop_body *body) {
    jf_job job = {step, context};
    if (count == 1)
        body(&job, 0, 1, 0);
    else
        jf_parallel_for(context->pool, count, JF_ELEMENTS_PER_PIECE / JF_MAX(item_elements, 1),
                        body, &job);
}
