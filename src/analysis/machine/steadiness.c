#include "analysis/machine/steadiness.h"

#include <math.h>

#include "analysis/machine/trend.h"
#include "base/clock.h"
#include "base/size.h"

enum { BATCHES = 16 };

/* The window grows with the wait. Otherwise a drift that was seen once would get one lucky try
 * after another to hide in the noise. */
static const double SHORTEST_WINDOW_S = 4, LONGEST_WINDOW_S = 15, WINDOW_GROWTH = 2.0 / 3;

/* Thermometers move in steps of a degree, so slow cooling looks flat for seconds on end. */
static const double SHORTEST_COOLING_WINDOW_S = 10;

/* A false alarm of drift only costs a moment more, so the bar for it is low. */
static const double DRIFT_ERRORS = 1.5, LEVEL_ERRORS = 3;

/* Changes that are too small to wait for, however clean the sensor. */
static const double SLIGHT_POWER_SHARE = 0.005, SLIGHT_CELSIUS = 0.5, SLIGHT_CPUS = 0.05;

/* A line through one step of a degree rises by up to this. */
static const double ONE_STEP_CELSIUS = 1.6;

/* A room is warmer on some days than on others. */
static const double NEAR_IDLE_CELSIUS = 3;

typedef struct {
    const char *name, *unit;
    double noise, slight;
} yardstick;

static void judge_drift(const jf_trend *trend, yardstick by, jf_line reason) {
    if (fabs(trend->drift) > fmax(DRIFT_ERRORS * by.noise * trend->drift_gain, by.slight))
        jf_line_append(reason, "%s is %s by %.2g %s in %.0f s", by.name,
                       trend->drift < 0 ? "falling" : "rising", fabs(trend->drift), by.unit,
                       jf_seconds(trend->end_ns - trend->start_ns));
    else if (trend->edge_excess > 4 * by.slight)
        jf_line_append(reason, "%s has just changed", by.name);
}

static void judge_power(const jf_series *series, const jf_trend *trend, jf_line reason) {
    yardstick by = {series->sensor.name, "W", trend->noise, SLIGHT_POWER_SHARE * trend->level};
    const jf_calibrated_idle *idle = &series->idle;
    if (idle->error_watts > 0) {
        by.noise = sqrt(idle->noise_j2_per_s / trend->batch_s);
        const double error_watts =
            hypot(idle->error_watts, by.noise / sqrt((double)trend->batch_count));
        if (trend->level > idle->watts + LEVEL_ERRORS * error_watts)
            jf_line_append(reason, "%s draws %.1f W, above its calibrated %.1f W", by.name,
                           trend->level, idle->watts);
        else if (trend->scatter > LEVEL_ERRORS * hypot(by.noise, idle->error_watts))
            jf_line_append(reason, "%s swings by %.2g W, against %.2g W when calibrated", by.name,
                           trend->scatter, by.noise);
    }
    if (!*reason)
        judge_drift(trend, by, reason);
}

static void judge_temperature(const jf_series *series, const jf_trend *trend, double idle_celsius,
                              jf_line reason) {
    jf_line name = "";
    jf_line_append(name, "the temperature of %s", series->sensor.name);
    if (trend->level > idle_celsius + NEAR_IDLE_CELSIUS)
        jf_line_append(reason, "%s is %.0f C, above its calibrated %.0f C", name, trend->level,
                       idle_celsius);
    else
        judge_drift(trend,
                    (yardstick){name, "C", trend->noise,
                                isnan(idle_celsius) ? SLIGHT_CELSIUS : ONE_STEP_CELSIUS},
                    reason);
}

typedef struct {
    const jf_recording *watched;
    const double *idle_celsius;
    double waited_s, window_s;
    bool kind_judged[JF_KIND_COUNT], any_power, any_cpu_use;
    char *reason;
    int64_t since_ns;
} judge;

static bool judge_series(judge *j, size_t index) {
    const jf_recorded_series *recorded = &j->watched->series.items[index];
    const jf_series *series = &recorded->series;
    const double idle_celsius = j->idle_celsius ? j->idle_celsius[index] : NAN;
    const bool may_be_cooling = series->quantity == JF_TEMPERATURE && isnan(idle_celsius);
    const double window_s = fmax(j->window_s, may_be_cooling ? SHORTEST_COOLING_WINDOW_S : 0);
    jf_trend trend;
    if (!jf_trend_find(recorded, window_s, BATCHES, &trend))
        return false;
    /* A sensor that has failed cannot hold up the job. */
    if (trend.batch_count == 0 || jf_seconds(j->watched->run.end_ns - trend.end_ns) > window_s)
        return true;
    if (trend.batch_count < JF_FEWEST_BATCHES || j->waited_s < window_s) {
        jf_line_append(j->reason, "%s%s needs more readings",
                       series->quantity == JF_TEMPERATURE ? "the temperature of " : "",
                       series->sensor.name);
    } else if (series->quantity == JF_TEMPERATURE) {
        judge_temperature(series, &trend, idle_celsius, j->reason);
    } else if (series->quantity == JF_MACHINE_CPU) {
        j->any_cpu_use = true;
        judge_drift(&trend, (yardstick){"CPU use", "CPUs", trend.noise, SLIGHT_CPUS}, j->reason);
    } else {
        j->any_power = j->kind_judged[series->sensor.kind] = true;
        j->since_ns = JF_MAX(j->since_ns, trend.start_ns);
        judge_power(series, &trend, j->reason);
    }
    return true;
}

static bool judge_quantity(judge *j, jf_quantity quantity) {
    for (size_t i = 0; i < j->watched->series.count && !*j->reason; i++) {
        const jf_series *series = &j->watched->series.items[i].series;
        const bool counts =
            quantity == JF_MACHINE_CPU ||
            (!series->sensor.estimated && jf_series_bears_on_total(j->watched, series));
        if (series->quantity == quantity && counts && !judge_series(j, i))
            return false;
    }
    return true;
}

bool jf_steadiness_judge(const jf_recording *watched, const double *idle_celsius,
                         jf_steadiness *steadiness) {
    const double waited_s = jf_seconds(watched->run.end_ns - watched->run.start_ns);
    const double growth_s = WINDOW_GROWTH * fmax(waited_s - SHORTEST_WINDOW_S, 0);
    const double window_s = fmin(SHORTEST_WINDOW_S + growth_s, LONGEST_WINDOW_S);
    *steadiness = (jf_steadiness){0};
    judge j = {watched,
               idle_celsius,
               waited_s,
               window_s,
               .reason = steadiness->reason,
               .since_ns = watched->run.end_ns - (int64_t)(window_s * 1e9)};
    if (waited_s < window_s)
        jf_line_append(j.reason, "it takes %.0f s of readings to tell", window_s);
    if (!judge_quantity(&j, JF_ENERGY) || !judge_quantity(&j, JF_POWER) ||
        (!j.kind_judged[JF_KIND_CPU] && !judge_quantity(&j, JF_MACHINE_CPU)) ||
        !judge_quantity(&j, JF_TEMPERATURE))
        return false;
    steadiness->since_ns = j.since_ns;
    steadiness->state = *j.reason       ? JF_UNSTEADY
                        : j.any_power   ? JF_STEADY
                        : j.any_cpu_use ? JF_STEADY_CPU_USE
                                        : JF_NOTHING_TO_JUDGE;
    return true;
}
