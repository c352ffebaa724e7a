/* Tests of whether two means differ. */
#ifndef JF_ANALYSIS_RUNS_SIGNIFICANCE_H
#define JF_ANALYSIS_RUNS_SIGNIFICANCE_H

#include <stdbool.h>
#include <stddef.h>

/* The chance of a Student's t at least this far from zero, on either side. */
double jf_student_p_value(double t, double degrees_of_freedom);

/* A mean of runs. */
typedef struct {
    double mean, runs;
    double deviation;          /* Of one run. */
    double degrees_of_freedom; /* Of that deviation. */
} jf_sampled_mean;

typedef struct {
    double difference, margin; /* The second less the first, and half of its 95% interval. */
    double p_value;
} jf_test_result;

/* Student's test where the sides have as many runs, since it then hardly minds if one varies more.
 * Otherwise Welch's. */
jf_test_result jf_t_test(jf_sampled_mean first, jf_sampled_mean second);

/* The mean without the highest and the lowest fifth, from six values on. It sorts them. */
double jf_trimmed_mean(double *values, size_t count);

/* Yuen's test of whether the trimmed mean of the pairs' differences is zero. A shared machine
 * disturbs a few runs greatly, and would drown Student's. It sorts them, and needs two. */
jf_test_result jf_paired_test(double *differences, size_t count);

typedef struct {
    double p_value, weight; /* The weight is above zero, and must not depend on the outcome. */
    double *adjusted;
} jf_weighted_test;

/* Holm's method with weights: the chance that any true null gets an adjusted value under x is at
 * most x. It reorders the tests. */
void jf_holm_adjust(jf_weighted_test *tests, size_t count);

#endif
