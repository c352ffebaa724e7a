#ifndef JF_ANALYSIS_STATISTICS_H
#define JF_ANALYSIS_STATISTICS_H

#include <stddef.h>

/* The value below which this share of them lies. It sorts them, and there must be at least one. */
double jf_quantile(double *values, size_t count, double share);

/* The half-width of a 95% interval in standard errors, by Student's t. Good to 2% from two degrees
 * of freedom up. */
double jf_student_95(double degrees_of_freedom);

static inline double jf_square(double value) {
    return value * value;
}

#endif
