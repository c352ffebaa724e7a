/* What the parts of the graph builder share. */
#ifndef JF_PLAN_BUILDER_H
#define JF_PLAN_BUILDER_H

#include "graph/graph.h"

/* Fills graph->values. Loading skips this work, since most loaded graphs are only run. */
jf_status jf_graph_describe_all(jf_graph *graph, jf_error *err);

/* Adds what is stated to what is known. False if they contradict each other. */
bool jf_port_refine(jf_port *known, const jf_port *stated);

/* Gives the port its edge. Its names, and the constant if any, must last as long as the graph. */
jf_status jf_graph_define_value(jf_graph *graph, jf_port *port, const jf_tensor *constant,
                                jf_error *err);

/* Gives the node's attributes the graph's own copies of the bodies in its spec. */
jf_status jf_graph_adopt_bodies(jf_graph *graph, const jf_node_spec *spec, jf_node *node,
                                jf_error *err);

/* A file has one version of each domain, so the graph takes the other's opset if that is newer,
 * and the versions of the domains that it uses. It fails if its own nodes would change by that. */
jf_status jf_graph_agree_on_versions(jf_graph *graph, const jf_graph *other, jf_error *err);

/* A spec that an upgrade may rewrite. Each of its two lists has this much room to spare. */
enum { JF_UPGRADE_ROOM = 3 };
typedef struct {
    jf_node_spec spec;
    jf_value_id *inputs;
    jf_attribute_spec *attributes;
    const jf_node *original;
    int64_t opset; /* Of the original. */
} jf_old_node;

/* Adds the nodes that mean at the graph's opset what the old one meant at its own. */
jf_status jf_graph_add_old_node(jf_graph *graph, jf_old_node *node, jf_value_id *outputs,
                                jf_error *err);

#endif
