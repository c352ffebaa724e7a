#ifndef JF_ANALYSIS_STATISTICS_H
#define JF_ANALYSIS_STATISTICS_H

#include <stddef.h>

/* Into rising order. */
void jf_sort(double *values, size_t count);

/* The value below which this share of them lies. It sorts them, and there must be at least one. */
double jf_quantile(double *values, size_t count, double share);

/* The half-width of a 95% interval in standard errors, by Student's t. Good to 2% at one degree of
 * freedom, and from two up. */
double jf_student_95(double degrees_of_freedom);

/* A zeroed one has seen no values. */
typedef struct {
    double count, mean, squares;
} jf_moments;

void jf_moments_add(jf_moments *moments, double value);

/* Adds zeros until there are count values. */
void jf_moments_pad(jf_moments *moments, double count);

/* The sample's standard deviation; NaN with fewer than two values. */
double jf_moments_deviation(const jf_moments *moments);

static inline double jf_square(double value) {
    return value * value;
}

#endif
