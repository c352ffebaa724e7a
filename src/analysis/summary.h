/* From a recording to the figures of its report. */
#ifndef JF_ANALYSIS_SUMMARY_H
#define JF_ANALYSIS_SUMMARY_H

#include "analysis/cluster/job_layout.h"
#include "analysis/grouping.h"
#include "analysis/provenance.h"
#include "analysis/trade_off.h"
#include "jouleflow/cluster.h"
#include "jouleflow/findings.h"
#include "jouleflow/footprint.h"
#include "record/reader.h"

/* The published watts per CPU of different processors lie within this factor of their average. */
#define JF_ESTIMATE_FACTOR 3.0

/* One of the runs that a report is the mean of. */
typedef struct {
    const char *path;
    int64_t run_number; /* In that file. */
    const char *parameters;
    bool complete;      /* Its job did not fail, and was not cut short. */
    jf_report *summary; /* Of this run alone. */
    const char *label;
    int64_t position; /* Of its point, in the order that its sweep was given in; or 0. */
    size_t variant;   /* An index into the report's. */
    jf_job_layout *layout;
    const jf_stay *stay; /* The first, if it has several. */
} jf_source;

typedef struct {
    int64_t rank;
    const char *node_name;
    double seconds, waiting_seconds;
    bool finished;
    size_t order; /* Of its stay. */
} jf_rank_time;

typedef JF_ARRAY(jf_noted) jf_notes;
typedef JF_ARRAY(jf_row) jf_rows;

struct jf_report {
    jf_row_key key;
    /* For recent joules: intervals rest on the fewest trials, and a row is resolved by its
     * inclusive figure. */
    bool is_recent;
    bool
        has_views; /* Its runs also have rows by name, site and line, and as a tree; see views.h. */
    bool has_phases, has_epochs;
    jf_totals totals;
    JF_ARRAY(jf_sensor_totals) sensors;
    jf_rows rows;
    JF_ARRAY(jf_counted) counts;
    JF_ARRAY(const char *) warnings;
    JF_ARRAY(jf_recorded_history) histories;
    JF_ARRAY(jf_power_step) power_steps;
    JF_ARRAY(jf_isolated) isolated; /* In the summary of a run, one for each call. */
    JF_ARRAY(jf_finding) findings;
    /* These are only in the summary of a run. */
    jf_notes notes;
    jf_provenance provenance;
    const char *job_id, *node_id, *study;
    jf_window window; /* The time that the figures are of, on the recording's clock. */
    int64_t job_start_ns;
    jf_rows views[JF_CALL_KEY_COUNT]; /* For each key but its own. */
    double net_watts_per_cpu;         /* What an estimate charges for CPU time. */
    JF_ARRAY(jf_metric_mean) metrics; /* Each has the last value, and the direction if stated. */
    double assumed_idle_joules;       /* The part of the total that is a published idle power. */
    jf_found_idle *idle_of_series;    /* For each series of its recording. */
    jf_recorded_scripts scripts;
    jf_trade_off trade_off;
    double largest_argument_bytes;
    bool is_direct;            /* As in jf_run_info. Such a run may hold a series of sizes. */
    int64_t recorded_start_ns; /* On a node that began late, this is after the job's start. */
    JF_ARRAY(jf_rank_time) rank_times;
    const jf_cluster_job *job; /* NULL unless it had several ranks or segments. */
    bool is_of_nodes;          /* It is the sum of its sources, one for each stay. */
    /* These are empty in the summary of a run, but for those sources. */
    JF_ARRAY(jf_cluster_job) jobs;
    const char *method;
    JF_ARRAY(jf_source) sources;
    JF_ARRAY(jf_run_totals) runs, variants, points;
    jf_run_totals whole; /* Of all the runs, for their metrics and notes. */
    JF_ARRAY(jf_growth) growth;
    const jf_footprint *footprint; /* NULL unless it was asked for. */
    jf_report_options options;     /* It was opened with these; by and where are left out. */
    bool is_view;                  /* Of its runs' summaries, it owns only the rows. */
    bool out_of_memory;
    jf_arena arena;
    jf_arena recorded_texts; /* The recording's arena, once the rest of it is freed. */
};

/* Fills a report that is zeroed but for its first three fields. Its texts point into the
 * recording's arena, which must outlive it. False with no memory. */
bool jf_summarise(const jf_recording *recording, jf_report *report);

/* Its path, and which run of it where the report has several. NULL with no memory. */
const char *jf_source_title(jf_report *report, const jf_source *source);

/* Whether an interval is narrow enough to rely on. */
bool jf_is_resolved(const jf_energy *energy);

/* For qsort: by falling net joules. */
int jf_compare_rows(const void *left, const void *right);

void jf_report_warn(jf_report *report, const char *format, ...) JF_PRINTF(2, 3);

#endif
