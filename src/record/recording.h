/* One run of a recording in memory: raw samples and spans, and what is needed to make sense of
 * them. */
#ifndef JF_RECORD_RECORDING_H
#define JF_RECORD_RECORDING_H

#include "base/arena.h"
#include "base/array.h"
#include "record/gpu_trace.h"
#include "record/sums.h"
#include "sensor/series.h"

/* Times are nanoseconds on one clock, and within this of zero, so that no difference overflows. */
#define JF_TIME_LIMIT_NS (INT64_C(1) << 61)
#define JF_STILL_OPEN INT64_MAX

typedef struct {
    int64_t time_ns, raw;
} jf_sample;

/* The baseline that an analysis found. */
typedef struct {
    bool is_known;
    bool was_seen; /* The sensor was read while idle, so the power is not merely fitted. */
    double watts, error_watts, noise_j2_per_s;
    double held_watts; /* What an open GPU context adds; 0 if there was none. */
} jf_found_idle;

/* A reading that failed is simply absent. */
typedef struct {
    jf_series series;
    JF_ARRAY(jf_sample) samples;
    jf_found_idle kept_idle;      /* In a stretch of a run: that of the whole run. Never stored. */
    JF_ARRAY(jf_sample_sum) sums; /* In order. They overrule the samples of their time. */
} jf_recorded_series;

typedef struct {
    const char *name, *type, *site; /* The last two may be empty. */
} jf_recorded_label;

typedef struct {
    int64_t start_ns, end_ns;
    uint32_t label; /* An index into the labels. */
    /* A task has a number that no other open task of its thread has. Both are 0 for none. */
    uint16_t task, parent_task;
} jf_recorded_span;

static inline bool jf_span_has_task(const jf_recorded_span *span) {
    return span->task || span->parent_task;
}

typedef struct {
    int64_t id, process_id, thread_id;
    JF_ARRAY(jf_recorded_span) spans;
    /* Spans that start at this instant began earlier, and are counted there. Never stored. */
    bool resumes;
    int64_t resumed_ns;
} jf_recorded_thread;

typedef JF_ARRAY(jf_recorded_thread) jf_recorded_threads;

typedef struct {
    int64_t time_ns;
    uint32_t label;
    double amount;
    int64_t reach_ns; /* A sum is spread this far to either side. Never stored. */
} jf_recorded_count;

/* What a quantity of a subject was at one time. Both are labels. */
typedef struct {
    int64_t time_ns;
    uint32_t subject, quantity;
    double value;
} jf_recorded_value;

typedef JF_ARRAY(jf_recorded_value) jf_recorded_values;

/* The sampled calls of one label whose arguments had the same shapes. */
typedef struct {
    uint32_t label;
    const char *shapes; /* May be empty. */
    double calls;       /* How many the samples stand for. */
    double bytes;       /* The sum over those calls. */
} jf_recorded_arguments;

/* What jf_note_script was told. Only the name is sure to be UTF-8. */
typedef struct {
    const char *name, *path, *digest;
} jf_recorded_script;

typedef JF_ARRAY(jf_recorded_script) jf_recorded_scripts;

typedef struct {
    const char *job_id, *node_id;
    int64_t rank;
    const char *program;   /* Its name alone, never its arguments. */
    const char *rest_name; /* The row for time with no open span; empty if that time is idle. */
    int64_t started_unix_s;
    int64_t idle_start_ns, idle_end_ns; /* Sampled before the job; equal if there is none. */
    int64_t start_ns, end_ns;
    int64_t finished; /* 0 while it is being written, or if the recorder died. */
    int64_t dropped_events;
    jf_cpu_model cpu;
    int64_t calibrated_unix_s; /* When the series' calibration was made; 0 if they have none. */
    double settle_s;           /* How long it waited for a steady machine; 0 if it did not. */
    int64_t settled;           /* Whether the machine became steady. */
    int64_t direct;         /* A call's joules are the integral between its bounds, with no fit. */
    int64_t gpu_synced;     /* Spans waited for a GPU at both ends. */
    const char *study;      /* Names the experiment that the run is part of; empty if none. */
    const char *parameters; /* Its settings in a sweep, as lines of "name=value". */
    const char *label;      /* The variant that the user says it is; empty if none. */
    const char *notes;      /* Of its machine and code, as lines of "name=value". */
    const char *versions;   /* More such lines, from the job itself. */
    int64_t counts_are_timed;     /* Each has the time it was made, not that of the next commit. */
    int64_t process_id;           /* Of a job that was already running; else 0. */
    bool starts_late, ends_early; /* It was cut to a stretch of the job. Never stored. */
    const char *launcher;         /* "mpirun", "srun" or "torchrun"; empty if none. */
    int64_t rank_count;           /* As the launcher announced it; 0 if it did not. */
    int64_t segment;              /* How often the job had been requeued or restarted. */
    int64_t started_unix_ns;      /* The wall clock at start_ns; 0 if unknown. */
    /* The launcher gave nothing unique, only such as a fixed MASTER_PORT. Runs with this job id are
     * then one job only where they overlap on the wall clock, or are later segments. */
    int64_t job_id_recurs;
    /* The scheduler's job; empty if none. A launcher may give a new job id after a requeue, so a
     * job goes on from one with the same allocation and program in an earlier segment. */
    const char *allocation;
} jf_run_info;

typedef struct {
    int64_t process_id, rank;
} jf_process_rank;

/* A process of the job that had a card open. */
typedef struct {
    int64_t process_id;
    const char *sensor_name;
} jf_gpu_user;

typedef JF_ARRAY(jf_gpu_user) jf_gpu_users;

/* A rank, and when it was recorded. */
typedef struct {
    int64_t rank, start_ns, end_ns;
    bool finished;
    jf_recorded_series cpu_time; /* In the arena. It has no samples unless it is the rank's own. */
} jf_present_rank;

/* One run. A zeroed one is empty. Its texts are in its arena, or outlive it. */
typedef struct {
    jf_run_info run;
    JF_ARRAY(jf_recorded_series) series;
    JF_ARRAY(jf_recorded_label) labels;
    jf_recorded_threads threads;
    JF_ARRAY(jf_recorded_count) counts;
    jf_recorded_values values; /* Those of one thread are in order. */
    JF_ARRAY(jf_recorded_arguments) arguments;
    jf_gpu_trace gpu;
    JF_ARRAY(const char *) warnings;
    jf_recorded_scripts scripts;
    jf_arena arena;
    JF_ARRAY(jf_process_rank) process_ranks; /* See ranks.h for these two. */
    jf_gpu_users gpu_users;
    /* Never stored: the ranks in order, where its joules are to be divided among them. */
    JF_ARRAY(jf_present_rank) ranks;
    const char *node_name;
    JF_ARRAY(jf_summed_stretch) summed; /* A file has at most one. */
    /* The labels that an analysis has added for such nodes, each plus one; or 0. */
    uint32_t rank_rest_label, unmarked_label;
} jf_recording;

/* Leaves it empty. */
void jf_recording_free(jf_recording *recording);

/* The first series of this quantity that has samples, for the named sensor or (with NULL) any. */
const jf_recorded_series *jf_recording_find(const jf_recording *recording, const char *sensor,
                                            jf_quantity quantity);

/* Whether it has any, single or summed. */
bool jf_recording_has_spans(const jf_recording *recording);

/* The threads must be in the order of their ids. NULL if none has this one. */
jf_recorded_thread *jf_recording_thread(const jf_recording *recording, int64_t id);

/* Its value in its unit, on a straight line between the samples around the time. */
double jf_series_value_at(const jf_recorded_series *series, int64_t time_ns);

/* Orders a thread's spans by start, and the longer first where two start together. It is quick when
 * few are out of place. False with no memory. */
bool jf_thread_sort_spans(jf_recorded_thread *thread);

#endif
