#include "analysis/readings/readings.h"

#include <math.h>
#include <stdlib.h>

#include "analysis/readings/summed_readings.h"
#include "analysis/statistics.h"
#include "base/size.h"

/* Assumed of a counter that gives no update period and changes at every read. */
static const int64_t FAST_UPDATE_NS = JF_NS_PER_MS;

/* Samples of a gauge whose windows are all but the same say nothing new, and each would cost the
 * fit every call in its window. */
enum { MOST_READINGS_IN_A_WINDOW = 256 };

typedef struct {
    const jf_series *series;
    const jf_sample *samples;
    size_t count;
    int64_t update_ns;  /* How often the value is refreshed. */
    int64_t read_ns;    /* How often it is read. */
    int64_t typical_ns; /* How often we see it change. */
    bool may_rest; /* It has stood still for long and moved on, so it can truly read no power. */
    jf_readings *readings;
} source;

static bool add_reading(jf_readings *readings, jf_edge start, jf_edge end, double joules) {
    const double seconds = jf_edges_apart_s(start, end);
    return jf_array_push(
        &readings->list,
        (jf_reading){start, end, seconds, isnan(joules) ? 0 : joules, .missing = isnan(joules)});
}

/* Finds the true update period from how often the value repeats. */
static bool measure_timing(source *from) {
    double *steps_ns = calloc(from->count, sizeof *steps_ns);
    if (!steps_ns)
        return false;
    size_t change_count = 0, waited_count = 0;
    double longest_ns = 0;
    for (size_t i = 1, changed = 0; i < from->count; i++) {
        if (from->samples[i].raw != from->samples[changed].raw) {
            steps_ns[change_count] =
                (double)(from->samples[i].time_ns - from->samples[changed].time_ns);
            change_count++;
            waited_count += i - changed > 1;
            longest_ns = fmax(longest_ns, (double)(from->samples[i - 1].time_ns -
                                                   from->samples[changed].time_ns));
            changed = i;
        }
    }
    const int64_t declared_ns = (int64_t)(from->series->update_s * 1e9);
    const int64_t change_ns = change_count ? (int64_t)jf_quantile(steps_ns, change_count, 0.5) : 0;
    for (size_t i = 1; i < from->count; i++)
        steps_ns[i - 1] = (double)(from->samples[i].time_ns - from->samples[i - 1].time_ns);
    const int64_t read_ns = (int64_t)jf_quantile(steps_ns, from->count - 1, 0.5);
    free(steps_ns);

    from->read_ns = read_ns;
    from->update_ns = declared_ns;
    if (from->series->quantity == JF_ENERGY) {
        const bool often_repeats = waited_count > change_count / 5;
        from->update_ns = often_repeats ? JF_MAX(change_ns, declared_ns)
                          : declared_ns ? declared_ns
                                        : JF_MIN(FAST_UPDATE_NS, read_ns);
        from->readings->dead = change_count == 0;
    }
    from->typical_ns = JF_MIN(JF_MAX(from->update_ns, read_ns), JF_TIME_LIMIT_NS / 16);
    from->may_rest = longest_ns > fmax(0.25e9, 5.0 * (double)from->typical_ns);
    return true;
}

/* A glitch is a sample that makes no sense beside neighbours that agree with each other. */
static bool is_glitch(const source *from, size_t index, jf_sample before, int64_t changed_ns) {
    const jf_sample here = from->samples[index];
    size_t next = index + 1;
    /* A slow counter shows one wrong value until its next update. */
    while (next < from->count && from->samples[next].raw == here.raw &&
           from->samples[next].time_ns - here.time_ns < 2 * from->update_ns)
        next++;
    if (next == from->count)
        return false;
    const jf_sample after = from->samples[next];
    const double up =
        jf_counter_step(from->series, before.raw, here.raw, here.time_ns - changed_ns);
    const double on =
        jf_counter_step(from->series, here.raw, after.raw, after.time_ns - here.time_ns);
    const double past =
        jf_counter_step(from->series, before.raw, after.raw, after.time_ns - changed_ns);
    const bool lies_between = up + on <= past * (1 + 1e-9);
    /* Through a small range, a glitch looks like one more wrap. Two wraps in a row are real only if
     * a long wait lies between the samples. */
    const bool is_brief = after.time_ns - before.time_ns < 8 * from->typical_ns;
    const bool wraps_twice = !isnan(up + on) && (!is_brief || fmin(up, on) > 4 * past);
    return !isnan(past) && !lies_between && !wraps_twice;
}

static jf_edge edge_at(const source *from, size_t index) {
    const jf_sample *here = &from->samples[index];
    jf_edge edge = {here->time_ns, from->update_ns};
    /* A new value cannot be older than the last read. */
    if (index > 0 && here->raw != here[-1].raw) {
        const int64_t wait_ns = here->time_ns - here[-1].time_ns;
        const bool was_stale = index > 1 && here[-1].raw == here[-2].raw && !from->may_rest;
        edge.blur_ns = was_stale ? wait_ns : JF_MIN(from->update_ns, wait_ns);
    }
    return edge;
}

/* A wait long enough for a whole turn of the counter hides how many turns there were. */
static void doubt_long_waits(const source *from) {
    const double range_joules = (double)from->series->range * from->series->unit;
    const double usual_s = 4 * jf_seconds(from->typical_ns);
    double joules = 0, seconds = 0;
    for (size_t i = 0; i < from->readings->list.count; i++) {
        const jf_reading *reading = &from->readings->list.items[i];
        if (!reading->missing && reading->seconds <= usual_s) {
            joules += reading->joules;
            seconds += reading->seconds;
        }
    }
    for (size_t i = 0; range_joules > 0 && !from->may_rest && i < from->readings->list.count; i++) {
        jf_reading *reading = &from->readings->list.items[i];
        const double expected_joules = seconds > 0 ? reading->seconds * joules / seconds : 0;
        if (reading->seconds > usual_s && expected_joules > reading->joules + range_joules / 2)
            reading->missing = true;
    }
}

static bool read_counter(const source *from) {
    jf_sample kept = from->samples[0];
    jf_edge start = edge_at(from, 0);
    int64_t changed_ns = kept.time_ns;
    for (size_t i = 1; i < from->count; i++) {
        const jf_sample here = from->samples[i];
        const bool repeats = here.raw == kept.raw;
        if (repeats ? !from->may_rest || here.time_ns - kept.time_ns <= 3 * from->typical_ns
                    : is_glitch(from, i, kept, changed_ns))
            continue;
        const jf_edge end = edge_at(from, i);
        if (jf_edges_apart_s(start, end) <= 0)
            continue;
        const double joules =
            jf_counter_step(from->series, kept.raw, here.raw, here.time_ns - changed_ns);
        from->readings->fall_count += isnan(joules) != 0;
        if (!add_reading(from->readings, start, end, joules))
            return false;
        kept = here;
        start = end;
        if (!repeats)
            changed_ns = here.time_ns;
    }
    doubt_long_waits(from);
    return true;
}

static bool read_cpu_time(const source *from, const jf_cpu_model *cpu) {
    const double idle_watts = (double)cpu->cpu_count * cpu->idle_watts_per_cpu;
    const double watts_per_cpu = cpu->busy_watts_per_cpu - cpu->idle_watts_per_cpu;
    for (size_t i = 1, kept = 0; i < from->count; i++) {
        const jf_sample a = from->samples[kept], b = from->samples[i];
        /* Two reads within a scheduler tick say nothing about the time between them. */
        if (b.time_ns - a.time_ns <= from->update_ns && i + 1 < from->count)
            continue;
        const double joules = jf_counter_step(from->series, a.raw, b.raw, 0) * watts_per_cpu +
                              idle_watts * jf_seconds(b.time_ns - a.time_ns);
        if (b.time_ns > a.time_ns &&
            !add_reading(from->readings, (jf_edge){a.time_ns, from->update_ns},
                         (jf_edge){b.time_ns, from->update_ns}, joules))
            return false;
        kept = i;
    }
    return true;
}

/* The first and the last sample have time on one side only. */
static void trim_to_samples(const source *from) {
    jf_reading *first = from->readings->list.items, *last = first + from->readings->list.count - 1;
    first->start.time_ns += from->typical_ns / 2;
    last->end.time_ns -= from->typical_ns / 2;
    jf_reading *const ends[] = {first, last};
    for (size_t i = 0; i < 2; i++) {
        const double share = 1 - jf_seconds(from->typical_ns / 2) / ends[i]->seconds;
        ends[i]->joules *= fmax(share, 0.1);
        ends[i]->seconds *= fmax(share, 0.1);
    }
}

static bool read_gauge(const source *from) {
    const int64_t averaging_ns = (int64_t)(from->series->averaging_s * 1e9);
    /* With no stated window, a value stands for the time around it, which sums to trapezoids. */
    const int64_t window_ns = averaging_ns ? averaging_ns : from->typical_ns;
    const int64_t ahead_ns = averaging_ns ? 0 : window_ns / 2;
    /* A repeat counts as new if the next read would come well after the next update. */
    const int64_t stale_ns = from->update_ns / 2 * 3 - from->read_ns;
    jf_edge last = {0};
    for (size_t i = 0, kept = 0; i < from->count; i++) {
        const jf_sample here = from->samples[i];
        const double watts = (double)here.raw * from->series->unit;
        const bool repeats = from->readings->list.count > 0 && here.raw == from->samples[kept].raw;
        const int64_t waited_ns = here.time_ns + ahead_ns - last.time_ns;
        const bool is_crowded =
            from->readings->list.count > 0 && waited_ns < window_ns / MOST_READINGS_IN_A_WINDOW;
        if ((repeats && waited_ns < stale_ns) || is_crowded || watts < 0 ||
            (from->series->max_watts > 0 && watts > from->series->max_watts))
            continue;
        jf_edge end = edge_at(from, i);
        end.blur_ns = JF_MIN(end.blur_ns, from->update_ns);
        end.time_ns += ahead_ns;
        /* An update that brings the same value is unseen, but follows the last one. */
        if (repeats && from->readings->shows_updates && waited_ns / 2 < from->update_ns)
            end = (jf_edge){last.time_ns + from->update_ns, last.blur_ns};
        const bool is_first = from->readings->list.count == 0;
        double seconds = is_first ? jf_seconds(from->typical_ns) : jf_edges_apart_s(last, end);
        if (seconds <= 0)
            continue;
        if (seconds > fmax(4 * jf_seconds(from->typical_ns), jf_seconds(window_ns))) {
            seconds = jf_seconds(from->typical_ns);
            /* The gap lies where the unseen windows would have been centred. */
            const int64_t shift_ns = (window_ns - from->typical_ns) / 2;
            if (!add_reading(from->readings, (jf_edge){last.time_ns - shift_ns, last.blur_ns},
                             (jf_edge){end.time_ns - from->typical_ns - shift_ns, end.blur_ns},
                             NAN))
                return false;
        }
        const jf_edge start = {end.time_ns - window_ns, end.blur_ns};
        if (!jf_array_push(&from->readings->list,
                           (jf_reading){start, end, seconds, watts * seconds, .missing = false}))
            return false;
        last = end;
        kept = i;
    }
    if (!averaging_ns && from->readings->list.count > 1)
        trim_to_samples(from);
    return true;
}

/* Adds gaps where the readings begin after the job does, or end before it. */
static bool cover_job(jf_readings *readings, const jf_run_info *run) {
    const jf_reading first = readings->list.items[0];
    const jf_reading last = readings->list.items[readings->list.count - 1];
    const int64_t last_overhang_ns =
        (int64_t)((jf_edges_apart_s(last.start, last.end) - last.seconds) / 2 * 1e9);
    const jf_edge covered = {last.end.time_ns - last_overhang_ns, last.end.blur_ns};
    if (jf_edge_middle_ns(covered) < run->end_ns &&
        !add_reading(readings, covered, (jf_edge){run->end_ns, 0}, NAN))
        return false;
    if (jf_edge_middle_ns(first.start) <= run->start_ns)
        return true;
    if (!add_reading(readings, (jf_edge){run->start_ns, 0}, first.start, NAN))
        return false;
    const jf_reading gap = readings->list.items[readings->list.count - 1];
    for (size_t i = readings->list.count - 1; i > 0; i--)
        readings->list.items[i] = readings->list.items[i - 1];
    readings->list.items[0] = gap;
    return true;
}

static bool read_samples(const jf_recorded_series *recorded, const jf_run_info *run,
                         jf_readings *readings) {
    const jf_series *series = &recorded->series;
    source from = {series, recorded->samples.items, recorded->samples.count, .readings = readings};
    if (!measure_timing(&from))
        return false;
    readings->period_s = jf_seconds(from.typical_ns);
    readings->shows_updates = from.update_ns > from.read_ns / 2 * 3;
    readings->lag_s = 2 * jf_seconds(from.typical_ns) + series->averaging_s;
    return readings->is_gauge               ? read_gauge(&from)
           : series->quantity == JF_JOB_CPU ? read_cpu_time(&from, &run->cpu)
                                            : read_counter(&from);
}

bool jf_readings_make(const jf_recorded_series *recorded, const jf_run_info *run,
                      jf_readings *readings) {
    *readings = (jf_readings){.is_gauge = recorded->series.quantity == JF_POWER};
    const bool ok = (recorded->samples.count < 2 || read_samples(recorded, run, readings)) &&
                    jf_splice_in_sums(recorded, readings);
    bool any_usable = false;
    for (size_t i = 0; i < readings->list.count; i++)
        any_usable |= !readings->list.items[i].missing;
    readings->dead |= !any_usable;
    return ok && (readings->dead || cover_job(readings, run));
}

void jf_readings_free(jf_readings *readings) {
    free(readings->list.items);
    *readings = (jf_readings){0};
}
