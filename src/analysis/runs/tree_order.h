#ifndef JF_ANALYSIS_RUNS_TREE_ORDER_H
#define JF_ANALYSIS_RUNS_TREE_ORDER_H

#include "base/arena.h"
#include "jouleflow/report.h"

/* Puts each row before those below it, and siblings in falling order of inclusive net joules. The
 * rows must come in order of their ids, from 1, and after their parents. False with no memory. */
bool jf_order_tree(jf_row *rows, size_t count, jf_arena *scratch);

#endif
