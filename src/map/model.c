#include "map/model.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/hash.h"

static jf_status load_plan(jf_map_model *model, jf_error *err) {
    char *text;
    JF_TRY(jf_tuned_plan_load(model->options->plan_path, &model->plan, err));
    JF_TRY(jf_tuned_plan_encode(model->plan, &text, err));
    jf_identity_add(&model->identity, "the plan", "%016" PRIx64, jf_hash_bytes(text, strlen(text)));
    free(text);
    return JF_OK;
}

jf_status jf_map_model_load(jf_map_model *model, const jf_map_options *options, int threads,
                            jf_error *err) {
    *model = (jf_map_model){.options = options, .threads = threads};
    jf_fingerprint fingerprint;
    JF_TRY(jf_graph_load_onnx(options->model_path, &model->graph, err));
    JF_TRY(jf_graph_fingerprint(model->graph, &fingerprint, err));
    jf_identity_add(&model->identity, "Jouleflow's release", "%s", jf_version());
    jf_identity_add(&model->identity, "the model", "%s", fingerprint.text);
    if (options->plan_path)
        return load_plan(model, err);
    jf_identity_add(&model->identity, "the plan", "none");
    return JF_OK;
}

/* The monitor would check runs by the clock, in another form of the plan. */
jf_session_options jf_map_session_options(const jf_map_model *model) {
    return (jf_session_options){.size = sizeof(jf_session_options),
                                .threads = 1,
                                .precision = model->options->precision,
                                .device = model->options->device,
                                .plan = model->plan,
                                .no_monitor = 1};
}

void jf_map_model_note_session(jf_map_model *model, const jf_session *session) {
    const jf_precision used = jf_session_precision(session), wanted = model->options->precision;
    const char *device = jf_device_name(jf_session_device(session));
    jf_identity_add(&model->identity, "the device", "%s", device);
    jf_identity_add(&model->identity, "the kernels, which JOULEFLOW_ISA sets", "%s",
                    jf_session_isa(session));
    jf_identity_add(&model->identity, "the precision", "%s", jf_precision_name(used));
    if (jf_session_warning(session))
        jf_line_append(model->warning, "%s", jf_session_warning(session));
    else if (used != wanted && !model->plan)
        jf_line_append(model->warning, "This %s has no %s, so the model ran in %s.",
                       jf_session_device(session) == JF_DEVICE_CPU ? "CPU" : "GPU",
                       jf_precision_name(wanted), jf_precision_name(used));
}

void jf_map_model_free(jf_map_model *model) {
    jf_arena_free(&model->identity.arena);
    jf_tuned_plan_free(model->plan);
    jf_graph_free(model->graph);
}
