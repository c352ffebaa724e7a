#include "meter/settle.h"

#include "analysis/machine/steadiness.h"
#include "base/size.h"

static jf_status await_verdict(jf_watch *watch, const double *idle_celsius, const jf_ticker *ticker,
                               jf_steadiness *steadiness, jf_error *err) {
    const jf_sensors *sensors = watch->sensors;
    bool has_power = false;
    for (int kind = 0; kind < JF_KIND_COUNT; kind++)
        has_power |= jf_sensors_measure(sensors, (jf_sensor_kind)kind);
    for (int64_t wait_ns = 0;;) {
        JF_TRY(jf_watch_read(watch, wait_ns, err));
        jf_watch_forget_before(watch, watch->seen.run.end_ns - JF_STEADINESS_MEMORY_NS);
        if (!jf_steadiness_judge(&watch->seen, idle_celsius, steadiness))
            return jf_fail_memory(err);
        const int64_t left_ns = (int64_t)((ticker->limit_s - jf_ticker_elapsed_s(ticker)) * 1e9);
        if (steadiness->state != JF_UNSTEADY || left_ns <= 0)
            return JF_OK;
        jf_line text = "";
        jf_line_append(text, "settling%s: %s", has_power ? "" : " on CPU use", steadiness->reason);
        JF_TRY(jf_ticker_tell(ticker, text, err));
        wait_ns = JF_MIN(left_ns, JF_TICK_NS);
    }
}

jf_status jf_settle(jf_watch *watch, const double *idle_celsius, const jf_ticker *ticker,
                    jf_settling *settling, jf_error *err) {
    jf_steadiness steadiness;
    JF_TRY(await_verdict(watch, idle_celsius, ticker, &steadiness, err));
    *settling = (jf_settling){
        .met = steadiness.state == JF_STEADY || steadiness.state == JF_STEADY_CPU_USE,
        .seconds = jf_ticker_elapsed_s(ticker),
    };
    if (steadiness.state == JF_UNSTEADY)
        jf_line_append(settling->warning, "The machine did not settle within %g s: %s.",
                       ticker->limit_s, steadiness.reason);
    else if (steadiness.state == JF_NOTHING_TO_JUDGE)
        jf_line_append(settling->warning, "The machine is not known to have settled: neither its "
                                          "power nor its CPU use could be read.");
    else if (steadiness.state == JF_STEADY_CPU_USE)
        jf_line_append(settling->warning, "No sensor gave power readings, so settling was judged "
                                          "on the machine's CPU use.");
    if (settling->met) {
        jf_watch_forget_before(watch, steadiness.since_ns);
        watch->seen.run.start_ns = steadiness.since_ns;
    }
    return JF_OK;
}
