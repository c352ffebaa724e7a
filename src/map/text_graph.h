/* Graphs that count the words of files, and so can be split by ranges of them. */
#ifndef JF_MAP_TEXT_GRAPH_H
#define JF_MAP_TEXT_GRAPH_H

#include "graph/graph.h"

typedef struct {
    size_t path_port;
    const jf_node *reader, *histogram; /* The same node, if it is a FileHistogram. */
    bool is_by_spaces;
} jf_text_graph;

bool jf_graph_reads_files(const jf_graph *graph);

/* Fails, and says why, unless the graph depends on its files through one histogram alone. */
jf_status jf_text_graph_find(const jf_graph *graph, jf_text_graph *found, jf_error *err);

/* A graph from "lines" to the words and the counts that the histogram would give for them. The
 * caller frees it, even after a failure. */
jf_status jf_text_graph_build_counter(const jf_text_graph *text, jf_graph **counter, jf_error *err);

#endif
