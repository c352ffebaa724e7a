#include "record/run_limits.h"

#include <string.h>

#include "base/clock.h"
#include "base/size.h"

/* With this, sums of a few of a run's durations are far from an overflow. */
enum { MOST_YEARS = 10 };
static const double YEAR_S = 365.25 * 24 * 3600;

enum { MOST_SERIES = 16384, MOST_RANKS_OF_A_NODE = 4096, MOST_PARAMETERS = 64, MOST_NOTES = 1024 };

typedef struct {
    int64_t first_ns, last_ns;
} extent;

static void widen(extent *all, int64_t start_ns, int64_t end_ns) {
    *all = (extent){JF_MIN(all->first_ns, start_ns), JF_MAX(all->last_ns, end_ns)};
}

/* Spans and values are cut to the job. A lone sample covers no time. */
static double years_of(const jf_recording *recording) {
    const jf_run_info *run = &recording->run;
    extent all = {run->start_ns, run->end_ns};
    if (run->idle_start_ns < run->idle_end_ns)
        widen(&all, run->idle_start_ns, run->idle_end_ns);
    for (size_t i = 0; i < recording->series.count; i++) {
        const jf_recorded_series *series = &recording->series.items[i];
        if (series->samples.count > 1)
            widen(&all, series->samples.items[0].time_ns,
                  series->samples.items[series->samples.count - 1].time_ns);
        if (series->sums.count > 0)
            widen(&all, series->sums.items[0].start_ns,
                  series->sums.items[series->sums.count - 1].end_ns);
    }
    for (size_t i = 0; i < recording->summed.count; i++)
        widen(&all, recording->summed.items[i].start_ns, recording->summed.items[i].end_ns);
    return jf_seconds(all.last_ns - all.first_ns) / YEAR_S;
}

/* The text may be NULL. */
static size_t count_lines(const char *text) {
    size_t count = 0;
    for (; text && *text; count++)
        text = strchr(text + 1, '\n');
    return count;
}

jf_status jf_check_limits(const jf_recording *recording, const char *path, jf_error *err) {
    const jf_run_info *run = &recording->run;
    const double years = years_of(recording);
    if (years > MOST_YEARS)
        return jf_fail(err, JF_UNSUPPORTED,
                       "%s: its times span %.1f years, which is past the limit of %d years", path,
                       years, MOST_YEARS);
    const struct {
        size_t count;
        int most;
        const char *what;
    } limits[] = {
        {recording->series.count, MOST_SERIES, "series of readings"},
        {recording->ranks.count, MOST_RANKS_OF_A_NODE, "ranks on one node"},
        {count_lines(run->parameters), MOST_PARAMETERS, "parameters"},
        {JF_MAX(count_lines(run->notes), count_lines(run->versions)), MOST_NOTES, "notes"},
    };
    for (size_t i = 0; i < JF_COUNT_OF(limits); i++)
        if (limits[i].count > (size_t)limits[i].most)
            return jf_fail(err, JF_UNSUPPORTED, "%s is past the limit of %d %s: it has %zu", path,
                           limits[i].most, limits[i].what, limits[i].count);
    return JF_OK;
}
