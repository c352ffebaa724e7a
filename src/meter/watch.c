#include "meter/watch.h"

#include <errno.h>
#include <string.h>

#include "analysis/machine/trend.h"
#include "base/size.h"

/* Only energy and power are worth reading faster than this. */
static const int64_t OTHER_PERIOD_NS = 10 * JF_NS_PER_MS;

static bool sleep_undisturbed(int64_t until_ns) {
    const struct timespec deadline = jf_ns_timespec(until_ns);
    return clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &deadline, NULL) != EINTR;
}

void jf_sleep_until(int64_t time_ns) {
    while (!sleep_undisturbed(time_ns))
        continue;
}

bool jf_list_series(const jf_sensors *sensors, jf_recording *recording) {
    for (size_t i = 0; i < sensors->probes.count; i++)
        if (!jf_array_push(&recording->series,
                           (jf_recorded_series){.series = sensors->probes.items[i].series}))
            return false;
    return true;
}

bool jf_sample_probe(const jf_probe *probe, jf_recorded_series *series) {
    const int64_t before_ns = jf_now_ns();
    jf_sample sample;
    if (!probe->read(probe->state, &sample.raw))
        return true;
    sample.time_ns = before_ns + (jf_now_ns() - before_ns) / 2;
    return jf_array_push(&series->samples, sample);
}

static bool read_due_probes(jf_watch *watch) {
    for (size_t i = 0; i < watch->seen.series.count; i++) {
        const jf_probe *probe = &watch->sensors->probes.items[i];
        const int64_t now_ns = jf_now_ns();
        if (now_ns + watch->period_ns / 2 < watch->due_ns[i])
            continue;
        const int64_t least_ns = jf_series_gives_watts(&probe->series) ? 0 : OTHER_PERIOD_NS;
        watch->due_ns[i] = now_ns + JF_MAX((int64_t)(probe->read_s * 1e9), least_ns);
        if (!jf_sample_probe(probe, &watch->seen.series.items[i]))
            return false;
    }
    return true;
}

jf_status jf_watch_read(jf_watch *watch, int64_t duration_ns, jf_error *err) {
    jf_recording *seen = &watch->seen;
    if (!watch->due_ns) {
        seen->run.start_ns = jf_now_ns();
        if (!JF_ARENA_FILL(&seen->arena, watch->due_ns, watch->sensors->probes.count) ||
            !jf_list_series(watch->sensors, seen))
            return jf_fail_memory(err);
    }
    const int64_t deadline_ns = jf_now_ns() + duration_ns;
    do {
        while (!sleep_undisturbed(seen->run.end_ns + watch->period_ns))
            if (watch->heeds_signals)
                return jf_fail(err, JF_INTERRUPTED, "a signal came");
        seen->run.end_ns = jf_now_ns();
        if (!read_due_probes(watch))
            return jf_fail_memory(err);
    } while (seen->run.end_ns < deadline_ns);
    return JF_OK;
}

jf_status jf_watch_show(jf_watch *watch, double seconds, const jf_ticker *ticker, const char *text,
                        jf_error *err) {
    const int64_t deadline_ns = jf_now_ns() + (int64_t)(seconds * 1e9);
    do {
        JF_TRY(jf_ticker_tell(ticker, text, err));
        const int64_t left_ns = deadline_ns - jf_now_ns();
        JF_TRY(jf_watch_read(watch, JF_MIN(left_ns, JF_TICK_NS), err));
    } while (watch->seen.run.end_ns < deadline_ns);
    return JF_OK;
}

void jf_watch_forget_before(jf_watch *watch, int64_t time_ns) {
    for (size_t i = 0; i < watch->seen.series.count; i++) {
        jf_recorded_series *series = &watch->seen.series.items[i];
        size_t old_count = 0;
        while (old_count < series->samples.count &&
               series->samples.items[old_count].time_ns < time_ns)
            old_count++;
        series->samples.count -= old_count;
        if (old_count > 0)
            memmove(series->samples.items, series->samples.items + old_count,
                    series->samples.count * sizeof(jf_sample));
    }
}

void jf_watch_free(jf_watch *watch) {
    jf_recording_free(&watch->seen);
    watch->due_ns = NULL;
}
