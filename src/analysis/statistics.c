#include "analysis/statistics.h"

#include <math.h>
#include <stdlib.h>

static int compare_doubles(const void *left, const void *right) {
    const double a = *(const double *)left, b = *(const double *)right;
    return (a > b) - (a < b);
}

void jf_sort(double *values, size_t count) {
    qsort(values, count, sizeof *values, compare_doubles);
}

double jf_quantile(double *values, size_t count, double share) {
    jf_sort(values, count);
    const double position = share * (double)(count - 1);
    const size_t below = (size_t)position, above = below + (below + 1 < count);
    return values[below] + (position - (double)below) * (values[above] - values[below]);
}

double jf_student_95(double degrees_of_freedom) {
    if (degrees_of_freedom <= 1)
        return 12.706;
    /* The Cornish-Fisher series around the normal quantile. */
    const double x = 1 / degrees_of_freedom;
    return 1.959964 + x * (2.372272 + x * (2.822499 + x * (2.555850 + x * 1.589534)));
}

void jf_moments_add(jf_moments *moments, double value) {
    const double step = value - moments->mean;
    moments->mean += step / ++moments->count;
    moments->squares += step * (value - moments->mean);
}

void jf_moments_pad(jf_moments *moments, double count) {
    if (moments->count >= count)
        return;
    const double share = moments->count / count;
    moments->squares += jf_square(moments->mean) * moments->count * (1 - share);
    moments->mean *= share;
    moments->count = count;
}

double jf_moments_deviation(const jf_moments *moments) {
    return moments->count > 1 ? sqrt(moments->squares / (moments->count - 1)) : NAN;
}
