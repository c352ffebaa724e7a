/* The inputs of a model job: read from files, or made up. */
#ifndef JF_CLI_MODEL_INPUTS_H
#define JF_CLI_MODEL_INPUTS_H

#include "cli/model_job.h"
#include "jouleflow/graph.h"

/* Fills tensors, which start as NULL, in the order of the graph's inputs. The caller frees them,
 * even after a failure. */
jf_status model_inputs_get(const jf_graph *graph, const model_job_options *options,
                           jf_tensor **tensors, jf_error *err);

#endif
