/* Det, by Gaussian elimination with partial pivoting. */
#include <math.h>

#include "ops/infer.h"
#include "ops/numbers.h"

static size_t side_of(const jf_step *step) {
    const jf_shape *shape = &step->inputs[0]->shape;
    return (size_t)shape->dims[shape->rank - 1];
}

static jf_status determinant_infer(jf_step *step, jf_error *err) {
    const jf_shape *from = &step->inputs[0]->shape;
    JF_TRY(jf_require_kinds(step->inputs[0], "f", "floats", err));
    if (from->rank < 2 || from->dims[from->rank - 1] != from->dims[from->rank - 2])
        return jf_fail(err, JF_BAD_MODEL, "the matrices of %s are not square",
                       jf_shape_format(from).text);
    step->thread_scratch_bytes = side_of(step) * side_of(step) * sizeof(double);
    step->outputs[0]->type = step->inputs[0]->type;
    return jf_shape_set(&step->outputs[0]->shape, from->rank - 2, from->dims, err);
}

static double eliminate(double *matrix, size_t side) {
    long double product = 1;
    for (size_t k = 0; k < side; k++) {
        double *top = matrix + k * side, *pivot = top, *end = matrix + side * side;
        for (double *row = top + side; row < end; row += side)
            if (fabs(row[k]) > fabs(pivot[k]) || isnan(row[k]))
                pivot = row;
        for (size_t j = k; pivot != top && j < side; j++) {
            const double swapped = top[j];
            top[j] = pivot[j];
            pivot[j] = swapped;
        }
        product *= pivot == top ? top[k] : -top[k];
        for (double *row = top + side; row < end; row += side) {
            const double factor = top[k] == 0 ? 0 : row[k] / top[k];
            for (size_t j = k + 1; j < side; j++)
                row[j] -= factor * top[j];
        }
    }
    return (double)product;
}

static void find_determinants(void *context, size_t begin, size_t end, int thread) {
    const jf_job *job = context;
    const jf_value *x = job->step->inputs[0];
    const size_t side = side_of(job->step);
    double *matrix = jf_thread_scratch(job->step, job->context, thread);
    for (size_t i = begin; i < end; i++) {
        jf_convert(x->type, (const char *)x->data + i * side * side * jf_type_bytes(x->type),
                   side * side, JF_FLOAT64, matrix);
        jf_numbers_store('f', &(jf_number){.real = eliminate(matrix, side)}, 1, x->type,
                         job->step->outputs[0]->data, (ptrdiff_t)i);
    }
}

static jf_status determinant_run(const jf_step *step, const jf_context *context, jf_error *err) {
    (void)err;
    jf_step_parallel(step, context, jf_value_count(step->outputs[0]), side_of(step) * side_of(step),
                     find_determinants);
    return JF_OK;
}

const jf_op jf_determinant_ops[] = {
    {"Det", 1, 1, determinant_infer, .run = determinant_run},
    {0},
};
