#include "analysis/idle_statistics.h"

#include <math.h>

#include "analysis/statistics.h"

/* Over shorter steps, the spread would mostly show the timing of the sensor's updates. */
static const double SHORTEST_STEP_S = 0.05;

typedef struct {
    double count, seconds, joules, square_watts_s, least_watts, most_watts;
} step_sums;

static void add_step(step_sums *sums, double joules, double seconds) {
    const double watts = joules / seconds;
    sums->count++;
    sums->seconds += seconds;
    sums->joules += joules;
    sums->square_watts_s += watts * joules;
    sums->least_watts = fmin(sums->least_watts, watts);
    sums->most_watts = fmax(sums->most_watts, watts);
}

static step_sums sum_steps(const jf_readings *readings, jf_track quiet) {
    step_sums sums = {.least_watts = INFINITY, .most_watts = -INFINITY};
    double joules = 0, seconds = 0;
    size_t stretch = 0;
    /* The first value of a counter is of unknown age. */
    for (size_t i = !readings->is_gauge; i < readings->list.count && stretch < quiet.count; i++) {
        const jf_reading *reading = &readings->list.items[i];
        const int64_t start_ns = jf_edge_middle_ns(reading->start);
        const int64_t end_ns = jf_edge_middle_ns(reading->end);
        while (stretch < quiet.count && quiet.segments[stretch].end_ns < end_ns)
            stretch++;
        const bool is_quiet = !reading->missing && stretch < quiet.count &&
                              quiet.segments[stretch].start_ns <= start_ns;
        joules += reading->joules;
        seconds += reading->seconds;
        if (is_quiet && seconds < 0.95 * SHORTEST_STEP_S)
            continue;
        if (is_quiet)
            add_step(&sums, joules, seconds);
        joules = seconds = 0;
    }
    return sums;
}

void jf_idle_statistics_find(const jf_recording *recording, const jf_timeline *timeline,
                             const jf_series *series, const jf_readings *readings,
                             jf_idle_statistics *statistics) {
    const jf_run_info *run = &recording->run;
    jf_segment before_job = {run->idle_start_ns, run->idle_end_ns, 0};
    const bool rest_is_idle = !*run->rest_name && run->idle_start_ns == run->idle_end_ns;
    const step_sums sums =
        sum_steps(readings, rest_is_idle ? timeline->rest : (jf_track){&before_job, 1});
    if (sums.count < 2 || series->sensor.estimated) {
        *statistics = (jf_idle_statistics){NAN, NAN, NAN, NAN, NAN, NAN};
        return;
    }
    const double mean_watts = sums.joules / sums.seconds;
    const double variance = fmax(sums.square_watts_s / sums.seconds - jf_square(mean_watts), 0);
    *statistics = (jf_idle_statistics){
        sums.seconds,     mean_watts,      sqrt(variance * sums.count / (sums.count - 1)),
        sums.least_watts, sums.most_watts, sums.seconds / sums.count};
}
