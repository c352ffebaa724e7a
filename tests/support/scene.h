/* Recordings made up in memory, with a known truth. Times are in seconds. */
#ifndef JF_TESTS_SCENE_H
#define JF_TESTS_SCENE_H

#include "support/test.h"

#include "analysis/summary.h"

typedef struct {
    double start_s, end_s, watts;
} scene_load;

typedef struct {
    jf_recording recording;
    JF_ARRAY(scene_load) loads;
    double idle_watts;
    jf_report report;
} scene;

/* The job runs from 0 to seconds, after a second of idling. */
scene *scene_create(double idle_watts, double seconds);

/* A span, during which the machine draws these watts more. The name may be NULL, for no span. */
void scene_call(scene *s, size_t thread, const char *name, double start_s, double end_s,
                double watts);

/* Gives the spans of this name a type, such as that of a phase. */
void scene_type(scene *s, const char *name, const char *type);

/* The true joules from a fixed point in the past up to this time. */
double scene_joules(const scene *s, double time_s);

/* Adds a series with no samples. The pointer lasts until the next one is added. */
jf_recorded_series *scene_series(scene *s, jf_series series);
void scene_sample(jf_recorded_series *series, double time_s, int64_t raw);

/* A RAPL package counter that is read every 10 ms. A range of 0 means that it never wraps. */
jf_recorded_series *scene_counter(scene *s, int64_t range_uj);

const jf_report *scene_report(scene *s, jf_row_key key);
const jf_row *row_named(const jf_report *report, const char *name);
bool has_warning(const jf_report *report, const char *part);
void assert_rows_add_up(const jf_report *report);

/* Writes the runs to one recording, and frees them. */
void save_runs(jf_recording *runs, size_t count, const char *path);

void scene_free(scene *s);

#endif
