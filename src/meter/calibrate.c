#include "jouleflow/calibration.h"

#include <math.h>
#include <unistd.h>

#include "analysis/machine/trend.h"
#include "base/folders.h"
#include "base/options.h"
#include "meter/calibration_file.h"
#include "meter/summary_text.h"
#include "meter/watch.h"

static const double DEFAULT_S = 10, SHORTEST_S = 2, LONGEST_S = 600;

/* Reading fast enough to see RAPL's tick keeps a CPU awake. So the timing has a stretch of its own,
 * and idle power is read at a meter's usual pace. */
static const int64_t QUICK_PERIOD_NS = JF_NS_PER_MS / 5, IDLE_PERIOD_NS = 10 * JF_NS_PER_MS;
static const double QUICK_SHARE = 0.15, LONGEST_QUICK_S = 2;

typedef struct {
    jf_sensors *sensors;
    char *path;
    jf_watch quick, idle;
    jf_idle_profile profile;
} calibrator;

static void write_entry(FILE *out, const jf_idle_entry *entry) {
    const jf_series *series = entry->series;
    fprintf(out, "%-14s %-12s ", series->sensor.name, jf_quantity_names[series->quantity]);
    if (series->quantity == JF_TEMPERATURE) {
        fprintf(out, "idle %.1f C\n", entry->celsius);
        return;
    }
    fprintf(out, "idle %.2f W +- %.2f W; noise %.2g W over 1 s; ", entry->idle.watts,
            1.96 * entry->idle.error_watts, sqrt(entry->idle.noise_j2_per_s));
    jf_write_update_period(out, entry->update);
    fputc('\n', out);
}

static void write_summary(const calibrator *c, FILE *out) {
    for (size_t i = 0; i < c->profile.entries.count; i++)
        write_entry(out, &c->profile.entries.items[i]);
    if (*c->profile.left_out)
        fprintf(out, "Left out: %s.\n", c->profile.left_out);
    if (*c->profile.doubts)
        fprintf(out, "Warning: the machine was not idle: %s.\n", c->profile.doubts);
    fprintf(out, "Stored in %s\n", c->path);
}

static jf_status calibrate(calibrator *c, const jf_calibrate_options *options, jf_error *err) {
    const double seconds = options->seconds ? options->seconds : DEFAULT_S;
    if (!(SHORTEST_S <= seconds && seconds <= LONGEST_S))
        return jf_fail(err, JF_BAD_ARGUMENT, "a calibration takes from %g to %g s, not %g s",
                       SHORTEST_S, LONGEST_S, seconds);
    JF_TRY(jf_sensors_open(&c->sensors, err));
    bool has_power = false;
    for (size_t i = 0; i < c->sensors->probes.count; i++)
        has_power |= jf_series_gives_watts(&c->sensors->probes.items[i].series);
    if (!has_power)
        return jf_fail(err, JF_UNAVAILABLE,
                       "there is nothing to calibrate: no sensor can be read, and an estimate has "
                       "no idle power to measure; `jouleflow sensors` says why");
    JF_TRY(jf_calibration_path(c->sensors, &c->path, err));
    JF_TRY(jf_make_parents(c->path, 0700, err));

    const jf_ticker ticker = {options->progress, options->progress_context, jf_now_ns(), seconds};
    const double quick_s = fmin(QUICK_SHARE * seconds, LONGEST_QUICK_S);
    c->quick = (jf_watch){.sensors = c->sensors, .period_ns = QUICK_PERIOD_NS};
    c->idle = (jf_watch){.sensors = c->sensors, .period_ns = IDLE_PERIOD_NS};
    JF_TRY(jf_watch_show(&c->quick, quick_s, &ticker, "timing the sensors", err));
    JF_TRY(jf_watch_show(&c->idle, seconds - quick_s, &ticker, "measuring idle power", err));
    if (!jf_idle_profile_find(&c->quick.seen, &c->idle.seen, &c->profile))
        return jf_fail_memory(err);
    if (!c->profile.has_power)
        return jf_fail(err, JF_UNAVAILABLE, "nothing was stored: %s", c->profile.left_out);
    if (*c->profile.doubts && !options->force)
        return jf_fail(err, JF_UNAVAILABLE,
                       "the machine is not idle, so nothing was stored: %s; try again when it is "
                       "quiet, or use --force",
                       c->profile.doubts);
    return jf_calibration_store(c->sensors, c->path, &c->profile, err);
}

jf_status jf_calibrate(const jf_calibrate_options *given, char **text, jf_error *err) {
    jf_calibrate_options options;
    jf_summary_text summary;
    JF_TRY(jf_options_copy(&options, sizeof options, given, err));
    JF_TRY(jf_summary_text_open(&summary, err));
    calibrator c = {0};
    const jf_status status = calibrate(&c, &options, err);
    if (status == JF_OK)
        write_summary(&c, summary.out);
    free(c.profile.entries.items);
    jf_watch_free(&c.quick);
    jf_watch_free(&c.idle);
    jf_sensors_free(c.sensors);
    return jf_summary_text_close(&summary, status, text, err);
}

jf_status jf_calibration_remove(jf_error *err) {
    jf_sensors *sensors;
    JF_TRY(jf_sensors_open(&sensors, err));
    char *path;
    jf_status status = jf_calibration_path(sensors, &path, err);
    if (status == JF_OK && unlink(path) != 0)
        status = errno == ENOENT ? jf_fail(err, JF_UNAVAILABLE, "this machine has no calibration")
                                 : jf_fail_errno(err, "cannot remove %s", path);
    jf_sensors_free(sensors);
    return status;
}
