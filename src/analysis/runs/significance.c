#include "analysis/runs/significance.h"

#include <math.h>
#include <stdlib.h>

#include "analysis/statistics.h"

/* The regularised incomplete beta function, for x below its mean or near it. Its continued fraction
 * (DLMF 8.17.22) is summed from a depth at which it has converged. */
static double incomplete_beta(double x, double a, double b) {
    double tail = 1;
    for (int m = 300; m >= 0; m--) {
        tail = 1 + (m + 1) * (b - m - 1) * x / ((a + 2 * m + 1) * (a + 2 * m + 2)) / tail;
        tail = 1 - (a + m) * (a + b + m) * x / ((a + 2 * m) * (a + 2 * m + 1)) / tail;
    }
    int sign;
    const double log_beta = lgamma_r(a, &sign) + lgamma_r(b, &sign) - lgamma_r(a + b, &sign);
    return exp(a * log(x) + b * log1p(-x) - log_beta) / (a * tail);
}

double jf_student_p_value(double t, double degrees_of_freedom) {
    const double a = degrees_of_freedom / 2, x = degrees_of_freedom / (degrees_of_freedom + t * t);
    return x < (a + 1) / (a + 2.5) ? incomplete_beta(x, a, 0.5)
                                   : 1 - incomplete_beta(1 - x, 0.5, a);
}

jf_test_result jf_t_test(jf_sampled_mean first, jf_sampled_mean second) {
    const double a = jf_square(first.deviation) / first.runs,
                 b = jf_square(second.deviation) / second.runs;
    const double difference = second.mean - first.mean;
    if (!(a + b > 0))
        return (jf_test_result){difference, 0, difference == 0};
    const double freedom = first.runs == second.runs
                               ? first.degrees_of_freedom + second.degrees_of_freedom
                               : 1 / (jf_square(a / (a + b)) / first.degrees_of_freedom +
                                      jf_square(b / (a + b)) / second.degrees_of_freedom);
    const double error = sqrt(a + b);
    return (jf_test_result){difference, jf_student_95(freedom < 2 ? 1 : freedom) * error,
                            jf_student_p_value(difference / error, freedom)};
}

static size_t trimmed_count(size_t count) {
    return count < 6 ? 0 : count / 5;
}

double jf_trimmed_mean(double *values, size_t count) {
    jf_sort(values, count);
    jf_moments kept = {0};
    for (size_t i = trimmed_count(count); i < count - trimmed_count(count); i++)
        jf_moments_add(&kept, values[i]);
    return kept.mean;
}

jf_test_result jf_paired_test(double *differences, size_t count) {
    const double mean = jf_trimmed_mean(differences, count);
    const size_t cut = trimmed_count(count);
    jf_moments clamped = {0};
    for (size_t i = 0; i < count; i++)
        jf_moments_add(&clamped,
                       fmin(fmax(differences[i], differences[cut]), differences[count - 1 - cut]));
    const double kept = (double)(count - 2 * cut);
    const double error = sqrt(clamped.squares / (kept * (kept - 1)));
    if (!(error > 0))
        return (jf_test_result){mean, 0, mean == 0};
    return (jf_test_result){mean, jf_student_95(kept - 1) * error,
                            jf_student_p_value(mean / error, kept - 1)};
}

static int compare_tests(const void *left, const void *right) {
    const jf_weighted_test *a = left, *b = right;
    const double x = a->p_value / a->weight, y = b->p_value / b->weight;
    return (x > y) - (x < y);
}

void jf_holm_adjust(jf_weighted_test *tests, size_t count) {
    qsort(tests, count, sizeof *tests, compare_tests);
    double later_weight = 0, highest = 0;
    for (size_t i = count; i-- > 0;) {
        later_weight += tests[i].weight;
        *tests[i].adjusted = fmin(tests[i].p_value * later_weight / tests[i].weight, 1);
    }
    for (size_t i = 0; i < count; i++)
        *tests[i].adjusted = highest = fmax(highest, *tests[i].adjusted);
}
