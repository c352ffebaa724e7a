/* An edge is known by what it holds or by the node that makes it, since a file changes the edges'
 * order and some of their names. Plan files hold the result, so a change here needs a new version
 * of their format. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/hash.h"
#include "base/text_set.h"
#include "graph/graph.h"
#include "jouleflow/plan.h"

/* Enough independent chains to keep the multiplier busy. */
enum { LANES = 8 };

typedef struct {
    jf_arena arena;
    jf_text_set seen;                 /* The addresses of tensors, which subgraphs may share. */
    JF_ARRAY(uint64_t) tensor_hashes; /* In the same order. */
    bool out_of_memory;
} hasher;

static void add(uint64_t *hash, uint64_t value) {
    *hash = jf_hash_mix(jf_hash_mix(*hash) ^ value);
}

static void add_bytes(uint64_t *hash, const void *bytes, size_t size) {
    uint64_t lanes[LANES] = {0}, word;
    const unsigned char *next = size ? bytes : (const void *)"";
    add(hash, size);
    for (; size >= sizeof lanes; size -= sizeof lanes) {
        for (size_t i = 0; i < LANES; i++, next += sizeof word) {
            memcpy(&word, next, sizeof word);
            lanes[i] = jf_hash_mix(lanes[i] ^ word);
        }
    }
    add(hash, jf_hash_bytes(lanes, sizeof lanes));
    add(hash, jf_hash_bytes(next, size));
}

static void add_text(uint64_t *hash, const char *text) {
    add_bytes(hash, text, strlen(text));
}

static void add_strings(uint64_t *hash, const jf_string *strings, size_t count) {
    add(hash, count);
    for (size_t i = 0; i < count; i++)
        add_bytes(hash, strings[i].bytes, strings[i].length);
}

static void add_form(uint64_t *hash, jf_type type, const jf_shape *shape) {
    add(hash, type);
    add(hash, (uint64_t)shape->rank);
    for (int axis = 0; axis < shape->rank; axis++)
        add(hash, (uint64_t)shape->dims[axis]);
}

static uint64_t hash_tensor(hasher *h, const jf_tensor *tensor) {
    const uintptr_t address = (uintptr_t)tensor;
    uint32_t number;
    if (jf_text_set_find(&h->seen, &address, sizeof address, &number) &&
        number < h->tensor_hashes.count)
        return h->tensor_hashes.items[number];
    uint64_t hash = 0;
    add_form(&hash, tensor->type, &tensor->shape);
    if (tensor->type == JF_STRING)
        add_strings(&hash, tensor->data, jf_shape_count(&tensor->shape));
    else
        add_bytes(&hash, tensor->data, jf_tensor_bytes(tensor));
    h->out_of_memory |= !jf_text_set_add(&h->seen, &address, sizeof address, &number) ||
                        !jf_array_push(&h->tensor_hashes, hash);
    return hash;
}

// NOLINTBEGIN(misc-no-recursion): the reader limits how deep subgraphs nest.
static void add_graph(hasher *h, uint64_t *hash, const jf_graph *graph, const uint64_t *outer);

static void add_attribute(hasher *h, uint64_t *hash, const jf_attribute *a, const uint64_t *edges) {
    add_text(hash, a->name);
    add(hash, (uint64_t)a->integer);
    add_bytes(hash, &a->real, sizeof a->real);
    add_bytes(hash, a->text, a->text_length);
    add_bytes(hash, a->integers, a->integer_count * sizeof *a->integers);
    add_bytes(hash, a->reals, a->real_count * sizeof *a->reals);
    add_strings(hash, a->texts, a->text_count);
    if (a->tensor)
        add(hash, hash_tensor(h, a->tensor));
    if (a->graph)
        add_graph(h, hash, a->graph, edges);
}

static void add_node(hasher *h, uint64_t *hash, const jf_node *node, uint64_t *edges) {
    /* Saving adds one of these for each output that has a name of its own. */
    if (strcmp(node->op_type, "Identity") == 0 && node->input_count == 1 &&
        node->output_count == 1) {
        edges[node->outputs[0]] = edges[node->inputs[0]];
        return;
    }
    add_text(hash, node->name);
    add_text(hash, node->op_type);
    add(hash, node->input_count);
    for (size_t i = 0; i < node->input_count; i++)
        add(hash, node->inputs[i] == JF_NO_EDGE ? 0 : edges[node->inputs[i]]);
    for (size_t i = 0; i < node->attribute_count; i++)
        add_attribute(h, hash, &node->attributes[i], edges);
    for (size_t i = 0; i < node->output_count; i++) {
        add(hash, i);
        if (node->outputs[i] != JF_NO_EDGE)
            edges[node->outputs[i]] = *hash;
    }
}

/* The ports of a subgraph count by their places alone. */
static void add_graph(hasher *h, uint64_t *hash, const jf_graph *graph, const uint64_t *outer) {
    uint64_t *edges;
    if (!JF_ARENA_FILL(&h->arena, edges, graph->edges.count)) {
        h->out_of_memory = true;
        return;
    }
    for (size_t i = 0; outer && i < graph->captures.count; i++)
        edges[graph->captures.items[i].edge] = outer[graph->captures.items[i].outer_edge];
    for (size_t i = 0; i < graph->edges.count; i++)
        if (graph->edges.items[i].constant)
            edges[i] = hash_tensor(h, graph->edges.items[i].constant);
    for (size_t i = 0; i < graph->inputs.count; i++) {
        const jf_port *port = &graph->inputs.items[i];
        add_text(hash, outer ? "" : port->name);
        if (!outer)
            add_form(hash, port->type, &port->shape);
        edges[port->edge] = *hash;
    }
    for (size_t i = 0; i < graph->variables.count; i++) {
        const jf_variable *variable = &graph->variables.items[i];
        add_text(hash, variable->port.name);
        add(hash, hash_tensor(h, variable->initial));
        edges[variable->port.edge] = *hash;
    }
    for (size_t i = 0; i < graph->nodes.count; i++)
        add_node(h, hash, &graph->nodes.items[i], edges);
    for (size_t i = 0; i < graph->outputs.count; i++) {
        add_text(hash, outer ? "" : graph->outputs.items[i].name);
        add(hash, edges[graph->outputs.items[i].edge]);
    }
}
// NOLINTEND(misc-no-recursion)

jf_status jf_graph_fingerprint(const jf_graph *graph, jf_fingerprint *fingerprint, jf_error *err) {
    hasher h = {0};
    uint64_t hash = (uint64_t)jf_graph_opset(graph);
    add_graph(&h, &hash, graph, NULL);
    snprintf(fingerprint->text, sizeof fingerprint->text, "%016" PRIx64, hash);
    free(h.tensor_hashes.items);
    jf_text_set_free(&h.seen);
    jf_arena_free(&h.arena);
    return h.out_of_memory ? jf_fail_memory(err) : JF_OK;
}
