/* Running a model over files of any size, on every MPI rank's threads. See docs/clusters/map.md. */
#ifndef JOULEFLOW_MAP_H
#define JOULEFLOW_MAP_H

#include <stdbool.h>
#include <stddef.h>

#include "jouleflow/precision.h"
#include "jouleflow/progress.h"
#include "jouleflow/status.h"

/* Zero means the default. Only rank 0 opens the inputs and the folder. */
typedef struct {
    size_t size; /* sizeof(jf_map_options) */
    const char *model_path;
    const char *const *inputs; /* "NAME=FILE.npy"; for the path of a text graph, "NAME=FILE". */
    size_t input_count;
    const char *outputs_folder;
    bool resumes; /* Goes on from the chunks that an unfinished map left in the folder, if any. */
    int threads;  /* Of this rank. By default, its share of the CPUs that it may use. */
    int batch;    /* Items in a run. By default the model's fixed size, else the plan's, else 1. */
    jf_precision precision;
    jf_device device;
    const char *plan_path;
    jf_progress progress; /* Called on rank 0. Its limit is the time expected in all, or NaN. */
    void *progress_context;
} jf_map_options;

/* On ranks other than 0, only the first three fields are set. */
typedef struct {
    int rank, rank_count;
    bool speaks;                  /* This rank is the one to report the result, or the failure. */
    int node_count, thread_count; /* Of all the ranks. */
    const char *item_name, *items_name; /* "item" and "items"; for text, "MB". */
    double items;                       /* Done by this call. */
    double earlier_items;               /* Those that it resumed from. */
    double seconds;                     /* From the first chunk until the outputs were in place. */
    double joules;  /* Of the whole nodes in that time, each once. NaN if one gave no figure. */
    bool estimated; /* Some part of the joules is an estimate. */
    char warning[JF_MESSAGE_BYTES]; /* Or empty. */
} jf_map_summary;

/* Every rank calls this, and under a launcher only once, since it starts and ends MPI. A failure on
 * one rank fails them all. The summary is filled even then. Earlier outputs in the folder are
 * replaced only once all the new ones are complete. */
JF_API jf_status jf_map_files(const jf_map_options *options, jf_map_summary *summary,
                              jf_error *err);

#endif
