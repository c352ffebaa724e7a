/* A GPU that does no work is at one of three levels: bare, held by an open context, or still in the
 * tail of earlier work. Its pauses are known from its trace, its own word, or else the lack of
 * spans. How its power goes with the age of a pause then shows which levels there are. */
#include <math.h>
#include <stdlib.h>

#include "analysis/fit/background.h"
#include "analysis/gpu/coverage.h"
#include "analysis/statistics.h"
#include "base/size.h"

/* The ages of a pause, in bins that double from 0.1 s. The last one has no end. */
enum { AGE_BINS = 10, FIRST_SETTLED_BIN = 4 };
static const int64_t FIRST_BIN_NS = 100 * JF_NS_PER_MS;

/* The least rise, as a share of bare power, that counts as a tail, and as an open context. */
static const double TAIL_SHARE = 0.03, HELD_SHARE = 0.1;

/* Two bins are level if they differ by less than this share of their rise. */
static const double LEVEL_SHARE = 0.25;

/* An open context has been seen to add from almost nothing to 70% of bare power. */
static const double HELD_PRIOR_SHARE = 0.35;

/* What is left of a tail that is still fading, as a share of its fall from the bin before. */
static const double UNFADED_SHARE = 0.3;

/* A pause as brief as those between kernels may draw more than the first bin of a longer one, by
 * about this share of bare power. */
static const int64_t BRIEF_PAUSE_NS = 10 * JF_NS_PER_MS;
static const double BRIEF_PRIOR_SHARE = 0.1, BRIEF_SPREAD_SHARE = 0.2;

typedef struct {
    double joules, seconds;
} level;

typedef struct {
    const jf_run_info *run;
    const jf_readings *readings;
    jf_background *background;
    jf_track pauses;
    int64_t work_start_ns, work_end_ns;
    double bare_watts, noise_j2_per_s;
    bool is_traced;
} gpu;

static int64_t bin_end_ns(int bin) {
    return bin < 0 ? 0 : FIRST_BIN_NS << bin;
}

static double watts_of(level l) {
    return l.joules / l.seconds;
}

static void add_reading(level *l, const jf_reading *reading) {
    l->joules += reading->joules;
    l->seconds += reading->seconds;
}

static bool is_above(const gpu *g, level l, double floor_watts, double share) {
    return l.seconds > 0 && watts_of(l) - floor_watts >
                                share * g->bare_watts + 3 * sqrt(g->noise_j2_per_s / l.seconds);
}

static int64_t first_instant_ns(const jf_reading *reading) {
    return reading->start.time_ns - reading->start.blur_ns;
}

/* Within the job a trace knows better: the GPU's word leaves out copies, and rounds down. */
static bool trim_unused_time(gpu *g) {
    jf_stretches *unused = &g->background->unused, outside = {0};
    bool ok = true;
    for (size_t i = 0; ok && i < unused->count; i++) {
        jf_segment before = unused->items[i], after = before;
        before.end_ns = JF_MIN(before.end_ns, g->run->start_ns);
        after.start_ns = JF_MAX(after.start_ns, g->run->end_ns);
        ok = (before.start_ns >= before.end_ns || jf_array_push(&outside, before)) &&
             (after.start_ns >= after.end_ns || jf_array_push(&outside, after));
    }
    free(unused->items);
    *unused = outside;
    return ok;
}

/* The union of the time that the GPU calls unused, and the time that the recording calls idle. */
static bool find_pauses(gpu *g, jf_track idle) {
    const jf_track unused = {g->background->unused.items, g->background->unused.count};
    g->pauses.segments = reallocarray(NULL, unused.count + idle.count + 1, sizeof(jf_segment));
    if (!g->pauses.segments)
        return false;
    for (size_t u = 0, i = 0; u < unused.count || i < idle.count;) {
        const bool unused_first =
            i == idle.count ||
            (u < unused.count && unused.segments[u].start_ns < idle.segments[i].start_ns);
        const jf_segment next = unused_first ? unused.segments[u++] : idle.segments[i++];
        jf_segment *last = g->pauses.count ? &g->pauses.segments[g->pauses.count - 1] : NULL;
        if (last && next.start_ns <= last->end_ns)
            last->end_ns = JF_MAX(last->end_ns, next.end_ns);
        else
            g->pauses.segments[g->pauses.count++] = next;
    }
    return true;
}

static void find_work(gpu *g) {
    const jf_segment *first = &g->pauses.segments[0], *last = first + g->pauses.count - 1;
    g->work_start_ns = first->start_ns <= g->run->start_ns ? first->end_ns : g->run->start_ns;
    g->work_end_ns = last->end_ns >= g->run->end_ns ? last->start_ns : g->run->end_ns;
}

/* Finds the bare level, from the readings before any work. Returns when it was left: a context may
 * open well before it is used. */
static int64_t find_bare_level(gpu *g, int64_t until_ns) {
    const jf_reading *readings = g->readings->list.items;
    /* Where the job is a later stretch of a longer one, work may have come before it. */
    const bool is_later = jf_run_has_idle_stretch(g->run) && g->run->idle_end_ns < g->run->start_ns;
    const int64_t bare_until_ns = is_later ? JF_MIN(until_ns, g->run->idle_end_ns) : until_ns;
    size_t count = 0;
    while (count < g->readings->list.count && readings[count].end.time_ns <= bare_until_ns)
        count++;
    level first_third = {0}, bare = {0};
    for (size_t i = 0; i < jf_divide_up(count, 3); i++)
        if (!readings[i].missing)
            add_reading(&first_third, &readings[i]);
    size_t bare_count = count;
    while (bare_count > 0 && !readings[bare_count - 1].missing &&
           readings[bare_count - 1].joules / readings[bare_count - 1].seconds >
               (1 + 2 * HELD_SHARE) * watts_of(first_third))
        bare_count--;
    if (count - bare_count < 3)
        bare_count = count;
    for (size_t i = 0; i < bare_count; i++)
        if (!readings[i].missing)
            add_reading(&bare, &readings[i]);
    g->bare_watts = watts_of(bare);
    for (size_t i = 0; i < bare_count; i++)
        if (!readings[i].missing)
            g->noise_j2_per_s +=
                jf_square(readings[i].joules - g->bare_watts * readings[i].seconds) /
                readings[i].seconds / (double)bare_count;
    return bare_count < count && bare_count > 0 ? jf_edge_middle_ns(readings[bare_count - 1].end)
                                                : until_ns;
}

/* The power by age, in the pauses after work that start within the given times. */
static void find_profile(const gpu *g, int64_t from_ns, int64_t to_ns, level *profile) {
    size_t next = 0;
    for (size_t i = 0; i < g->readings->list.count; i++) {
        const jf_reading *reading = &g->readings->list.items[i];
        while (next < g->pauses.count && g->pauses.segments[next].end_ns < reading->end.time_ns)
            next++;
        if (next == g->pauses.count)
            return;
        const int64_t pause_ns = g->pauses.segments[next].start_ns;
        if (reading->missing || first_instant_ns(reading) < pause_ns ||
            pause_ns <= g->work_start_ns || pause_ns < from_ns || pause_ns >= to_ns)
            continue;
        const int64_t age_ns = reading->start.time_ns / 2 + reading->end.time_ns / 2 - pause_ns;
        int bin = 0;
        while (bin + 1 < AGE_BINS && age_ns >= bin_end_ns(bin))
            bin++;
        add_reading(&profile[bin], reading);
    }
}

static int last_bin(const level *profile) {
    int bin = AGE_BINS - 1;
    while (bin >= 0 && profile[bin].seconds == 0)
        bin--;
    return bin;
}

/* A tail fades, and a held context does not. */
static bool levels_off_above_bare(const gpu *g, const level *profile, int least_bin) {
    const int last = last_bin(profile);
    if (last < JF_MAX(least_bin, FIRST_SETTLED_BIN) ||
        !is_above(g, profile[last], g->bare_watts, HELD_SHARE))
        return false;
    const level before = profile[last - 1];
    return before.seconds == 0 || watts_of(before) - watts_of(profile[last]) <
                                      LEVEL_SHARE * (watts_of(profile[last]) - g->bare_watts);
}

/* How many bins lie above the floor, from the start of a pause. */
static int bins_above(const gpu *g, const level *profile, double floor_watts) {
    int count = 0;
    for (int bin = 0; bin < AGE_BINS; bin++) {
        if (is_above(g, profile[bin], floor_watts, TAIL_SHARE))
            count = bin + 1;
        else if (profile[bin].seconds > 0)
            break;
    }
    return count;
}

static bool add_held(gpu *g, int64_t start_ns, int64_t end_ns) {
    const jf_segment segment = {JF_MAX(start_ns, g->run->start_ns), end_ns, 0};
    return segment.start_ns >= segment.end_ns ||
           jf_array_push(&g->background->tracks[JF_TRACK_HELD].segments, segment);
}

static bool add_reported_contexts(gpu *g, const jf_recorded_series *contexts) {
    const jf_sample *samples = contexts->samples.items;
    const size_t count = contexts->samples.count;
    for (size_t i = 0; i < count; i++) {
        if (samples[i].raw == 0)
            continue;
        const int64_t start_ns = samples[i - (i > 0)].time_ns / 2 + samples[i].time_ns / 2;
        while (i + 1 < count && samples[i + 1].raw != 0)
            i++;
        if (!add_held(g, start_ns,
                      i + 1 < count ? samples[i].time_ns / 2 + samples[i + 1].time_ns / 2
                                    : JF_TIME_LIMIT_NS))
            return false;
    }
    return true;
}

static bool add_inferred_context(gpu *g, int64_t opened_ns) {
    level between[AGE_BINS] = {0}, after[AGE_BINS] = {0}, all[AGE_BINS] = {0};
    find_profile(g, INT64_MIN, g->work_end_ns, between);
    find_profile(g, g->work_end_ns, INT64_MAX, after);
    find_profile(g, INT64_MIN, INT64_MAX, all);
    const bool opened_early = opened_ns < g->work_start_ns;
    const int raised_bins = bins_above(g, after, g->bare_watts);
    if (raised_bins > last_bin(after))
        return !(opened_early || levels_off_above_bare(g, all, 0)) ||
               add_held(g, opened_ns, JF_TIME_LIMIT_NS);
    /* The GPU is bare again at the end. Older pauses that stay high show that it was closed. */
    return !(opened_early || levels_off_above_bare(g, between, raised_bins + 1)) ||
           add_held(g, opened_ns, g->work_end_ns + bin_end_ns(raised_bins - 2));
}

/* If the tail lasts into the oldest bin, also gives how far the power fell on the way there. */
static int count_tail_bins(const gpu *g, double *last_fall_watts) {
    const jf_load_track *held = &g->background->tracks[JF_TRACK_HELD];
    level profile[AGE_BINS] = {0};
    const bool closes = held->segments.count > 0 &&
                        held->segments.items[held->segments.count - 1].end_ns < JF_TIME_LIMIT_NS;
    find_profile(g, INT64_MIN, closes ? g->work_end_ns : INT64_MAX, profile);
    const int last = last_bin(profile);
    if (held->segments.count == 0 || last < 0) {
        find_profile(g, closes ? g->work_end_ns : INT64_MAX, INT64_MAX, profile);
        const int count = bins_above(g, profile, g->bare_watts);
        /* One more bin takes what is too faint to tell from noise. */
        return held->segments.count > 0 ? JF_MAX(count - 1, 0)
                                        : JF_MIN(count + (count > 0), AGE_BINS);
    }
    /* The oldest bin is left to show the level of the context. */
    const int count = bins_above(g, profile, watts_of(profile[last]));
    if (last > 0 && count == last)
        *last_fall_watts = watts_of(profile[last - 1]) - watts_of(profile[last]);
    return JF_MIN(count + (count > 0), last);
}

static bool add_tail(gpu *g) {
    jf_background *background = g->background;
    double fall_watts = 0;
    int bins = count_tail_bins(g, &fall_watts);
    /* Pauses between kernels are too short for a reading to show their level alone. And a busy GPU
     * may never pause until its tail has faded, so the oldest bin can hold what is left of it. */
    const bool is_unfaded = g->is_traced && fall_watts > 0;
    bins += is_unfaded || (g->is_traced && bins == 0);
    for (size_t i = 0; i < g->pauses.count; i++) {
        const jf_segment pause = g->pauses.segments[i];
        for (int bin = 0; bin < bins && pause.start_ns > g->work_start_ns; bin++) {
            jf_segment segment = {pause.start_ns + bin_end_ns(bin - 1),
                                  JF_MIN(pause.start_ns + bin_end_ns(bin), pause.end_ns),
                                  background->load_count + (uint32_t)bin};
            if (segment.start_ns >= segment.end_ns)
                break;
            /* In a later stretch of a job, a pause may have begun before it. */
            segment.start_ns = JF_MAX(segment.start_ns, g->run->start_ns);
            if (segment.start_ns >= segment.end_ns)
                continue;
            if (!jf_array_push(&background->tracks[JF_TRACK_TAIL].segments, segment))
                return false;
            background->tail_ns = JF_MAX(segment.end_ns - g->run->end_ns, 0);
        }
    }
    for (int bin = 0; bin < bins; bin++)
        background->loads[background->load_count++] = (jf_load){.node = JF_NODE_TAIL};
    if (is_unfaded)
        background->loads[background->load_count - 1] =
            (jf_load){JF_NODE_TAIL, UNFADED_SHARE * fall_watts, UNFADED_SHARE * fall_watts};
    return true;
}

static bool add_brief_pauses(gpu *g) {
    jf_background *background = g->background;
    for (size_t i = 0; i < g->pauses.count; i++) {
        jf_segment pause = g->pauses.segments[i];
        pause.activity = background->load_count;
        if (pause.end_ns - pause.start_ns < BRIEF_PAUSE_NS &&
            !jf_array_push(&background->tracks[JF_TRACK_BRIEF].segments, pause))
            return false;
    }
    background->loads[background->load_count++] = (jf_load){
        JF_NODE_TAIL, BRIEF_PRIOR_SHARE * g->bare_watts, BRIEF_SPREAD_SHARE * g->bare_watts};
    return true;
}

static bool add_levels(gpu *g, const jf_series *series, const jf_recorded_series *contexts) {
    jf_background *background = g->background;
    /* A context that was open while idle power was measured is part of that. */
    const bool calibrated = jf_uses_calibration(series, g->run);
    if (contexts && (calibrated || contexts->samples.items[0].raw == 0) &&
        !add_reported_contexts(g, contexts))
        return false;
    const jf_load_track *held = &background->tracks[JF_TRACK_HELD];
    const int64_t opened_ns = find_bare_level(
        g, held->segments.count ? JF_MIN(held->segments.items[0].start_ns, g->work_start_ns)
                                : g->work_start_ns);
    if (calibrated)
        g->bare_watts = series->idle.watts;
    const double prior_watts = isnan(g->bare_watts) ? 0 : HELD_PRIOR_SHARE * g->bare_watts;
    background->loads[background->load_count++] =
        (jf_load){JF_NODE_GPU_HELD, prior_watts, prior_watts};
    if (isnan(g->bare_watts) || g->pauses.count == 0)
        return true;
    return (contexts || add_inferred_context(g, opened_ns)) && add_tail(g) &&
           (!g->is_traced || add_brief_pauses(g));
}

bool jf_find_gpu_states(const jf_recording *recording, const jf_series *series,
                        const jf_readings *readings, const jf_timeline *timeline,
                        jf_background *background) {
    const jf_run_info *run = &recording->run;
    gpu g = {run,
             readings,
             background,
             .work_start_ns = run->start_ns,
             .work_end_ns = run->end_ns,
             .is_traced = timeline->is_of_gpu};
    const char *name = series->sensor.name;
    const jf_recorded_series *busy = jf_recording_find(recording, name, JF_GPU_BUSY);
    /* Code outside every span of a live job may still use the GPU. */
    const jf_track idle = *run->rest_name && !g.is_traced ? (jf_track){0} : timeline->rest;
    if ((busy && !jf_find_unused_time(busy, &background->unused)) ||
        (g.is_traced && !trim_unused_time(&g)) || !find_pauses(&g, idle))
        return false;
    if (g.pauses.count > 0)
        find_work(&g);
    const bool ok = add_levels(&g, series, jf_recording_find(recording, name, JF_GPU_CONTEXTS));
    free(g.pauses.segments);
    return ok;
}
