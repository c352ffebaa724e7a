/* Which units of work are finished. */
#ifndef JF_MAP_RANGES_H
#define JF_MAP_RANGES_H

#include "base/array.h"

typedef struct {
    size_t first, count;
} jf_range;

/* In order, and none touches the next. */
typedef JF_ARRAY(jf_range) jf_ranges;

/* The range must overlap none of them. False with no memory. */
bool jf_ranges_add(jf_ranges *ranges, jf_range range);

/* The first stretch from first up to end that is in none of them. Its count is 0 if there is none.
 */
jf_range jf_ranges_next_gap(const jf_ranges *ranges, size_t first, size_t end);

#endif
