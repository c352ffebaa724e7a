#include "analysis/readings/sensor_curve.h"

#include <string.h>

#include "analysis/readings/sensor_readings.h"
#include "base/size.h"

const jf_recorded_series *jf_series_of_sensor(const jf_recording *recording,
                                              const jf_sensor_info *sensor) {
    static const jf_quantity quantities[] = {JF_ENERGY, JF_POWER, JF_JOB_CPU};
    for (size_t i = 0; i < JF_COUNT_OF(quantities); i++) {
        const jf_recorded_series *series =
            jf_recording_find(recording, sensor->name, quantities[i]);
        if (series && strcmp(series->series.sensor.source, sensor->source) == 0)
            return series;
    }
    return NULL;
}

bool jf_sensor_curve(const jf_recording *recording, const jf_recorded_series *series,
                     jf_energy_curve *curve) {
    if (recording->run.direct)
        return jf_curve_of_samples(series, curve);
    *curve = (jf_energy_curve){0};
    jf_readings readings;
    const bool ok = jf_sensor_readings(recording, series, NULL, &readings) &&
                    (readings.dead || jf_curve_of_readings(&readings, curve));
    jf_readings_free(&readings);
    return ok;
}
