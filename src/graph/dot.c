/* A graph in Graphviz's language. Users' names appear only in labels, and only as text. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "graph/graph.h"

typedef struct {
    FILE *out;
    jf_arena arena;
    bool out_of_memory;
} printer;

static void print_escaped(printer *p, const char *text) {
    const char *valid = jf_text_valid_utf8(&p->arena, text);
    p->out_of_memory |= !valid;
    for (const char *c = valid; c && *c; c++) {
        if (*c == '"' || *c == '\\')
            fputc('\\', p->out);
        fputc((unsigned char)*c < ' ' || *c == 0x7f ? '?' : *c, p->out);
        /* Graphviz reads entities even in plain labels. */
        if (*c == '&')
            fputs("amp;", p->out);
    }
}

static void print_vertex(printer *p, char kind, size_t index, const char *look, const char *name,
                         const char *detail) {
    fprintf(p->out, "  %c%zu [%s, label=\"", kind, index, look);
    print_escaped(p, name);
    fputs("\\n", p->out);
    print_escaped(p, detail);
    fputs("\"];\n", p->out);
}

static void print_source(printer *p, const char *look, const jf_port *port) {
    print_vertex(p, 'v', port->edge, look, port->name, jf_port_format(port).text);
}

/* producers has each edge's node plus one, or 0. */
static void print_arrow(printer *p, const jf_graph *graph, const size_t *producers, size_t edge,
                        char kind, size_t index) {
    fprintf(p->out, "  %c%zu -> %c%zu", producers[edge] ? 'n' : 'v',
            producers[edge] ? producers[edge] - 1 : edge, kind, index);
    if (kind == 'n' && producers[edge] && edge < graph->values.count &&
        graph->values.items[edge].type) {
        fputs(" [label=\"", p->out);
        print_escaped(p, jf_port_format(&graph->values.items[edge]).text);
        fputs("\"]", p->out);
    }
    fputs(";\n", p->out);
}

static void print_graph(printer *p, const jf_graph *graph, size_t *producers) {
    fputs("digraph {\n", p->out);
    for (size_t i = 0; i < graph->inputs.count; i++)
        print_source(p, "shape=ellipse", &graph->inputs.items[i]);
    for (size_t i = 0; i < graph->variables.count; i++)
        print_source(p, "shape=cylinder", &graph->variables.items[i].port);
    for (size_t i = 0; i < graph->edges.count; i++) {
        const jf_edge *edge = &graph->edges.items[i];
        if (edge->constant)
            print_source(
                p, "shape=plaintext",
                &(jf_port){edge->name, i, edge->constant->type, edge->constant->shape, {0}});
    }
    for (size_t n = 0; n < graph->nodes.count; n++) {
        const jf_node *node = &graph->nodes.items[n];
        print_vertex(p, 'n', n, "shape=box", node->name, node->op_type);
        jf_read_cursor cursor = {0};
        for (size_t edge; jf_node_next_read(node, &cursor, &edge);)
            print_arrow(p, graph, producers, edge, 'n', n);
        for (size_t i = 0; i < node->output_count; i++)
            if (node->outputs[i] != JF_NO_EDGE)
                producers[node->outputs[i]] = n + 1;
    }
    for (size_t i = 0; i < graph->outputs.count; i++) {
        const jf_port *port = &graph->outputs.items[i];
        print_vertex(p, 'o', i, "peripheries=2", port->name, jf_port_format(port).text);
        print_arrow(p, graph, producers, port->edge, 'o', i);
    }
    fputs("}\n", p->out);
}

jf_status jf_graph_format_dot(const jf_graph *graph, char **text, jf_error *err) {
    *text = NULL;
    size_t size, *producers;
    printer p = {.out = open_memstream(text, &size)};
    if (!p.out)
        return jf_fail_memory(err);
    p.out_of_memory = !JF_ARENA_FILL(&p.arena, producers, graph->edges.count);
    if (producers)
        print_graph(&p, graph, producers);
    jf_arena_free(&p.arena);
    const bool whole = !p.out_of_memory && !ferror(p.out);
    if (fclose(p.out) == 0 && whole)
        return JF_OK;
    free(*text);
    *text = NULL;
    return jf_fail_memory(err);
}
