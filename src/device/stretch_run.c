#include "device/stretch.h"
#include "ops/infer.h"
#include "plan/passes.h"

enum { BYTES_PER_PIECE = 1 << 20 };

typedef struct {
    char *to;
    const char *from;
} copy_job;

static void copy_piece(void *context, size_t begin, size_t end, int thread) {
    (void)thread;
    const copy_job *job = context;
    memcpy(job->to + begin, job->from + begin, end - begin);
}

/* One thread copies a batch of images more slowly than the bus carries it. */
static void copy(const jf_context *context, void *to, const void *from, size_t bytes) {
    jf_parallel_for(context->pool, bytes, BYTES_PER_PIECE, copy_piece, &(copy_job){to, from});
}

typedef struct {
    const jf_step *step;
    jf_span span;
} open_member;

static void announce(void *context, size_t member) {
    open_member *open = context;
    const jf_stretch *stretch = open->step->params;
    if (member < open->step->member_count) {
        open->span = jf_span_next(open->span, stretch->labels[member]);
    } else {
        jf_span_end(open->span);
        open->span = 0;
    }
}

static jf_status run_in_turn(const jf_step *step, const jf_context *context, jf_error *err) {
    const jf_stretch *stretch = step->params;
    const jf_plugin *plugin = stretch->backend->plugin;
    char *staging;
    JF_TRY(plugin->stage(stretch->routine, &staging, err));
    for (size_t i = 0; i < step->input_count; i++)
        copy(context, staging + stretch->input_offsets[i], step->inputs[i]->data,
             jf_value_bytes(step->inputs[i]));
    open_member open = {step, 0};
    const jf_watcher watcher = {context->is_timed ? step->members_ns : NULL,
                                context->has_spans ? announce : NULL, &open};
    const jf_status status = plugin->run(stretch->routine, &watcher, err);
    jf_span_end(open.span);
    for (size_t i = 0; status == JF_OK && i < step->output_count; i++)
        copy(context, step->outputs[i]->data, staging + stretch->output_offsets[i],
             jf_value_bytes(step->outputs[i]));
    return status;
}

static jf_status check_indices(const jf_step *gather, jf_error *err) {
    const int64_t length = jf_split_at(&gather->inputs[0]->shape, gather->axes).length;
    return jf_step_blame(gather, jf_check_indices(gather->inputs[1], &length, 1, err), err);
}

static jf_status stretch_run(const jf_step *step, const jf_context *context, jf_error *err) {
    jf_backend *backend = ((const jf_stretch *)step->params)->backend;
    JF_TRY(jf_backend_begin_turn(backend, err));
    jf_status status = run_in_turn(step, context, err);
    jf_backend_end_turn(backend);
    for (size_t i = 0; status == JF_OK && i < step->member_count; i++)
        if (jf_step_is(step->members[i], "Gather"))
            status = check_indices(step->members[i], err);
    return status;
}

static void stretch_release(jf_step *step) {
    const jf_stretch *stretch = step->params;
    jf_backend *backend = stretch->backend;
    if (jf_backend_begin_turn(backend, NULL) != JF_OK)
        return;
    if (stretch->routine)
        backend->plugin->unload(stretch->routine);
    for (size_t i = 0; i < stretch->constant_count; i++)
        backend->plugin->release(backend->card, stretch->constants[i]);
    jf_backend_end_turn(backend);
}

const jf_op jf_op_stretch = {"Device", .run = stretch_run, .params_bytes = sizeof(jf_stretch),
                             .release = stretch_release};
