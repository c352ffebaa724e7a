/* How far one result is from another, and what in it is not a number. */
#ifndef JF_OPS_DIFFERENCE_H
#define JF_OPS_DIFFERENCE_H

#include "ops/op.h"

/* Sums over the elements that are finite in what is wanted. A string counts as 1 or, where it
 * differs, as 0. */
typedef struct {
    double error_squares, got_squares, want_squares, products;
    size_t left_out;
} jf_difference;

jf_difference jf_difference_of(jf_type type, const void *got, const void *want, size_t count);

/* Tensors of different shapes are infinitely far apart. */
jf_difference jf_tensor_difference(const jf_tensor *got, const jf_tensor *want);

/* A result that is not finite is infinitely wrong. But where what is wanted is not finite either,
 * and that has spread or left nothing to compare, the error is NaN. */
double jf_relative_error(jf_difference difference);

/* Bits. The last is an infinity that no input had. */
enum { JF_FAULT_NAN = 1, JF_FAULT_INFINITY = 2, JF_FAULT_OVERFLOW = 4 };

/* Gives the first two. */
unsigned jf_faults_in(const jf_kernels *kernels, jf_type type, const void *data, size_t count);

/* Those of the outputs, with overflows. Any tensor may be NULL. */
unsigned jf_faults_between(const jf_kernels *kernels, const jf_tensor *const *inputs,
                           size_t input_count, jf_tensor *const *outputs, size_t output_count);

/* Sets the faults of a step's outputs, just after it has run. Those of the steps before it must
 * have been set in the same run. */
void jf_step_inspect(const jf_step *step, const jf_kernels *kernels);

/* Its inputs are the result of a step, and that of its twin in fp32. */
extern const jf_op jf_op_compare;
typedef struct {
    const jf_step *checked;
    double error; /* In the latest run. */
} jf_compare_params;

#endif
