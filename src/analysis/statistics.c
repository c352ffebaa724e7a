#include "analysis/statistics.h"

#include <stdlib.h>

static int compare_doubles(const void *left, const void *right) {
    const double a = *(const double *)left, b = *(const double *)right;
    return (a > b) - (a < b);
}

double jf_quantile(double *values, size_t count, double share) {
    qsort(values, count, sizeof *values, compare_doubles);
    const double position = share * (double)(count - 1);
    const size_t below = (size_t)position, above = below + (below + 1 < count);
    return values[below] + (position - (double)below) * (values[above] - values[below]);
}

double jf_student_95(double degrees_of_freedom) {
    /* The Cornish-Fisher series around the normal quantile. */
    const double x = 1 / degrees_of_freedom;
    return 1.959964 + x * (2.372272 + x * (2.822499 + x * (2.555850 + x * 1.589534)));
}
