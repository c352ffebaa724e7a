#include "analysis/machine/idle_profile.h"

#include <math.h>

#include "analysis/machine/trend.h"
#include "base/clock.h"

/* Assumed, as one standard error: idle power differs between days with the temperature of the room
 * and with what runs in the background. */
static const double DAILY_DRIFT_SHARE = 0.02, LEAST_ERROR_WATTS = 0.001;

/* A drift counts if it is both real and large. */
static const double DRIFT_ERRORS = 3.5, MOST_DRIFT_SHARE = 0.04, MOST_DRIFT_CELSIUS = 3;
static const double MOST_SCATTER_SHARE = 0.25, SLIGHT_WATTS = 0.5;

/* A single busy CPU keeps a whole package awake, however many it has. */
static const double MOST_CPUS_IN_USE = 0.5;

/* A short calibration has shorter batches, with some to spare for a pause in the reading. */
static const double USUAL_BATCH_S = 0.25, FEWEST_PLANNED_BATCHES = 2 * JF_FEWEST_BATCHES;

static void add_remark(jf_line list, const char *remark) {
    jf_line_append(list, "%s%s", *list ? "; " : "", remark);
}

static bool drifts(const jf_trend *trend, double most) {
    return fabs(trend->drift) > fmax(DRIFT_ERRORS * trend->noise * trend->drift_gain, most);
}

static bool has_context(const jf_recording *idle, const char *name) {
    const jf_recorded_series *contexts = jf_series_find(idle, name, JF_GPU_CONTEXTS);
    for (size_t i = 0; contexts && i < contexts->samples.count; i++)
        if (contexts->samples.items[i].raw > 0)
            return true;
    return false;
}

static void find_doubt(const jf_recording *idle, const jf_series *series, const jf_trend *trend,
                       jf_line doubt) {
    const char *name = series->sensor.name;
    if (has_context(idle, name)) {
        jf_line_append(doubt, "a process has %s open", name);
    } else if (series->quantity == JF_TEMPERATURE) {
        if (drifts(trend, MOST_DRIFT_CELSIUS))
            jf_line_append(doubt, "the temperature of %s drifted by %+.0f C", name, trend->drift);
    } else if (drifts(trend, fmax(MOST_DRIFT_SHARE * trend->level, SLIGHT_WATTS))) {
        jf_line_append(doubt, "%s drifted by %+.1f W", name, trend->drift);
    } else if (trend->scatter > fmax(MOST_SCATTER_SHARE * trend->level, SLIGHT_WATTS)) {
        jf_line_append(doubt, "%s swung by %.1f W around %.1f W", name, trend->scatter,
                       trend->level);
    }
}

static bool describe_power(const jf_recorded_series *quick, const jf_recorded_series *idle,
                           const jf_trend *trend, jf_idle_entry *entry) {
    const double error_watts =
        hypot(trend->scatter / sqrt((double)trend->batch_count), DAILY_DRIFT_SHARE * trend->level);
    entry->idle = (jf_calibrated_idle){trend->level, fmax(error_watts, LEAST_ERROR_WATTS),
                                       trend->noise * trend->noise * trend->batch_s};
    /* A slow sensor refreshes too seldom for the quick readings to time it. */
    return jf_update_period_find(quick, &entry->update) &&
           (entry->update.seconds > 0 || entry->update.at_most_s > 0 ||
            jf_update_period_find(idle, &entry->update));
}

static bool add_series(const jf_recording *quick, const jf_recording *idle, size_t index,
                       const jf_trend *trend, jf_idle_profile *profile) {
    const jf_series *series = &idle->series.items[index].series;
    const bool is_power = jf_series_gives_watts(series);
    const bool is_usable = trend->batch_count >= (is_power ? JF_FEWEST_BATCHES : 1);
    jf_line doubt = "";
    if (is_usable)
        find_doubt(idle, series, trend, doubt);
    else
        jf_line_append(doubt, "%s gave too few fresh readings of %s", series->sensor.name,
                       jf_quantity_names[series->quantity]);
    /* Another job's GPU is no reason to refuse the rest. */
    const bool is_left_out = !is_usable || (*doubt && !jf_series_bears_on_total(idle, series));
    char *remarks = is_left_out ? profile->left_out : profile->doubts;
    if (!strstr(remarks, doubt))
        add_remark(remarks, doubt);
    if (is_left_out)
        return true;
    jf_idle_entry entry = {.series = series, .celsius = is_power ? NAN : trend->level};
    profile->has_power |= is_power;
    return (!is_power || describe_power(&quick->series.items[index], &idle->series.items[index],
                                        trend, &entry)) &&
           jf_array_push(&profile->entries, entry);
}

bool jf_idle_profile_find(const jf_recording *quick, const jf_recording *idle,
                          jf_idle_profile *profile) {
    const double window_s = jf_seconds(idle->run.end_ns - idle->run.start_ns);
    const size_t batch_count =
        (size_t)fmin(fmax(window_s / USUAL_BATCH_S, FEWEST_PLANNED_BATCHES), JF_MOST_BATCHES);
    for (size_t i = 0; i < idle->series.count; i++) {
        const jf_series *series = &idle->series.items[i].series;
        jf_trend trend;
        if (!jf_trend_find(&idle->series.items[i], window_s, batch_count, &trend))
            return false;
        if (series->quantity == JF_MACHINE_CPU && trend.level > MOST_CPUS_IN_USE) {
            jf_line doubt = "";
            jf_line_append(doubt, "%.1f CPUs were busy", trend.level);
            add_remark(profile->doubts, doubt);
        }
        if ((jf_series_gives_watts(series) || series->quantity == JF_TEMPERATURE) &&
            !add_series(quick, idle, i, &trend, profile))
            return false;
    }
    return true;
}
