#include "analysis/charts/tracks.h"

#include <math.h>
#include <stdlib.h>

#include "analysis/readings/sensor_curve.h"
#include "analysis/statistics.h"
#include "base/size.h"

static const double SHORTEST_STEP_S = 1e-3, LONGEST_FINEST_STEP_S = 0.1, MOST_STEPS = 1e9;

/* Samples that lie this many times further apart than usual have a gap between them. */
enum { GAP_FACTOR = 4 };

bool jf_tracks_make(const jf_recording *recording, const jf_report *summary, jf_tracks *tracks) {
    *tracks = (jf_tracks){.run = &recording->run};
    double step_s = LONGEST_FINEST_STEP_S;
    for (size_t i = 0; i < summary->sensors.count; i++) {
        const jf_sensor_totals *sensor = &summary->sensors.items[i];
        const jf_recorded_series *series = jf_series_of_sensor(recording, sensor->info);
        if (!jf_array_push(&tracks->powers, (jf_power_track){.sensor = sensor}))
            return false;
        jf_energy_curve *curve = &tracks->powers.items[i].curve;
        if (series && !jf_sensor_curve(recording, series, curve))
            return false;
        if (curve->pieces.count > 0)
            step_s = fmin(step_s, curve->resolution_s);
    }
    for (size_t i = 0; i < recording->series.count; i++) {
        const jf_recorded_series *series = &recording->series.items[i];
        if (series->series.quantity == JF_TEMPERATURE && series->samples.count > 0 &&
            !jf_array_push(&tracks->temperatures, series))
            return false;
    }
    const double length_s = jf_seconds(recording->run.end_ns - recording->run.start_ns);
    tracks->step_count =
        (size_t)fmin(fmax(round(length_s / fmax(step_s, SHORTEST_STEP_S)), 1), MOST_STEPS);
    return true;
}

void jf_tracks_free(jf_tracks *tracks) {
    for (size_t i = 0; i < tracks->powers.count; i++)
        free(tracks->powers.items[i].curve.pieces.items);
    free(tracks->powers.items);
    free(tracks->temperatures.items);
}

int64_t jf_step_start_ns(const jf_tracks *tracks, size_t step) {
    const double length_ns = (double)(tracks->run->end_ns - tracks->run->start_ns);
    return tracks->run->start_ns + llround(length_ns * (double)step / (double)tracks->step_count);
}

static double watts_in_piece(const jf_curve_piece *piece, int64_t time_ns) {
    const double share =
        (double)(time_ns - piece->start_ns) / (double)(piece->end_ns - piece->start_ns);
    return piece->start_watts + (piece->end_watts - piece->start_watts) * share;
}

jf_step_power jf_power_in_step(const jf_tracks *tracks, const jf_power_track *track, size_t step) {
    const jf_energy_curve *curve = &track->curve;
    const int64_t start_ns = jf_step_start_ns(tracks, step),
                  end_ns = jf_step_start_ns(tracks, step + 1);
    const jf_integral seen = jf_curve_between(curve, start_ns, end_ns);
    if (seen.covered_ns <= (end_ns - start_ns) / 2)
        return (jf_step_power){NAN, NAN, NAN};
    const double watts = seen.joules / jf_seconds(seen.covered_ns);
    jf_step_power power = {watts, watts, watts};
    for (size_t i = jf_curve_pieces_begun(curve, end_ns - 1);
         i > 0 && curve->pieces.items[i - 1].end_ns > start_ns; i--) {
        const jf_curve_piece *piece = &curve->pieces.items[i - 1];
        const double first = watts_in_piece(piece, JF_MAX(start_ns, piece->start_ns));
        const double last = watts_in_piece(piece, JF_MIN(end_ns, piece->end_ns));
        power.least_watts = fmin(power.least_watts, fmin(first, last));
        power.most_watts = fmax(power.most_watts, fmax(first, last));
    }
    return power;
}

/* NaN with no memory. */
static double usual_spacing_s(const jf_recorded_series *series) {
    const size_t count = series->samples.count - 1;
    double *spacings_s = calloc(count + 1, sizeof *spacings_s);
    if (!spacings_s)
        return NAN;
    for (size_t i = 0; i < count; i++)
        spacings_s[i] =
            jf_seconds(series->samples.items[i + 1].time_ns - series->samples.items[i].time_ns);
    const double usual_s = count > 0 ? jf_quantile(spacings_s, count, 0.5) : 0;
    free(spacings_s);
    return usual_s;
}

double *jf_celsius_of_steps(const jf_tracks *tracks, const jf_recorded_series *series) {
    const double usual_s = usual_spacing_s(series);
    double *celsius = isnan(usual_s) ? NULL : calloc(tracks->step_count, sizeof *celsius);
    const jf_sample *first = series->samples.items, *end = first + series->samples.count,
                    *next = first;
    for (size_t step = 0; celsius && step < tracks->step_count; step++) {
        const int64_t start_ns = jf_step_start_ns(tracks, step),
                      end_ns = jf_step_start_ns(tracks, step + 1);
        double sum = 0, count = 0;
        for (; next < end && next->time_ns < end_ns; next++) {
            sum += next->time_ns >= start_ns ? (double)next->raw * series->series.unit : 0;
            count += next->time_ns >= start_ns;
        }
        const int64_t before_ns = next > first ? next[-1].time_ns : start_ns;
        const int64_t after_ns = next < end ? next->time_ns : end_ns;
        celsius[step] = count > 0 ? sum / count
                        : jf_seconds(after_ns - before_ns) <= GAP_FACTOR * usual_s
                            ? jf_series_value_at(series, start_ns + (end_ns - start_ns) / 2)
                            : NAN;
    }
    return celsius;
}
