#include "map/text_graph.h"

#include <string.h>

#include "ops/text/pieces.h"

static const char HISTOGRAM[] = "jouleflow.Histogram", FILE_HISTOGRAM[] = "jouleflow.FileHistogram",
                  READ_FILE[] = "jouleflow.ReadFile";

static bool reads_files(const jf_node *node) {
    const jf_op *op = jf_op_find(node->op_type);
    return op && op->reads_files;
}

static bool is_a(const jf_node *node, const char *type) {
    return strcmp(node->op_type, type) == 0;
}

bool jf_graph_reads_files(const jf_graph *graph) {
    for (size_t i = 0; i < graph->nodes.count; i++)
        if (reads_files(&graph->nodes.items[i]))
            return true;
    return false;
}

static jf_status refuse(const jf_node *node, const char *reason, jf_error *err) {
    return jf_fail(
        err, JF_UNSUPPORTED,
        "this graph cannot be split by ranges of its file: node \"%s\" (%s) %s; map needs a "
        "graph that reads it through one file_histogram",
        node->name, node->op_type, reason);
}

static bool reads_edge(const jf_node *node, size_t wanted) {
    jf_read_cursor cursor = {0};
    for (size_t edge; jf_node_next_read(node, &cursor, &edge);)
        if (edge == wanted)
            return true;
    return false;
}

static bool is_by_spaces(const jf_node *node) {
    return jf_node_integer(node, "split", 1) && !jf_node_attribute(node, "pattern") &&
           jf_string_attribute(node, "delimiter").length == 0;
}

/* A histogram of a whole text has the same words as one of its lines only if spaces part them. */
static jf_status find_histogram_of_text(const jf_graph *graph, jf_text_graph *found,
                                        jf_error *err) {
    const size_t text = found->reader->outputs[0];
    for (size_t i = 0; i < graph->outputs.count; i++)
        if (graph->outputs.items[i].edge == text)
            return refuse(found->reader, "gives the whole text as an output", err);
    for (size_t i = 0; i < graph->nodes.count; i++) {
        const jf_node *node = &graph->nodes.items[i];
        if (!reads_edge(node, text) && !is_a(node, HISTOGRAM))
            continue;
        if (!is_a(node, HISTOGRAM))
            return refuse(node, "needs the whole text", err);
        if (found->histogram || !reads_edge(node, text))
            return refuse(node, "is another histogram", err);
        if (!is_by_spaces(node))
            return refuse(node, "has words that may span lines", err);
        found->histogram = node;
    }
    return found->histogram ? JF_OK : refuse(found->reader, "leads to no histogram", err);
}

static jf_status find_reader(const jf_graph *graph, const jf_node **reader, jf_error *err) {
    for (size_t i = 0; i < graph->nodes.count; i++) {
        const jf_node *node = &graph->nodes.items[i];
        for (size_t a = 0; a < node->attribute_count; a++)
            if (node->attributes[a].graph)
                return refuse(node, "has a subgraph", err);
        if (!reads_files(node))
            continue;
        if (*reader)
            return refuse(node, "is a second one that reads files", err);
        if (!is_a(node, FILE_HISTOGRAM) && !is_a(node, READ_FILE))
            return refuse(node, "needs the whole file", err);
        if (node->input_count != 1 || node->output_count == 0)
            return refuse(node, "has the wrong inputs or outputs", err);
        *reader = node;
    }
    return *reader ? JF_OK : jf_fail(err, JF_UNSUPPORTED, "this graph reads no file");
}

jf_status jf_text_graph_find(const jf_graph *graph, jf_text_graph *found, jf_error *err) {
    *found = (jf_text_graph){0};
    JF_TRY(find_reader(graph, &found->reader, err));
    while (found->path_port < graph->inputs.count &&
           graph->inputs.items[found->path_port].edge != found->reader->inputs[0])
        found->path_port++;
    if (found->path_port == graph->inputs.count)
        return refuse(found->reader, "reads a file whose path is not an input", err);
    if (is_a(found->reader, FILE_HISTOGRAM))
        found->histogram = found->reader;
    else
        JF_TRY(find_histogram_of_text(graph, found, err));
    if (found->histogram->output_count > 2)
        return refuse(found->histogram, "has the wrong inputs or outputs", err);
    found->is_by_spaces = is_by_spaces(found->histogram);
    return JF_OK;
}

jf_status jf_text_graph_build_counter(const jf_text_graph *text, jf_graph **counter,
                                      jf_error *err) {
    const jf_node *node = text->histogram;
    const int64_t splits = jf_node_integer(node, "split", 1),
                  ignores_case = jf_node_integer(node, "ignore_case", 0);
    const jf_string delimiter = jf_string_attribute(node, "delimiter"),
                    pattern = jf_string_attribute(node, "pattern");
    const jf_attribute_spec attributes[] = {
        {"split", JF_ATTRIBUTE_INTEGER, &splits, 1},
        {"ignore_case", JF_ATTRIBUTE_INTEGER, &ignores_case, 1},
        {"delimiter", JF_ATTRIBUTE_TEXT, delimiter.bytes, delimiter.length},
        {"pattern", JF_ATTRIBUTE_TEXT, pattern.bytes, pattern.length}};
    const int64_t any = JF_FREE;
    const jf_value_spec lists[] = {{JF_STRING, 1, &any, NULL}, {JF_INT64, 1, &any, NULL}};
    jf_value_id lines, outputs[2];
    const jf_node_spec spec = {
        HISTOGRAM, "histogram", &lines,
        1,         attributes,  JF_COUNT_OF(attributes) - !jf_node_attribute(node, "pattern"),
        2,         lists};
    JF_TRY(jf_graph_create(counter, err));
    JF_TRY(jf_graph_add_placeholder(*counter, "lines", &lists[0], &lines, err));
    JF_TRY(jf_graph_add_node(*counter, &spec, outputs, err));
    JF_TRY(jf_graph_add_output(*counter, "words", outputs[0], err));
    return jf_graph_add_output(*counter, "counts", outputs[1], err);
}
