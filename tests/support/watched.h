/* Made-up readings of a machine that is watched from time 0. Times are in seconds. */
#ifndef JF_TESTS_WATCHED_H
#define JF_TESTS_WATCHED_H

#include "support/test.h"

#include "base/hash.h"
#include "record/recording.h"

/* level + excess * exp(-t / decay_s) + slope * t, and step more before step_s. */
typedef struct {
    double level, slope, excess, decay_s, step, step_s;
    double noise;            /* The standard deviation of each update. */
    double update_s, read_s; /* 0.01 by default. */
    uint64_t seed;
} course;

static inline double draw_normal(uint64_t *state) {
    double sum = -6;
    for (int i = 0; i < 12; i++)
        sum += 0x1p-64 * (double)(*state = jf_hash_mix(*state));
    return sum;
}

static inline double course_at(course *c, double time_s) {
    return c->level + c->slope * time_s + (c->excess ? c->excess * exp(-time_s / c->decay_s) : 0) +
           (time_s < c->step_s ? c->step : 0) + c->noise * draw_normal(&c->seed);
}

/* Temperatures and contexts come in whole steps. The pointer lasts until the next series. */
static inline jf_recorded_series *watch_series(jf_recording *watched, const char *name,
                                               jf_quantity quantity, double seconds, course c) {
    const bool is_counter = quantity == JF_ENERGY || quantity == JF_MACHINE_CPU;
    const double update_s = c.update_s ? c.update_s : 0.01, read_s = c.read_s ? c.read_s : 0.01;
    jf_recorded_series made = {
        .series = {.sensor = {name, "test", "", *name == 'g' ? JF_KIND_GPU : JF_KIND_CPU,
                              .in_total = true},
                   .quantity = quantity,
                   .unit = is_counter || quantity == JF_POWER ? 1e-6 : 1}};
    double value = 0;
    for (int64_t read = 0, update = 0; (double)read * read_s <= seconds; read++) {
        const double time_s = (double)read * read_s;
        for (; (double)update * update_s <= time_s + 1e-9; update++) {
            const double now = course_at(&c, (double)update * update_s);
            value = is_counter ? value + fmax(now, 0) * update_s : now;
        }
        const jf_sample sample = {llround(time_s * 1e9), llround(value / made.series.unit)};
        require(jf_array_push(&made.samples, sample), "out of memory");
    }
    watched->run.end_ns = llround(seconds * 1e9);
    require(jf_array_push(&watched->series, made), "out of memory");
    return &watched->series.items[watched->series.count - 1];
}

#endif
