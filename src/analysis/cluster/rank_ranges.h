/* Lists of ranks, as people write them. */
#ifndef JF_ANALYSIS_CLUSTER_RANK_RANGES_H
#define JF_ANALYSIS_CLUSTER_RANK_RANGES_H

#include <stdint.h>

#include "base/array.h"
#include "base/line.h"

typedef JF_ARRAY(int64_t) jf_rank_list;

/* Also drops repeats. */
void jf_rank_list_sort(jf_rank_list *list);

/* These take a sorted list, and add a text such as "0-3, 8" to the line. */
void jf_write_ranks(const jf_rank_list *list, jf_line line);

/* Of the numbers below the count that the list lacks. Returns how many there are. */
size_t jf_write_absent(const jf_rank_list *list, int64_t count, jf_line line);

#endif
