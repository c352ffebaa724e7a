/* Recording several runs of a job in one file: repeats, or the points of a sweep. */
#ifndef JOULEFLOW_STUDY_H
#define JOULEFLOW_STUDY_H

#include "jouleflow/meter.h"

typedef struct jf_study jf_study;

/* What to do with a recording that is already at the path. One that is not resumed is renamed. */
typedef enum {
    JF_RESUME_IF_INTERRUPTED, /* Resume the same study, unless it finished or was concluded.
                               */
    JF_RESUME_ALWAYS,         /* Another study there is an error. */
    JF_RESUME_NEVER,
} jf_resume;

/* Zero means the default. */
typedef struct {
    size_t size;         /* sizeof(jf_study_options) */
    const char *id;      /* Required. Equal for studies whose runs are alike. It is stored. */
    size_t planned_runs; /* Required. */
    jf_resume resume;
    /* The parameters of its points, in the order for reports. They must outlive the study. */
    const char *const *points;
    size_t point_count;
    bool is_one_of_many_nodes; /* As in jf_meter_options. */
} jf_study_options;

/* Reports count only complete runs, if there are any. */
typedef enum { JF_RUN_COMPLETE, JF_RUN_FAILED, JF_RUN_INTERRUPTED } jf_run_outcome;

JF_API jf_status jf_study_open(const char *path, const jf_study_options *options, jf_study **study,
                               jf_error *err);

/* Where the earlier file went, or NULL if there was none or it is resumed. */
JF_API const char *jf_study_earlier_path(const jf_study *study);

/* Where it records, which under a launcher has the rank in it. */
JF_API const char *jf_study_path(const jf_study *study);

/* How many complete runs have these parameters, which are lines of "name=value". NULL counts all.
 */
JF_API size_t jf_study_runs_done(const jf_study *study, const char *parameters);

/* Starts a meter, as jf_meter_start does, for one more run. The study owns it until the run ends.
 */
JF_API jf_status jf_study_start_run(jf_study *study, const char *parameters,
                                    const jf_meter_options *options, const jf_meter **meter,
                                    jf_error *err);

JF_API jf_status jf_study_end_run(jf_study *study, jf_run_outcome outcome, jf_error *err);

/* Notes that the study stops here of its own accord, as after a failure, and was not interrupted.
 */
JF_API jf_status jf_study_conclude(jf_study *study, jf_error *err);

/* Gives the report by name over the runs so far, and stores its summary in the file. */
JF_API jf_status jf_study_report(jf_study *study, jf_report **report, jf_error *err);

/* For a job that never began: as jf_meter_discard, unless the file has runs that ended. */
JF_API void jf_study_discard(jf_study *study);

/* A run that has not ended counts as interrupted. */
JF_API void jf_study_free(jf_study *study);

#endif
