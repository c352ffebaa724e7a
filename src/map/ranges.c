#include "map/ranges.h"

static size_t end_of(jf_range range) {
    return range.first + range.count;
}

bool jf_ranges_add(jf_ranges *ranges, jf_range range) {
    if (!jf_array_push(ranges, range))
        return false;
    jf_range *items = ranges->items;
    for (size_t i = ranges->count - 1; i > 0 && items[i - 1].first > range.first; i--) {
        items[i] = items[i - 1];
        items[i - 1] = range;
    }
    size_t last = 0;
    for (size_t i = 1; i < ranges->count; i++) {
        if (end_of(items[last]) == items[i].first)
            items[last].count += items[i].count;
        else
            items[++last] = items[i];
    }
    ranges->count = last + 1;
    return true;
}

jf_range jf_ranges_next_gap(const jf_ranges *ranges, size_t first, size_t end) {
    for (size_t i = 0; i < ranges->count; i++) {
        if (ranges->items[i].first > first)
            return (jf_range){first, ranges->items[i].first - first};
        if (end_of(ranges->items[i]) > first)
            first = end_of(ranges->items[i]);
    }
    return (jf_range){first, end - first};
}
