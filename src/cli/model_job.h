/* A model with its inputs, ready to be run again and again by `jouleflow run model.onnx`. */
#ifndef JF_CLI_MODEL_JOB_H
#define JF_CLI_MODEL_JOB_H

#include <stddef.h>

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
} model_job_options;

typedef struct model_job model_job;

/* Loads the model, reads its inputs, and makes up the others, saying so on standard error. Then
 * runs it once, to warm up, and saves the outputs as OUTPUTS_FOLDER/NAME.npy. */
jf_status model_job_prepare(const model_job_options *options, model_job **job, jf_error *err);

/* Tells the report if the CPU lacks the precision that was asked for. */
void model_job_warn(const model_job *job, jf_precision wanted);

jf_status model_job_run_once(model_job *job, jf_error *err);

void model_job_free(model_job *job);

#endif
