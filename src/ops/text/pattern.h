/* Regular expressions on UTF-8, by PCRE2. */
#ifndef JF_OPS_TEXT_PATTERN_H
#define JF_OPS_TEXT_PATTERN_H

#include "ops/text/pieces.h"

/* Threads may share one. */
typedef struct jf_pattern jf_pattern;

/* Compiles the node's attribute "pattern", as an operator's open does. */
jf_status jf_pattern_open(const jf_node *node, int64_t opset, void **pattern, jf_error *err);
void jf_pattern_close(void *pattern);

/* How many pieces a match gives: its groups, or with none, the whole of it. */
size_t jf_pattern_pieces(const jf_pattern *pattern);

/* Adds the pieces of every match that does not overlap an earlier one, as Python's findall does. */
jf_status jf_pattern_find_all(const jf_pattern *pattern, const jf_string *texts, size_t count,
                              jf_pieces *pieces, jf_error *err);

#endif
