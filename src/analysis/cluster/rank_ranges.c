#include "analysis/cluster/rank_ranges.h"

#include <stdlib.h>

#include "base/size.h"

enum { LONGEST_TEXT = 200 };
static const char MORE[] = " and more";

static int compare_ranks(const void *left, const void *right) {
    const int64_t a = *(const int64_t *)left, b = *(const int64_t *)right;
    return (a > b) - (a < b);
}

void jf_rank_list_sort(jf_rank_list *list) {
    if (list->count == 0)
        return;
    qsort(list->items, list->count, sizeof *list->items, compare_ranks);
    size_t kept = 1;
    for (size_t i = 1; i < list->count; i++)
        if (list->items[i] != list->items[kept - 1])
            list->items[kept++] = list->items[i];
    list->count = kept;
}

static void write_range(int64_t first, int64_t last, jf_line line) {
    if (strlen(line) > LONGEST_TEXT) {
        jf_line_append(line, "%s", strstr(line, MORE) ? "" : MORE);
        return;
    }
    jf_line_append(line, "%s%lld", *line ? ", " : "", (long long)first);
    if (last > first)
        jf_line_append(line, "-%lld", (long long)last);
}

void jf_write_ranks(const jf_rank_list *list, jf_line line) {
    for (size_t first = 0, last; first < list->count; first = last + 1) {
        last = first;
        while (last + 1 < list->count && list->items[last + 1] == list->items[last] + 1)
            last++;
        write_range(list->items[first], list->items[last], line);
    }
}

size_t jf_write_absent(const jf_rank_list *list, int64_t count, jf_line line) {
    size_t absent = 0;
    int64_t next = 0;
    for (size_t i = 0; i <= list->count && next < count; i++) {
        const int64_t present = i < list->count ? JF_MIN(list->items[i], count) : count;
        if (present > next)
            write_range(next, present - 1, line);
        absent += (size_t)JF_MAX(present - next, 0);
        next = present + 1;
    }
    return absent;
}
