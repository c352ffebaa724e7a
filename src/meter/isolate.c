/* The job watches the sensors itself while it waits, so the recorder only sees more spans. */
#include "meter/isolate.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "analysis/isolation.h"
#include "analysis/machine/trend.h"
#include "base/dotted_name.h"
#include "meter/calibration_file.h"
#include "meter/emit.h"
#include "meter/settle.h"
#include "meter/timing.h"

enum { MOST_NAMES = 64, DEFAULT_CALLS = 5 };

static const int64_t WATCH_PERIOD_NS = 20 * JF_NS_PER_MS;
static const double DEFAULT_SETTLE_S = 60, LONGEST_TAIL_S = 30;

/* The tail is over once the mean power of this last stretch is back at rest. */
static const double TAIL_WINDOW_S = 0.5;

static struct {
    struct {
        const char *name;
        _Atomic long calls;
    } chosen[MOST_NAMES];
    size_t chosen_count;
    long most_calls;
    double settle_s;
} setup;

/* One call at a time is isolated. Those nested in it, or beside it, run as usual. */
static struct {
    _Atomic bool busy;
    _Atomic jf_span call;
    jf_sensors *sensors;
    jf_watch watch;
    double *resting_watts; /* For each probe: the most that counts as rest, or infinity. */
} current;

static double number_setting(const char *variable, double otherwise) {
    const char *text = secure_getenv(variable);
    const double value = text ? strtod(text, NULL) : 0;
    return 1 <= value && value <= 1e9 ? value : otherwise;
}

bool jf_isolate_configure(void) {
    const char *given = secure_getenv("JOULEFLOW_ISOLATE");
    static char *names;
    names = given ? strdup(given) : NULL;
    for (char *rest = names; rest && setup.chosen_count < MOST_NAMES;) {
        const char *name = strsep(&rest, "\n");
        if (*name)
            setup.chosen[setup.chosen_count++].name = name;
    }
    setup.most_calls = (long)number_setting("JOULEFLOW_ISOLATE_CALLS", DEFAULT_CALLS);
    setup.settle_s = number_setting("JOULEFLOW_ISOLATE_SETTLE_S", DEFAULT_SETTLE_S);
    return setup.chosen_count > 0;
}

static void warn_about(const char *name, const char *text) {
    jf_line line = "";
    jf_line_append(line, "Isolating %s: %s", name, text);
    jf_warn(line);
}

static bool takes_turn(const char *name) {
    size_t i = 0;
    while (i < setup.chosen_count && !jf_name_is_chosen(name, setup.chosen[i].name))
        i++;
    if (i == setup.chosen_count || !jf_measuring() || setup.chosen[i].calls > setup.most_calls ||
        atomic_exchange(&current.busy, true))
        return false;
    if (++setup.chosen[i].calls <= setup.most_calls)
        return true;
    current.busy = false;
    jf_line text = "";
    jf_line_append(text,
                   "calls after the first %ld ran without waits; --isolate-calls sets how many.",
                   setup.most_calls);
    warn_about(setup.chosen[i].name, text);
    return false;
}

static jf_status note_resting_watts(jf_error *err) {
    jf_recording *seen = &current.watch.seen;
    if (!JF_ARENA_FILL(&seen->arena, current.resting_watts, seen->series.count))
        return jf_fail_memory(err);
    for (size_t i = 0; i < seen->series.count; i++) {
        const jf_series *series = &seen->series.items[i].series;
        jf_trend trend = {0};
        if (jf_series_gives_watts(series) && jf_series_bears_on_total(seen, series) &&
            !jf_trend_find(&seen->series.items[i], JF_RESTING_WINDOW_S, JF_RESTING_BATCHES, &trend))
            return jf_fail_memory(err);
        current.resting_watts[i] =
            trend.batch_count == 0 ? INFINITY : jf_most_resting_watts(trend.level, trend.scatter);
    }
    return JF_OK;
}

static jf_status settle(const char *name, jf_error *err) {
    const jf_sensor_env env = jf_sensor_env_default();
    JF_TRY(jf_sensors_open_in(&env, &current.sensors, err));
    jf_applied_calibration calibration = {0};
    if (!secure_getenv("JOULEFLOW_ISOLATE_UNCALIBRATED"))
        jf_calibration_apply(current.sensors, &calibration);
    current.watch =
        (jf_watch){.sensors = current.sensors, .period_ns = WATCH_PERIOD_NS, .heeds_signals = true};
    const jf_ticker ticker = {.start_ns = jf_now_ns(), .limit_s = setup.settle_s};
    jf_settling settling;
    JF_TRY(jf_settle(&current.watch, calibration.idle_celsius, &ticker, &settling, err));
    if (*settling.warning)
        warn_about(name, settling.warning);
    return note_resting_watts(err);
}

static jf_status find_whether_at_rest(bool *at_rest, jf_error *err) {
    *at_rest = true;
    for (size_t i = 0; i < current.watch.seen.series.count; i++) {
        jf_trend trend = {0};
        if (isfinite(current.resting_watts[i]) &&
            !jf_trend_find(&current.watch.seen.series.items[i], TAIL_WINDOW_S, JF_FEWEST_BATCHES,
                           &trend))
            return jf_fail_memory(err);
        *at_rest &= trend.level <= current.resting_watts[i];
    }
    return JF_OK;
}

static jf_status watch_tail(jf_error *err) {
    const int64_t start_ns = jf_now_ns();
    jf_watch_forget_before(&current.watch, start_ns);
    const double first_s = TAIL_WINDOW_S + jf_sensor_lag_s(current.sensors);
    bool at_rest = false;
    for (int64_t wait_ns = (int64_t)(first_s * 1e9); !at_rest; wait_ns = JF_TICK_NS) {
        if (jf_seconds(jf_now_ns() - start_ns) > LONGEST_TAIL_S)
            return jf_fail(err, JF_UNAVAILABLE, "the power was not back at rest %g s after a call",
                           LONGEST_TAIL_S);
        JF_TRY(jf_watch_read(&current.watch, wait_ns, err));
        JF_TRY(find_whether_at_rest(&at_rest, err));
    }
    return JF_OK;
}

static void end_turn(jf_status status, const jf_error *err) {
    if (status != JF_OK) {
        jf_line line = "";
        jf_line_append(line, "An isolation was cut short: %s.", err->message);
        jf_warn(line);
    }
    jf_watch_free(&current.watch);
    jf_sensors_free(current.sensors);
    current.sensors = NULL;
    current.call = 0;
    current.busy = false;
}

jf_span jf_isolate_next(jf_span span, jf_label label) {
    jf_error err;
    if (span && span == current.call) {
        span = jf_emit_next(span, jf_label_get(JF_TAIL_NAME, NULL, NULL));
        end_turn(watch_tail(&err), &err);
    }
    const char *name = jf_emit_label_name(label);
    if (!takes_turn(name))
        return jf_emit_next(span, label);
    span = jf_emit_next(span, jf_label_get(JF_SETTLING_NAME, NULL, NULL));
    const jf_status status = settle(name, &err);
    span = jf_emit_next(span, label);
    if (status == JF_OK && span)
        current.call = span;
    else
        end_turn(status, &err);
    return span;
}
