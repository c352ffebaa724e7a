/* The ranks and nodes of a job that had several. docs/clusters.md explains the figures. */
#ifndef JOULEFLOW_CLUSTER_H
#define JOULEFLOW_CLUSTER_H

#include "jouleflow/report.h"

/* Later releases may add fields at the end of these structs. A figure that is not known is NaN. */

typedef struct {
    int64_t rank;
    const char *node; /* Its last, if the job was requeued. */
    double seconds;
    jf_energy energy; /* Those of the ranks add up to the job's. */
    bool resolved;
    bool finished;                          /* Its recording was not cut short. */
    double waiting_seconds, waiting_joules; /* In collectives; NaN if none was recorded. */
    const jf_row *rows;                     /* Its calls by name, the costliest first. */
    size_t row_count;
} jf_rank_totals;

typedef struct {
    const char *name;
    const char *ranks;             /* Such as "0-3, 8". */
    double start_seconds, seconds; /* Since the job's start; and how long it was recorded. */
    jf_energy energy;
    bool estimated, finished;
    double clock_ahead_seconds; /* How far its wall clock was found to lead the job's. */
} jf_node_totals;

typedef struct {
    int run;                   /* From 1, in the order of jf_report_run. */
    bool partial;              /* Some recording is missing, unreadable or unfinished. */
    const char *missing_ranks; /* Such as "4-5"; or empty. */
    size_t segment_count;      /* More than one if it was requeued. */
    bool estimated;
    double joules;
    double waiting_joules;
    bool waiting_resolved; /* Most of those joules are in rows that are. */
    /* How far the joules of the costliest lie above the mean, as a share of it. NaN with one. */
    double rank_imbalance, node_imbalance;
    const jf_rank_totals *ranks; /* In order. */
    size_t rank_count;
    const jf_node_totals *nodes; /* In the order of their ranks. */
    size_t node_count;
} jf_cluster_job;

/* One for each run that had several ranks or segments. NULL past the last. It lasts until
 * jf_report_free. */
JF_API const jf_cluster_job *jf_report_job(const jf_report *report, size_t index);

#endif
