/* What every rank loads. */
#ifndef JF_MAP_MODEL_H
#define JF_MAP_MODEL_H

#include "graph/graph.h"
#include "jouleflow/map.h"
#include "jouleflow/session.h"
#include "map/identity.h"

typedef struct {
    const jf_map_options *options;
    int threads;
    jf_graph *graph;
    jf_tuned_plan *plan; /* Or NULL. */
    jf_identity identity;
    jf_line warning;
} jf_map_model;

/* Free it even if this fails. */
jf_status jf_map_model_load(jf_map_model *model, const jf_map_options *options, int threads,
                            jf_error *err);

/* Those of a session on its graph. */
jf_session_options jf_map_session_options(const jf_map_model *model);

/* Adds how the session computes to the identity, and what it could not do to the warning. */
void jf_map_model_note_session(jf_map_model *model, const jf_session *session);

void jf_map_model_free(jf_map_model *model);

#endif
