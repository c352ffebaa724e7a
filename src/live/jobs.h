/* This user's running jobs, as their recorders describe them in shared memory. */
#ifndef JF_LIVE_JOBS_H
#define JF_LIVE_JOBS_H

#include <limits.h>

#include "analysis/live/costliest.h"

enum { JF_MOST_LIVE_JOBS = 32 };

/* The jobs that write to one path in turn, such as repeats, are one. */
typedef struct {
    char path[PATH_MAX];
    char title[NAME_MAX + 16]; /* The file's name, printable, and unlike that of any other job. */
    bool is_running;
    int64_t seen_ns, begun_ns;
    double seconds;          /* Of its latest run, so far. */
    jf_two_parts run_joules; /* Likewise. */
    jf_two_parts joules;     /* Of all its runs. They never fall. */
    jf_costliest costliest;  /* Its names are printable, and differ. */
} jf_live_job;

/* Set the first field and zero the rest. */
typedef struct {
    char within[PATH_MAX]; /* The real path of a recording or a folder; or empty for all jobs. */
    size_t count;
    jf_live_job items[JF_MOST_LIVE_JOBS];
    size_t left_out; /* Running jobs that found no room. */
} jf_live_jobs;

/* A recorder finds its costliest calls for as long as this is called every second or so. */
void jf_live_jobs_update(jf_live_jobs *jobs);

#endif
