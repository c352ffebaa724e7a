/* The regression's table: for each reading of a sensor, how long each activity ran in it. */
#ifndef JF_ANALYSIS_FIT_DESIGN_H
#define JF_ANALYSIS_FIT_DESIGN_H

#include "analysis/fit/background.h"

/* A column is something with an unknown power. The timeline's activities come first. */
typedef enum {
    JF_ROLE_ACTIVITY,
    JF_ROLE_BACKGROUND,
    JF_ROLE_OUTSIDE, /* Before or after the job, in a reading that straddles its edge. */
    JF_ROLE_IDLE,
    JF_ROLE_OVERLAP, /* Not a power: the change in power when threads overlap, as a factor. */
} jf_role;

typedef struct {
    jf_role role;
    uint32_t node, family;                  /* Either may be JF_NONE. */
    bool is_guess;                          /* See jf_activity. */
    double seconds;                         /* In the whole job. */
    double prior_watts, prior_spread_watts; /* Of a background load, if the spread is not 0. */
} jf_column;

typedef struct {
    uint32_t column;
    uint32_t key; /* Stands for the longest segment, so that its other cells can be recognised. */
    float seconds;
    float spread_s; /* The root of the sum of the segments' squared seconds. */
    float overlap;  /* 0 if it ran alone, 1/2 beside one other thread, 2/3 beside two. */
} jf_cell;

/* The first cell of each observation is the idle one, and the second is the overlap. */
enum { JF_IDLE_CELL, JF_OVERLAP_CELL, JF_FIRST_ACTIVE_CELL };

typedef struct {
    jf_reading reading;
    size_t first_cell, cell_count;
    bool overlaps; /* Some threads do. */
    bool in_job;   /* Some of it is. */
} jf_observation;

typedef struct {
    JF_ARRAY(jf_column) columns;
    uint32_t idle_column, overlap_column;
    size_t family_count;
    JF_ARRAY(jf_observation) observations;
    JF_ARRAY(jf_cell) cells;
    bool is_gauge;
    bool is_of_gpu; /* The activities are a GPU's traced work. */
} jf_design;

/* It joins readings as needed to have about most_cells. False with no memory; free it even then. */
bool jf_design_make(const jf_readings *readings, const jf_timeline *timeline,
                    const jf_background *background, const jf_run_info *run, double most_cells,
                    jf_design *design);

void jf_design_free(jf_design *design);

static inline bool jf_observation_is_quiet(const jf_observation *observation) {
    return observation->cell_count == JF_FIRST_ACTIVE_CELL && !observation->reading.missing;
}

/* How many readings share each instant: above 1 for a gauge with a long averaging window. */
static inline double jf_observation_redundancy(const jf_observation *observation) {
    const jf_reading *reading = &observation->reading;
    const double ratio = jf_edges_apart_s(reading->start, reading->end) / reading->seconds;
    return ratio > 1 ? ratio : 1;
}

#endif
