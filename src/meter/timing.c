#include "meter/timing.h"

#include <math.h>
#include <string.h>

#include "analysis/machine/trend.h"

static const double SHORTEST_IDLE_S = 0.3, SHORTEST_LAG_S = 0.01;

/* Five refreshes enclose four whole readings. */
static const double IDLE_REFRESHES = 5, IDLE_PERIODS = 3;

/* A sensor with both a counter and a gauge is as quick as the quicker one. */
static double refresh_s(const jf_sensors *sensors, const char *name) {
    double least_s = INFINITY;
    for (size_t i = 0; i < sensors->probes.count; i++) {
        const jf_probe *probe = &sensors->probes.items[i];
        if (jf_series_gives_watts(&probe->series) && strcmp(probe->series.sensor.name, name) == 0)
            least_s = fmin(least_s, fmax(probe->series.update_s, probe->read_s));
    }
    return least_s;
}

double jf_idle_wait_s(const jf_sensors *sensors, double period_s) {
    bool any_in_total = false;
    for (int kind = 0; kind < JF_KIND_COUNT; kind++)
        any_in_total |= jf_sensors_measure(sensors, (jf_sensor_kind)kind);
    bool needed = false;
    double wait_s = fmax(SHORTEST_IDLE_S, IDLE_PERIODS * period_s);
    for (size_t i = 0; i < sensors->probes.count; i++) {
        const jf_series *series = &sensors->probes.items[i].series;
        if (!jf_series_gives_watts(series) || (any_in_total && !series->sensor.in_total))
            continue;
        needed |= series->idle.error_watts == 0;
        /* Calibrated sensors count too, since an idle stretch takes the calibration's place. */
        wait_s = fmax(wait_s, IDLE_REFRESHES * refresh_s(sensors, series->sensor.name));
    }
    return needed ? wait_s : 0;
}

double jf_sensor_lag_s(const jf_sensors *sensors) {
    double lag_s = SHORTEST_LAG_S;
    for (size_t i = 0; i < sensors->probes.count; i++) {
        const jf_series *series = &sensors->probes.items[i].series;
        if (series->quantity == JF_ENERGY || series->quantity == JF_POWER)
            lag_s = fmax(lag_s, 2 * series->update_s + series->averaging_s);
    }
    return lag_s;
}

double jf_total_lag_s(const jf_sensors *sensors) {
    double lag_s = SHORTEST_LAG_S;
    for (size_t i = 0; i < sensors->probes.count; i++) {
        const jf_sensor_info *sensor = &sensors->probes.items[i].series.sensor;
        double least_s = INFINITY;
        for (size_t other = 0; sensor->in_total && other < sensors->probes.count; other++) {
            const jf_probe *probe = &sensors->probes.items[other];
            const jf_series *series = &probe->series;
            if (jf_series_gives_watts(series) && strcmp(series->sensor.name, sensor->name) == 0)
                least_s =
                    fmin(least_s, 2 * fmax(series->update_s, probe->read_s) + series->averaging_s);
        }
        lag_s = isinf(least_s) ? lag_s : fmax(lag_s, least_s);
    }
    return lag_s;
}
