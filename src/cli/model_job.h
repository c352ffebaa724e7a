/* A model with its inputs, ready to be run again and again by `jouleflow run model.onnx`. */
#ifndef JF_CLI_MODEL_JOB_H
#define JF_CLI_MODEL_JOB_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "jouleflow/precision.h"
#include "jouleflow/status.h"

typedef struct {
    const char *path;
    const char *const *inputs; /* "NAME=FILE.npy" */
    size_t input_count;
    const char *const *dims; /* "NAME=N" */
    size_t dim_count;
    const char *outputs_folder; /* Or NULL. */
    int threads;                /* 0 for the default. */
    jf_precision precision;
    jf_device device;
    const char *plan_path; /* Or NULL. */
    bool takes_one_batch; /* The inputs are samples that were tuned on; it runs the plan's batch. */
} model_job_options;

typedef struct model_job model_job;

/* Loads the model, reads its inputs, and makes up the others, saying so on standard error. Then
 * runs it twice, to warm up and for the monitor's first check, and saves the outputs as
 * OUTPUTS_FOLDER/NAME.npy. */
jf_status model_job_prepare(const model_job_options *options, model_job **job, jf_error *err);

/* Tells the report if the precision is not the one that was asked for, or the plan is for other
 * hardware. */
void model_job_warn(const model_job *job, jf_precision wanted);

/* Runs and counts that many inferences, or (with 0) as many as begin within the time. Then gives
 * the recording the rest of the monitor's histories. */
jf_status model_job_repeat(model_job *job, long count, int64_t duration_ns, jf_error *err);

void model_job_free(model_job *job);

#endif
