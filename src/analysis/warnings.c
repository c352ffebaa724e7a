#include "analysis/warnings.h"

#include "analysis/fit/background.h"
#include "analysis/readings/sensor_readings.h"
#include "analysis/running_process.h"
#include "base/size.h"

static const double BUSY_CPUS = 0.5;

/* A smaller load beside a running process is not worth a line. */
static const double LEAST_LOAD_SHARE = 0.05, LEAST_LOAD_CPUS = 0.05;

/* The machine's CPU time comes in ticks, too coarse for a job shorter than this. */
static const double LEAST_JUDGED_S = 0.5;

static double throttled_seconds(const jf_recorded_series *series, const jf_run_info *run) {
    int64_t throttled_ns = 0;
    for (size_t i = 1; i < series->samples.count; i++) {
        const jf_sample *sample = &series->samples.items[i];
        const int64_t start_ns = JF_MAX(sample[-1].time_ns, run->start_ns);
        if (sample->raw != 0)
            throttled_ns += JF_MAX(JF_MIN(sample->time_ns, run->end_ns) - start_ns, 0);
    }
    return jf_seconds(throttled_ns);
}

static void warn_about_throttling(const jf_recording *recording, const jf_recorded_series *series,
                                  jf_report *report) {
    static const char CONSEQUENCE[] = "so its calls ran slower and at less power than they would.";
    const jf_run_info *run = &recording->run;
    const char *name = series->series.sensor.name;
    if (series->samples.count < 2 || jf_sensor_is_left_out(recording, name))
        return;
    if (series->series.quantity == JF_THROTTLED && throttled_seconds(series, run) > 0)
        jf_report_warn(report, "%s was throttled by heat or a power limit for %.1f s of %.1f s, %s",
                       name, throttled_seconds(series, run), report->totals.seconds, CONSEQUENCE);
    if (series->series.quantity == JF_THROTTLE_COUNT &&
        jf_series_value_at(series, run->end_ns) > jf_series_value_at(series, run->start_ns))
        jf_report_warn(report, "%s was throttled by heat during the job, %s", name, CONSEQUENCE);
}

static bool sees_other_processes(const jf_report *report) {
    for (size_t i = 0; i < report->sensors.count; i++) {
        const jf_sensor_info *info = report->sensors.items[i].info;
        if (info->in_total && !info->estimated && info->kind != JF_KIND_GPU)
            return true;
    }
    return false;
}

static void warn_about_sums(const jf_recording *recording, jf_report *report) {
    const jf_run_info *run = &recording->run;
    int64_t start_ns = run->end_ns, end_ns = run->start_ns, longest_ns = 0;
    bool is_cut = false;
    for (size_t s = 0; s < recording->summed.count; s++) {
        for (size_t i = 0; i < recording->summed.items[s].intervals.count; i++) {
            const jf_span_sums *sums = &recording->summed.items[s].intervals.items[i];
            if (jf_share_within(sums, run->start_ns, run->end_ns) == 0)
                continue;
            is_cut |= sums->start_ns < run->start_ns || sums->end_ns > run->end_ns;
            start_ns = JF_MIN(start_ns, JF_MAX(sums->start_ns, run->start_ns));
            end_ns = JF_MAX(end_ns, JF_MIN(sums->end_ns, run->end_ns));
            longest_ns = JF_MAX(longest_ns, sums->end_ns - sums->start_ns);
        }
    }
    if (longest_ns > 0)
        jf_report_warn(
            report,
            "To stay within its size limit, the recording keeps %.1f s as sums over "
            "intervals of up to %.1f s, in place of single calls. They count in every "
            "row, but not in traces, lanes or findings.%s",
            jf_seconds(end_ns - start_ns), jf_seconds(longest_ns),
            is_cut
                ? " This stretch cuts an interval, and takes an even share of its calls and joules."
                : "");
}

void jf_warn_about_run(const jf_recording *recording, jf_report *report) {
    if (!recording->run.finished)
        jf_report_warn(report,
                       "The recording is unfinished: its recorder is still running, was "
                       "killed, or could write no more. The figures end at its last sample.");
    if (recording->run.dropped_events > 0)
        jf_report_warn(report,
                       "%lld spans or counts were dropped because a buffer was full. Their joules "
                       "went to the rows around them.",
                       (long long)recording->run.dropped_events);
    for (size_t i = 0; i < recording->series.count; i++)
        warn_about_throttling(recording, &recording->series.items[i], report);
    warn_about_sums(recording, report);
    jf_warn_about_gpus(recording, report);
    const double other_cpus = jf_other_cpus(recording);
    const double load_share = jf_cpu_share_of_others(recording);
    if (load_share > LEAST_LOAD_SHARE && other_cpus > LEAST_LOAD_CPUS &&
        sees_other_processes(report))
        jf_report_warn(report,
                       "Other processes, such as a load, had %.0f%% of the CPU time. Their energy "
                       "is in the total; the row %s has the process's share.",
                       100 * load_share, recording->run.rest_name);
    else if (other_cpus >= BUSY_CPUS && report->totals.seconds >= LEAST_JUDGED_S)
        jf_report_warn(
            report, "The machine was busy: other processes used %.1f CPUs on average. %s",
            other_cpus,
            sees_other_processes(report)
                ? "Their energy is in the total, and can be told from the job's only in part."
                : "They may have slowed the job.");
    for (size_t i = 0; i < recording->warnings.count; i++)
        jf_report_warn(report, "%s", recording->warnings.items[i]);
}
