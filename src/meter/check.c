/* The known-answer test: a load's watts cannot depend on how finely its time is cut up. */
#include "jouleflow/calibration.h"

#include <limits.h>
#include <math.h>
#include <string.h>
#include <unistd.h>

#include "analysis/machine/trend.h"
#include "analysis/readings/cross_check.h"
#include "base/options.h"
#include "jouleflow/meter.h"
#include "meter/check_loads.h"
#include "meter/summary_text.h"
#include "meter/watch.h"

static const double DEFAULT_S = 18, SHORTEST_S = 2, LONGEST_S = 600, GPU_WATCH_S = 3;

static const char *const verdict_names[] = {
    [JF_CHECK_AGREE] = "agree",
    [JF_CHECK_DISAGREE] = "disagree",
    [JF_CHECK_INCONCLUSIVE] = "inconclusive",
};

static bool is_gpu_power(const jf_series *series) {
    return series->sensor.kind == JF_KIND_GPU && jf_series_gives_watts(series);
}

static bool write_cross_check(const jf_recording *seen, const jf_recorded_series *counter,
                              const jf_recorded_series *gauge, FILE *out) {
    jf_readings counted = {0}, gauged = {0};
    const bool ok = jf_readings_make(counter, &seen->run, &counted) &&
                    jf_readings_make(gauge, &seen->run, &gauged);
    const jf_cross_check both = ok && !counted.dead && !gauged.dead
                                    ? jf_compare_counter_and_gauge(&counted, &gauged)
                                    : (jf_cross_check){0};
    jf_readings_free(&counted);
    jf_readings_free(&gauged);
    fprintf(out, "  %s counter and integrated power ", gauge->series.sensor.name);
    if (both.counter_joules > 0)
        fprintf(out, "%s: %.1f J and %.1f J\n", both.disagree ? "disagree" : "agree",
                both.counter_joules, both.gauge_joules);
    else
        fputs("cannot be compared: one gave no usable reading\n", out);
    return ok;
}

static bool write_gpu_series(const jf_recording *seen, const jf_recorded_series *recorded,
                             FILE *out) {
    const char *name = recorded->series.sensor.name;
    const bool is_gauge = recorded->series.quantity == JF_POWER;
    const jf_recorded_series *other = jf_series_find(seen, name, is_gauge ? JF_ENERGY : JF_POWER);
    jf_update_period period;
    if (!jf_update_period_find(recorded, &period))
        return false;
    fprintf(out, "  %s %s: ", name, is_gauge ? "power" : "counter");
    jf_write_update_period(out, period);
    if (!other)
        fprintf(out, "; no %s is read to compare it with", is_gauge ? "counter" : "power");
    fputc('\n', out);
    return !other || !is_gauge || write_cross_check(seen, other, recorded, out);
}

static jf_status watch_gpus(const jf_sensors *sensors, const jf_ticker *ticker, FILE *out,
                            jf_error *err) {
    jf_watch watch = {.sensors = sensors, .period_ns = 2 * JF_NS_PER_MS};
    jf_status status = jf_watch_show(&watch, GPU_WATCH_S, ticker, "watching the GPUs", err);
    fputs("This check cannot load a GPU, so GPUs are only watched while idle:\n", out);
    for (size_t i = 0; status == JF_OK && i < watch.seen.series.count; i++)
        if (is_gpu_power(&watch.seen.series.items[i].series) &&
            !write_gpu_series(&watch.seen, &watch.seen.series.items[i], out))
            status = jf_fail_memory(err);
    fputc('\n', out);
    jf_watch_free(&watch);
    return status;
}

static bool cpu_was_measured(const jf_report *report) {
    bool measured = false;
    const jf_sensor_totals *sensor;
    for (size_t i = 0; (sensor = jf_report_sensor(report, i)); i++) {
        if (sensor->info->kind != JF_KIND_CPU || !sensor->info->in_total)
            continue;
        if (sensor->info->estimated)
            return false;
        measured = true;
    }
    return measured;
}

static void take_watts(const jf_report *report, const char *name, jf_load_power *power) {
    const jf_row *row;
    for (size_t i = 0; (row = jf_report_row(report, i)); i++) {
        const jf_energy *cpu = &row->by_kind[JF_KIND_CPU];
        if (strcmp(row->name, name) == 0)
            *power =
                (jf_load_power){cpu->net_joules / row->seconds, cpu->net_joules_low / row->seconds,
                                cpu->net_joules_high / row->seconds, power->cpu_share};
    }
}

static void write_loads(const jf_report *report, jf_load_powers *powers, FILE *out) {
    fprintf(out, "%-20s %9s %22s %8s\n", "load", "net watts", "95% interval", "on a CPU");
    for (int load = 0; load < JF_LOAD_COUNT; load++) {
        jf_load_power *phases = powers->of[load];
        for (int phase = 0; phase < JF_PHASE_COUNT; phase++) {
            jf_load_power *power = &phases[phase];
            take_watts(report, jf_load_names[load][phase], power);
            fprintf(out, "%-20s %9.2f %10.2f to %8.2f %7.0f%%", jf_load_names[load][phase],
                    power->watts, power->low_watts, power->high_watts, 100 * power->cpu_share);
            if (phase == JF_INTERLEAVED)
                fputs(jf_load_powers_overlap(phases[JF_IN_BLOCKS], *power)
                          ? "  the intervals overlap"
                          : "  the intervals do not overlap",
                      out);
            fputc('\n', out);
        }
    }
    fputc('\n', out);
}

static jf_status record_loads(const char *path, double seconds, const jf_ticker *ticker,
                              jf_load_powers *powers, jf_report **report, jf_error *err) {
    jf_meter *meter;
    const jf_meter_options options = {.size = sizeof options, .ignores_launcher = true};
    JF_TRY(jf_meter_start(path, &options, &meter, err));
    jf_status status = jf_loads_run(seconds, ticker, powers, err);
    if (status == JF_OK)
        status = jf_meter_stop(meter, report, err);
    jf_meter_discard(meter);
    return status;
}

static jf_status measure_loads(double seconds, const jf_ticker *ticker, jf_load_powers *powers,
                               FILE *out, jf_error *err) {
    const char *parent = secure_getenv("TMPDIR");
    char folder[PATH_MAX], path[sizeof folder + sizeof "/check.jf"];
    snprintf(folder, sizeof folder, "%s/jouleflow-XXXXXX", parent && *parent ? parent : P_tmpdir);
    if (!mkdtemp(folder))
        return jf_fail_errno(err, "cannot create %s", folder);
    snprintf(path, sizeof path, "%s/check.jf", folder);
    jf_report *report = NULL;
    const jf_status status = record_loads(path, seconds, ticker, powers, &report, err);
    rmdir(folder);
    if (status != JF_OK)
        return status;
    if (cpu_was_measured(report))
        write_loads(report, powers, out);
    const char *warning;
    for (size_t i = 0; (warning = jf_report_warning(report, i)); i++)
        fprintf(out, "Warning: %s\n", warning);
    jf_report_free(report);
    return JF_OK;
}

static jf_status check(const jf_check_options *options, jf_check_verdict *verdict, FILE *out,
                       jf_error *err) {
    const double seconds = options->seconds ? options->seconds : DEFAULT_S;
    if (!(SHORTEST_S <= seconds && seconds <= LONGEST_S))
        return jf_fail(err, JF_BAD_ARGUMENT, "a check takes from %g to %g s, not %g s", SHORTEST_S,
                       LONGEST_S, seconds);
    jf_sensors *sensors;
    JF_TRY(jf_sensors_open(&sensors, err));
    const bool has_cpu = jf_sensors_measure(sensors, JF_KIND_CPU);
    bool has_gpu = false;
    for (size_t i = 0; i < sensors->probes.count; i++)
        has_gpu |= is_gpu_power(&sensors->probes.items[i].series);
    const jf_ticker ticker = {options->progress, options->progress_context, jf_now_ns(),
                              (has_gpu ? GPU_WATCH_S : 0) + (has_cpu ? seconds : 0)};
    const jf_status status = has_gpu ? watch_gpus(sensors, &ticker, out, err) : JF_OK;
    jf_sensors_free(sensors);
    JF_TRY(status);

    const jf_load_power unknown = {NAN, NAN, NAN, NAN};
    jf_load_powers powers = {{{unknown, unknown}, {unknown, unknown}}};
    if (has_cpu)
        JF_TRY(measure_loads(seconds, &ticker, &powers, out, err));
    const jf_agreement agreement = jf_agreement_judge(&powers);
    fprintf(out, "Verdict: %s: %s.\n", verdict_names[agreement.verdict], agreement.reason);
    *verdict = agreement.verdict;
    return JF_OK;
}

jf_status jf_sensors_check(const jf_check_options *given, jf_check_verdict *verdict, char **text,
                           jf_error *err) {
    jf_check_options options;
    jf_summary_text summary;
    JF_TRY(jf_options_copy(&options, sizeof options, given, err));
    JF_TRY(jf_summary_text_open(&summary, err));
    return jf_summary_text_close(&summary, check(&options, verdict, summary.out, err), text, err);
}
