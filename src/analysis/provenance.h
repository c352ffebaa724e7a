/* How the figures of a run came about, for the statement of method. */
#ifndef JF_ANALYSIS_PROVENANCE_H
#define JF_ANALYSIS_PROVENANCE_H

#include "record/recording.h"

typedef enum {
    JF_IDLE_SAMPLED,
    JF_IDLE_CALIBRATED,
    JF_IDLE_FROM_PAUSES, /* Of a process that was already busy. */
    JF_IDLE_IMPORTED,
    JF_IDLE_FITTED,
    JF_IDLE_PUBLISHED,
    JF_IDLE_ORIGIN_COUNT
} jf_idle_origin;

/* Of the sensors in the total. */
typedef struct {
    bool is_imported;
    bool is_direct; /* A call's joules are the integral between its bounds, with no fit. */
    bool is_of_running_process;
    bool is_gpu_traced, is_gpu_synced;
    bool has_idle_origin[JF_IDLE_ORIGIN_COUNT];
    double shortest_period_s, longest_period_s; /* The sensors' usual ones; NaN with none. */
} jf_provenance;

struct jf_report;

/* For a run whose summary is made. */
jf_provenance jf_provenance_of(const jf_recording *recording, const struct jf_report *summary);

/* What holds for some run of a report. */
jf_provenance jf_provenance_of_runs(const struct jf_report *report);

#endif
