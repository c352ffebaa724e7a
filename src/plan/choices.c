#include "plan/choices.h"

#include <stdlib.h>
#include <string.h>

typedef struct jf_changing_choice entry;

// NOLINTNEXTLINE(misc-no-recursion): the reader limits how deep subgraphs nest.
static bool list_products(jf_choices *choices, const jf_graph *graph) {
    for (size_t n = 0; n < graph->nodes.count; n++) {
        const jf_node *node = &graph->nodes.items[n];
        const jf_op *op = jf_op_find(node->op_type);
        if (op && jf_op_multiplies(op) &&
            !jf_array_push(&choices->listed,
                           (entry){node->name, choices->precision, JF_KERNEL_AUTO}))
            return false;
        for (size_t i = 0; i < node->attribute_count; i++)
            if (node->attributes[i].graph && !list_products(choices, node->attributes[i].graph))
                return false;
    }
    return true;
}

static int compare_names(const void *left, const void *right) {
    return strcmp(((const entry *)left)->node, ((const entry *)right)->node);
}

jf_status jf_choices_init(jf_choices *choices, const jf_graph *graph, jf_precision precision,
                          jf_error *err) {
    *choices = (jf_choices){.precision = precision};
    if (!list_products(choices, graph))
        return jf_fail_memory(err);
    if (choices->listed.count)
        qsort(choices->listed.items, choices->listed.count, sizeof(entry), compare_names);
    return JF_OK;
}

void jf_choices_free(jf_choices *choices) {
    free(choices->listed.items);
}

/* Nodes that share a name always find the same entry. */
static entry *find(const jf_choices *choices, const char *node) {
    return choices->listed.count ? bsearch(&(entry){.node = node}, choices->listed.items,
                                           choices->listed.count, sizeof(entry), compare_names)
                                 : NULL;
}

jf_choice jf_choices_get(const jf_choices *choices, const char *node) {
    const entry *found = choices ? find(choices, node) : NULL;
    if (found)
        return (jf_choice){node, found->precision, found->kernel};
    return (jf_choice){node, choices ? choices->precision : JF_PRECISION_FP32, JF_KERNEL_AUTO};
}

bool jf_choices_reduce(const jf_choices *choices) {
    for (size_t i = 0; i < choices->listed.count; i++)
        if (choices->listed.items[i].precision != JF_PRECISION_FP32)
            return true;
    return false;
}

void jf_step_choose(jf_step *step, const jf_context *context) {
    const jf_choices *choices = context->choices;
    const jf_choice chosen = jf_choices_get(choices, step->name);
    step->wanted = context->form == JF_PLAN_REFERENCE ? jf_reference_choice(chosen) : chosen;
    step->keeps_weights =
        choices &&
        (choices->may_change || (choices->are_checked && chosen.precision != JF_PRECISION_FP32));
}

jf_status jf_choices_set(jf_choices *choices, jf_choice choice, jf_error *err) {
    if (!choice.node || !jf_precision_name(choice.precision) ||
        !jf_kernel_choice_name(choice.kernel))
        return jf_fail(err, JF_BAD_ARGUMENT, "a choice needs a node, a precision and a kernel");
    entry *found = find(choices, choice.node);
    if (!found)
        return jf_fail(err, JF_BAD_ARGUMENT, "the graph has no MatMul, Gemm or Conv named \"%s\"",
                       choice.node);
    if (found->precision != choice.precision || found->kernel != choice.kernel) {
        found->precision = choice.precision;
        found->kernel = choice.kernel;
        choices->changes++;
    }
    return JF_OK;
}
