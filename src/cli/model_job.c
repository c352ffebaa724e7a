#include "cli/model_job.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/output_path.h"
#include "cli/cli.h"
#include "cli/model_inputs.h"
#include "jouleflow/session.h"
#include "jouleflow/span.h"

enum { WARM_UP_RUNS = 2 };

struct model_job {
    jf_graph *graph;
    jf_tuned_plan *plan;
    jf_session *session;
    size_t input_count, output_count;
    jf_tensor **inputs, **outputs; /* The outputs are those of the latest run. */
    jf_feed *feeds;
};

static void free_tensors(jf_tensor **tensors, size_t count) {
    for (size_t i = 0; tensors && i < count; i++)
        jf_tensor_free(tensors[i]);
}

static jf_status run_once(model_job *job, jf_error *err) {
    free_tensors(job->outputs, job->output_count);
    return jf_session_run(job->session, job->feeds, job->input_count, job->outputs, err);
}

/* As in the tuner, a fixed first axis is one sample, and too few samples come round again. */
static jf_status cut_to_batch(const jf_port *port, int batch, jf_tensor **input, jf_error *err) {
    jf_tensor *all = *input, *cut;
    const int rank = jf_tensor_rank(all);
    const size_t all_count = jf_tensor_element_count(all);
    if (rank == 0 || all_count == 0)
        return JF_OK;
    int64_t *dims = calloc((size_t)rank, sizeof *dims);
    if (!dims)
        return jf_fail_memory(err);
    memcpy(dims, jf_tensor_dims(all), (size_t)rank * sizeof *dims);
    dims[0] = jf_port_rank(port) > 0 && jf_port_dim(port, 0) > 0 ? jf_port_dim(port, 0) : batch;
    const jf_type type = jf_tensor_type(all);
    jf_status status = jf_tensor_create(type, rank, dims, &cut, err);
    free(dims);
    JF_TRY(status);
    const size_t bytes = jf_type_bytes(type);
    for (size_t i = 0; status == JF_OK && i < jf_tensor_element_count(cut); i++) {
        const void *element = (const char *)jf_tensor_data(all) + i % all_count * bytes;
        const jf_string *string = element;
        if (type == JF_STRING)
            status = jf_tensor_set_string(cut, i, string->bytes, string->length, err);
        else
            memcpy((char *)jf_tensor_data(cut) + i * bytes, element, bytes);
    }
    jf_tensor_free(all);
    *input = cut;
    return status;
}

static jf_status save_outputs(const model_job *job, const char *folder, jf_error *err) {
    JF_TRY(cli_make_folders(folder, err));
    for (size_t i = 0; i < job->output_count; i++) {
        const char *name = jf_port_name(jf_graph_output(job->graph, i));
        JF_TRY(jf_tensor_save_npy(job->outputs[i], jf_output_path_of(folder, name).text, err));
    }
    return JF_OK;
}

static jf_status prepare(model_job *job, const model_job_options *options, jf_error *err) {
    JF_TRY(jf_graph_load_onnx(options->path, &job->graph, err));
    if (options->plan_path)
        JF_TRY(jf_tuned_plan_load(options->plan_path, &job->plan, err));
    const jf_session_options session_options = {.size = sizeof session_options,
                                                .threads = options->threads,
                                                .precision = options->precision,
                                                .consumes_graph = 1,
                                                .device = options->device,
                                                .plan = job->plan};
    JF_TRY(jf_session_create(job->graph, &session_options, &job->session, err));
    job->input_count = jf_graph_input_count(job->graph);
    job->output_count = jf_graph_output_count(job->graph);
    job->inputs = calloc(job->input_count + 1, sizeof(jf_tensor *));
    job->outputs = calloc(job->output_count + 1, sizeof(jf_tensor *));
    job->feeds = calloc(job->input_count + 1, sizeof *job->feeds);
    if (!job->inputs || !job->outputs || !job->feeds)
        return jf_fail_memory(err);

    JF_TRY(model_inputs_get(job->graph, options, job->inputs, err));
    for (size_t i = 0; options->takes_one_batch && job->plan && i < job->input_count; i++)
        JF_TRY(cut_to_batch(jf_graph_input(job->graph, i), job->plan->batch, &job->inputs[i], err));
    for (size_t i = 0; i < job->input_count; i++)
        job->feeds[i] = (jf_feed){jf_port_name(jf_graph_input(job->graph, i)), job->inputs[i]};
    for (int run = 0; run < WARM_UP_RUNS; run++)
        JF_TRY(run_once(job, err));
    return options->outputs_folder ? save_outputs(job, options->outputs_folder, err) : JF_OK;
}

jf_status model_job_prepare(const model_job_options *options, model_job **job, jf_error *err) {
    *job = calloc(1, sizeof **job);
    const jf_status status = *job ? prepare(*job, options, err) : jf_fail_memory(err);
    if (status != JF_OK) {
        model_job_free(*job);
        *job = NULL;
    }
    return status;
}

void model_job_warn(const model_job *job, jf_precision wanted) {
    const jf_precision used = jf_session_precision(job->session);
    char message[128];
    if (jf_session_device(job->session) == JF_DEVICE_CPU)
        snprintf(message, sizeof message,
                 "The %s kernels of this CPU have no %s, so the model ran in %s.",
                 jf_session_isa(job->session), jf_precision_name(wanted), jf_precision_name(used));
    else
        snprintf(message, sizeof message, "The GPU has no %s, so the model ran in %s.",
                 jf_precision_name(wanted), jf_precision_name(used));
    if (used != wanted && !job->plan)
        jf_warn(message);
    if (jf_session_warning(job->session))
        jf_warn(jf_session_warning(job->session));
}

jf_status model_job_repeat(model_job *job, long count, int64_t duration_ns, jf_error *err) {
    const jf_label inferences = jf_label_get("inferences", NULL, NULL);
    const int64_t deadline_ns = jf_now_ns() + duration_ns;
    for (long done = 0; count ? done < count : jf_now_ns() < deadline_ns; done++) {
        JF_TRY(run_once(job, err));
        jf_count(inferences, 1);
    }
    jf_monitor_flush(jf_session_monitor(job->session));
    return JF_OK;
}

void model_job_free(model_job *job) {
    if (!job)
        return;
    free_tensors(job->inputs, job->input_count);
    free_tensors(job->outputs, job->output_count);
    free(job->inputs);
    free(job->outputs);
    free(job->feeds);
    jf_session_free(job->session);
    jf_tuned_plan_free(job->plan);
    jf_graph_free(job->graph);
    free(job);
}
