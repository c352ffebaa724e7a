/* What `run` does differently where its recording is one of several of a job. */
#ifndef JF_CLI_CLUSTER_H
#define JF_CLI_CLUSTER_H

#include <stdbool.h>

/* Whether the words start torchrun for more than one node. */
bool cluster_command_spans_nodes(char *const *words);

/* Whether a launcher has started this process as one of several ranks. */
bool cluster_has_other_ranks(void);

/* Says where this node's recordings are, and how to merge them. Most ranks say nothing.
 * earlier_path may be NULL. */
void cluster_say_recorded(const char *given_path, const char *path, const char *earlier_path);

#endif
