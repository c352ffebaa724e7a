/* Learning the types and shapes of a node's outputs before the sizes of its inputs are all known.
 */
#ifndef JF_PLAN_PROBE_H
#define JF_PLAN_PROBE_H

#include "ops/op.h"

/* Reads graph->values for the inputs. outputs has a port for each of the node's, of unknown type
 * and rank at first, and gains what holds for every size. It fails only if no sizes suit the node.
 */
jf_status jf_probe_node(const jf_graph *graph, const jf_node *node, const jf_op *op,
                        jf_port *outputs, jf_error *err);

#endif
