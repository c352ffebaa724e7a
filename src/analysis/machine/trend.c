#include "analysis/machine/trend.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "analysis/readings/readings.h"
#include "analysis/statistics.h"

/* Six median deviations are about four standard ones. */
static const double BULK_DEVIATIONS = 6;

typedef struct {
    int64_t start_ns, end_ns;
    double seconds, amount; /* The amount is the mean value times the seconds. */
} stretch;

typedef JF_ARRAY(stretch) stretches;

static bool list_energy(const jf_recorded_series *series, stretches *list) {
    const jf_run_info run = {.start_ns = series->samples.items[0].time_ns,
                             .end_ns = series->samples.items[series->samples.count - 1].time_ns};
    jf_readings readings;
    bool ok = jf_readings_make(series, &run, &readings);
    for (size_t i = 0; ok && !readings.dead && i < readings.list.count; i++) {
        const jf_reading *reading = &readings.list.items[i];
        const int64_t end_ns = jf_edge_middle_ns(reading->end);
        if (!reading->missing)
            ok = jf_array_push(list, (stretch){end_ns - (int64_t)(reading->seconds * 1e9), end_ns,
                                               reading->seconds, reading->joules});
    }
    jf_readings_free(&readings);
    return ok;
}

static bool list_values(const jf_recorded_series *series, stretches *list) {
    for (size_t i = 1; i < series->samples.count; i++) {
        const jf_sample a = series->samples.items[i - 1], b = series->samples.items[i];
        const double seconds = jf_seconds(b.time_ns - a.time_ns);
        const double counts = series->series.quantity == JF_MACHINE_CPU
                                  ? (double)b.raw - (double)a.raw
                                  : (double)b.raw * seconds;
        if (!jf_array_push(list,
                           (stretch){a.time_ns, b.time_ns, seconds, counts * series->series.unit}))
            return false;
    }
    return true;
}

/* The latest batch comes first. */
static size_t make_batches(const stretches *list, double window_s, double batch_s,
                           stretch *batches) {
    size_t count = 0;
    stretch open = {0};
    for (size_t i = list->count; i-- > 0 && count < JF_MOST_BATCHES;) {
        const stretch *part = &list->items[i];
        if (count >= JF_FEWEST_BATCHES && jf_seconds(batches[0].end_ns - part->end_ns) >= window_s)
            break;
        open = (stretch){part->start_ns, open.seconds > 0 ? open.end_ns : part->end_ns,
                         open.seconds + part->seconds, open.amount + part->amount};
        /* The slack keeps jitter from adding a whole reading to the batch. */
        if (open.seconds >= 0.95 * batch_s) {
            batches[count++] = open;
            open = (stretch){0};
        }
    }
    return count;
}

static double edge_excess(const double *values, size_t count) {
    double sorted[JF_MOST_BATCHES];
    memcpy(sorted, values, count * sizeof *values);
    const double median = jf_quantile(sorted, count, 0.5);
    for (size_t i = 0; i < count; i++)
        sorted[i] = fabs(values[i] - median);
    const double edge = fmax(sorted[0], sorted[count - 1]);
    return fmax(edge - BULK_DEVIATIONS * jf_quantile(sorted, count, 0.5), 0);
}

static void fit_line(const stretch *batches, size_t count, jf_trend *trend) {
    if (count < JF_FEWEST_BATCHES)
        return;
    double values[JF_MOST_BATCHES], times_s[JF_MOST_BATCHES], mean_s = 0;
    for (size_t i = 0; i < count; i++) {
        values[i] = batches[i].amount / batches[i].seconds;
        times_s[i] = jf_seconds(batches[i].start_ns - trend->start_ns) + batches[i].seconds / 2;
        mean_s += times_s[i] / (double)count;
    }
    const double mean_step = (values[count - 1] - values[0]) / (double)(count - 1);
    double products = 0, time_squares = 0, squares = 0, step_squares = 0;
    for (size_t i = 0; i < count; i++) {
        products += (times_s[i] - mean_s) * (values[i] - trend->level);
        time_squares += jf_square(times_s[i] - mean_s);
        squares += jf_square(values[i] - trend->level);
        step_squares += i > 0 ? jf_square(values[i] - values[i - 1] - mean_step) : 0;
    }
    const double span_s = jf_seconds(trend->end_ns - trend->start_ns);
    trend->drift = products / time_squares * span_s;
    trend->drift_gain = span_s / sqrt(time_squares);
    trend->noise = sqrt(step_squares / (2 * (double)(count - 1)));
    trend->scatter = sqrt(squares / (double)(count - 1));
    trend->edge_excess = edge_excess(values, count);
}

bool jf_trend_find(const jf_recorded_series *series, double window_s, size_t batch_count,
                   jf_trend *trend) {
    *trend = (jf_trend){0};
    if (series->samples.count < 2)
        return true;
    stretches list = {0};
    const bool ok = jf_series_gives_watts(&series->series) ? list_energy(series, &list)
                                                           : list_values(series, &list);
    stretch batches[JF_MOST_BATCHES];
    const double batch_s = fmax(window_s / (double)batch_count, series->series.averaging_s);
    const size_t count = make_batches(&list, window_s, batch_s, batches);
    free(list.items);
    if (!ok || count == 0)
        return ok;
    double seconds = 0, amount = 0;
    for (size_t i = 0; i < count; i++) {
        seconds += batches[i].seconds;
        amount += batches[i].amount;
    }
    *trend = (jf_trend){.batch_count = count,
                        .start_ns = batches[count - 1].start_ns,
                        .end_ns = batches[0].end_ns,
                        .batch_s = seconds / (double)count,
                        .level = amount / seconds};
    fit_line(batches, count, trend);
    return true;
}

const jf_recorded_series *jf_series_find(const jf_recording *recording, const char *name,
                                         jf_quantity quantity) {
    for (size_t i = 0; i < recording->series.count; i++) {
        const jf_recorded_series *found = &recording->series.items[i];
        if (found->series.quantity == quantity && strcmp(found->series.sensor.name, name) == 0)
            return found;
    }
    return NULL;
}

bool jf_series_bears_on_total(const jf_recording *recording, const jf_series *series) {
    const jf_recorded_series *counter = jf_series_find(recording, series->sensor.name, JF_ENERGY);
    const jf_recorded_series *gauge = jf_series_find(recording, series->sensor.name, JF_POWER);
    return (!counter && !gauge) || (counter && counter->series.sensor.in_total) ||
           (gauge && gauge->series.sensor.in_total);
}
