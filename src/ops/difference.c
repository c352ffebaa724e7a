#include "ops/difference.h"

#include <math.h>

#include "ops/numbers.h"

static inline void add_pair(jf_difference *sums, double got, double want) {
    if (!isfinite(want)) {
        sums->left_out++;
        return;
    }
    sums->error_squares += (got - want) * (got - want);
    sums->got_squares += got * got;
    sums->want_squares += want * want;
    sums->products += got * want;
}

jf_difference jf_difference_of(jf_type type, const void *got, const void *want, size_t count) {
    jf_difference sums = {0};
    for (size_t i = 0; i < count; i++) {
        if (type == JF_FLOAT32)
            add_pair(&sums, ((const float *)got)[i], ((const float *)want)[i]);
        else if (type == JF_STRING)
            add_pair(
                &sums,
                jf_elements_equal(type, (const jf_string *)got + i, (const jf_string *)want + i, 1),
                1);
        else
            add_pair(&sums, jf_number_real(jf_type_kind(type), jf_number_at(type, got, i)),
                     jf_number_real(jf_type_kind(type), jf_number_at(type, want, i)));
    }
    return sums;
}

jf_difference jf_tensor_difference(const jf_tensor *got, const jf_tensor *want) {
    if (got->type != want->type || !jf_shape_equal(&got->shape, &want->shape))
        return (jf_difference){INFINITY, INFINITY, 1, 0, 0};
    return jf_difference_of(got->type, got->data, want->data, jf_shape_count(&got->shape));
}

double jf_relative_error(jf_difference difference) {
    const double error = sqrt(difference.error_squares / difference.want_squares);
    if (difference.left_out && !isfinite(error))
        return NAN;
    return difference.error_squares == 0 ? 0 : isnan(error) ? INFINITY : error;
}

unsigned jf_faults_in(const jf_kernels *kernels, jf_type type, const void *data, size_t count) {
    if (jf_type_kind(type) != 'f' || (type == JF_FLOAT32 && isfinite(kernels->sum(count, data))))
        return 0;
    unsigned faults = 0;
    jf_number numbers[JF_NUMBER_BATCH];
    for (size_t first = 0; first < count; first += JF_NUMBER_BATCH) {
        const size_t batch = JF_MIN(count - first, JF_NUMBER_BATCH);
        jf_numbers_load(type, data, (ptrdiff_t)first, 1, batch, numbers);
        for (size_t i = 0; i < batch; i++)
            faults |= isnan(numbers[i].real)   ? JF_FAULT_NAN
                      : isinf(numbers[i].real) ? JF_FAULT_INFINITY
                                               : 0;
    }
    return faults;
}

static unsigned faults_in_all(const jf_kernels *kernels, const jf_tensor *const *tensors,
                              size_t count) {
    unsigned faults = 0;
    for (size_t i = 0; i < count; i++)
        if (tensors[i])
            faults |= jf_faults_in(kernels, tensors[i]->type, tensors[i]->data,
                                   jf_shape_count(&tensors[i]->shape));
    return faults;
}

unsigned jf_faults_between(const jf_kernels *kernels, const jf_tensor *const *inputs,
                           size_t input_count, jf_tensor *const *outputs, size_t output_count) {
    const unsigned faults = faults_in_all(kernels, (const jf_tensor *const *)outputs, output_count);
    const bool is_new = faults & JF_FAULT_INFINITY &&
                        !(faults_in_all(kernels, inputs, input_count) & JF_FAULT_INFINITY);
    return faults | (is_new ? JF_FAULT_OVERFLOW : 0);
}

static unsigned faults_of(const jf_value *value, const jf_kernels *kernels) {
    return jf_faults_in(kernels, value->type, value->data, jf_value_count(value));
}

/* A computed input may have been written over, so its own step's finding stands for it. */
static bool had_infinity(const jf_value *input, const jf_kernels *kernels) {
    while (input->producer && input->producer->is_view && input->producer->inputs[0])
        input = input->producer->inputs[0];
    const bool is_readable = input->data && !input->is_disposable;
    return JF_FAULT_INFINITY & (input->producer ? input->faults
                                : is_readable   ? faults_of(input, kernels)
                                                : 0);
}

void jf_step_inspect(const jf_step *step, const jf_kernels *kernels) {
    for (size_t o = 0; o < step->output_count; o++) {
        const unsigned faults = faults_of(step->outputs[o], kernels);
        bool is_new = faults & JF_FAULT_INFINITY;
        for (size_t i = 0; is_new && i < step->input_count; i++)
            is_new = !step->inputs[i] || !had_infinity(step->inputs[i], kernels);
        step->outputs[o]->faults = faults | (is_new ? JF_FAULT_OVERFLOW : 0);
    }
}

static jf_status compare_run(const jf_step *step, const jf_context *context, jf_error *err) {
    (void)context;
    (void)err;
    const jf_value *got = step->inputs[0], *want = step->inputs[1];
    ((jf_compare_params *)step->params)->error =
        jf_relative_error(jf_difference_of(got->type, got->data, want->data, jf_value_count(got)));
    return JF_OK;
}

const jf_op jf_op_compare = {"Compare", .run = compare_run,
                             .params_bytes = sizeof(jf_compare_params)};
