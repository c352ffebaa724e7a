#include "analysis/readings/sensor_readings.h"

#include "analysis/readings/cross_check.h"

/* The counter is finer in time, and the gauge is its check and its stand-in. Reading a GPU's
 * counter can make it lose energy, so one that shows too little gives way. */
static bool combine_with_gauge(const jf_run_info *run, const jf_recorded_series *power,
                               jf_report *report, jf_readings *counter) {
    const jf_sensor_info *info = &power->series.sensor;
    const bool warns = report && info->in_total;
    jf_readings gauge;
    bool ok = jf_readings_make(power, run, &gauge);
    const bool comparable = ok && !gauge.dead && !counter->dead;
    const jf_cross_check check =
        comparable ? jf_compare_counter_and_gauge(counter, &gauge) : (jf_cross_check){0};
    const bool use_gauge =
        counter->dead || (check.disagree && check.counter_joules < check.gauge_joules);
    if (check.disagree && warns)
        jf_report_warn(
            report,
            "%s: its energy counter (%.4g J) and its integrated power (%.4g J) disagree. "
            "The figures are from the %s.",
            info->name, check.counter_joules, check.gauge_joules, use_gauge ? "power" : "counter");
    else if (ok && counter->dead && !gauge.dead && warns)
        jf_report_warn(report,
                       "%s: its energy counter stood still or failed, and so disagrees with its "
                       "power. The figures are from the power.",
                       info->name);
    double bridged_s = 0;
    if (comparable && !use_gauge)
        ok = jf_bridge_gaps(counter, &gauge, &bridged_s);
    if (bridged_s > counter->lag_s && warns)
        jf_report_warn(report,
                       "%s: its energy counter has a gap of %.2f s, bridged from its power.",
                       info->name, bridged_s);
    jf_readings_free(use_gauge ? counter : &gauge);
    if (use_gauge)
        *counter = gauge;
    return ok;
}

bool jf_sensor_readings(const jf_recording *recording, const jf_recorded_series *series,
                        jf_report *report, jf_readings *readings) {
    const jf_recorded_series *power =
        series->series.quantity == JF_ENERGY
            ? jf_recording_find(recording, series->series.sensor.name, JF_POWER)
            : NULL;
    return jf_readings_make(series, &recording->run, readings) &&
           (!power || combine_with_gauge(&recording->run, power, report, readings));
}

bool jf_leads_its_sensor(const jf_recording *recording, const jf_recorded_series *series) {
    const char *name = series->series.sensor.name;
    if (series->series.quantity == JF_POWER)
        return !jf_recording_find(recording, name, JF_ENERGY);
    return series->series.quantity == JF_ENERGY &&
           (series->samples.count > 0 || !jf_recording_find(recording, name, JF_POWER));
}

bool jf_sensor_is_left_out(const jf_recording *recording, const char *sensor) {
    const jf_recorded_series *series = jf_recording_find(recording, sensor, JF_ENERGY);
    if (!series)
        series = jf_recording_find(recording, sensor, JF_POWER);
    return series && !series->series.sensor.in_total;
}
