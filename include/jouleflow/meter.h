/* Recording the sensors and the spans of a job. */
#ifndef JOULEFLOW_METER_H
#define JOULEFLOW_METER_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "jouleflow/progress.h"
#include "jouleflow/report.h"
#include "jouleflow/status.h"

typedef struct jf_meter jf_meter;

/* Zero means the default. */
typedef struct {
    size_t size;             /* sizeof(jf_meter_options) */
    double period_s;         /* Between readings; 0.01 by default. */
    unsigned required_kinds; /* Bits 1 << jf_sensor_kind that a real sensor must cover. */
    bool job_is_children;    /* This process only starts the job, and is no part of it. */
    const char *program;     /* A name for the job, which the report shows. */
    const char *rest_name;   /* The row for time outside every span; "(program)" by default. */
    double settle_s;         /* Wait at most this long for a steady machine; no wait by default. */
    jf_progress progress;    /* Follows that wait. */
    void *progress_context;
    bool ignore_calibration;
    const char *label;  /* One line that names the variant, for a table across runs. */
    const char *script; /* A path, to note its git commit rather than the working folder's. */
    /* Records this running process and its descendants, and not the caller. It is only read, and
     * never stopped or signalled. The caller's spans and counts are still recorded. */
    int process_id;
    /* The cards in the total: "all", "none", or numbers (as in nvidia-smi) and UUIDs joined by
     * commas. By default, those that the job can see, or that a running process uses. */
    const char *gpus;
    /* The job has such a recorder on each node, and no launcher gave it a rank. The file is then
     * named after the node, as job.NODE.jf. */
    bool is_one_of_many_nodes;
    bool ignores_launcher; /* For a side measurement, which is no rank's part of the job. */
    /* The size of a run in its file, 100 MB by default. Past it, the middle of the run is kept as
     * sums per interval in place of single spans and samples. */
    uint64_t max_bytes;
} jf_meter_options;

/* Starts a recording at path. An earlier file there is renamed. Where a sensor has no calibration,
 * this first samples the idle machine: for 0.3 s, or longer if the sensor is slow. A machine that
 * does not settle in time gives a warning in the report, not a failure. If the process is already
 * measured, by another meter or by `jouleflow run`, the new meter joins that one, and its file is
 * that stretch of the other's.
 *
 * If the folder is read-only or full, the recording goes to a new one in TMPDIR.
 *
 * Under a launcher, job.jf means job.RANK.jf, and the ranks of a node wait up to a few seconds to
 * sample the idle machine together. */
JF_API jf_status jf_meter_start(const char *path, const jf_meter_options *options, jf_meter **meter,
                                jf_error *err);

/* Children made by fork are measured as they are. One that execs needs this "NAME=VALUE" in its
 * environment. */
JF_API const char *jf_meter_environment(const jf_meter *meter);

/* Where it records. */
JF_API const char *jf_meter_path(const jf_meter *meter);

/* A line that says that the recording is not where it was asked for, or after jf_meter_stop, that
 * it could not be completed. NULL if all is well. */
JF_API const char *jf_meter_trouble(const jf_meter *meter);

/* Where the earlier file went, or NULL if there was none. */
JF_API const char *jf_meter_earlier_path(const jf_meter *meter);

/* Whether the process of the option process_id has ended. The meter goes on regardless. */
JF_API bool jf_meter_process_has_ended(const jf_meter *meter);

/* Notes that the job failed, so that its figures are not taken for those of a whole run. */
JF_API void jf_meter_note_failure(jf_meter *meter);

/* Ends the job, and completes the file. If report is not NULL, it receives the report by name.
 * A file that could not be completed is then no failure: the report has a warning. */
JF_API jf_status jf_meter_stop(jf_meter *meter, jf_report **report, jf_error *err);

/* After a stop that a signal asked for: waits briefly until the node's other ranks have completed
 * their files too, since a launcher may kill them all once one has gone. */
JF_API void jf_meter_await_node(jf_meter *meter);

/* For a job that never began: removes the file, puts the earlier one back, and frees the meter. */
JF_API void jf_meter_discard(jf_meter *meter);

/* Stops the meter if need be. */
JF_API void jf_meter_free(jf_meter *meter);

#endif
