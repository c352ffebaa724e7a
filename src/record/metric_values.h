/* A metric is recorded as values whose subject is its name. Their quantity is one of the first two
 * texts, and that label's type is one of the last two, or empty. */
#ifndef JF_RECORD_METRIC_VALUES_H
#define JF_RECORD_METRIC_VALUES_H

#define JF_METRIC_QUANTITY "metric"
#define JF_METRIC_NOT_FINITE "metric_not_finite"
#define JF_METRIC_HIGHER "higher"
#define JF_METRIC_LOWER "lower"

#endif
