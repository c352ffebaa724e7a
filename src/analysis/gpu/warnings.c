/* Says where a GPU's energy may not be with the calls that launched its work. */
#include <stdlib.h>
#include <string.h>

#include "analysis/gpu/coverage.h"
#include "analysis/warnings.h"
#include "base/size.h"

/* Less than this share of a GPU's working time is not worth a line. */
static const double LEAST_SHARE = 0.02;

/* NVML's figure for use is rough, and counts what the driver does for itself. */
static const double LEAST_USE_S = 0.2, USE_FACTOR = 2, USE_MARGIN_S = 1;

typedef struct {
    double all_s, unknown_s, late_s; /* Concurrent pieces each count. */
} work_seconds;

static work_seconds sum_work(const jf_recording *recording, const jf_sensor_info *sensor) {
    const jf_run_info *run = &recording->run;
    work_seconds sum = {.all_s = jf_summed_gpu_seconds(recording, sensor)};
    for (size_t q = 0; q < recording->gpu.queues.count; q++) {
        const jf_gpu_queue *queue = &recording->gpu.queues.items[q];
        const size_t count = jf_queue_is_on(queue, sensor) ? queue->work.count : 0;
        for (size_t i = 0; i < count; i++) {
            const jf_gpu_work work = queue->work.items[i];
            const double in_job_s = jf_seconds(
                JF_MAX(JF_MIN(work.end_ns, run->end_ns) - JF_MAX(work.start_ns, run->start_ns), 0));
            sum.all_s += in_job_s;
            if (queue->thread_id == JF_UNKNOWN_LAUNCHER || work.launch_ns < run->start_ns)
                sum.unknown_s += in_job_s;
            else if (work.launch_ns < run->end_ns)
                sum.late_s += jf_seconds(work.end_ns - work.start_ns) - in_job_s;
        }
    }
    return sum;
}

static double used_seconds(const jf_recording *recording, const jf_sensor_info *sensor) {
    const jf_recorded_series *busy = jf_recording_find(recording, sensor->name, JF_GPU_BUSY);
    double seconds = 0;
    for (size_t i = 1; busy && i < busy->samples.count; i++) {
        const jf_sample *sample = &busy->samples.items[i];
        const int64_t start_ns = JF_MAX(sample[-1].time_ns, recording->run.start_ns);
        const int64_t end_ns = JF_MIN(sample->time_ns, recording->run.end_ns);
        seconds +=
            jf_seconds(JF_MAX(end_ns - start_ns, 0)) * (double)sample->raw * busy->series.unit;
    }
    return seconds;
}

static double untraced_seconds(const jf_recording *recording, const jf_sensor_info *sensor,
                               jf_report *report) {
    jf_stretches untraced = {0};
    report->out_of_memory |= !jf_find_untraced_time(recording, sensor, &untraced);
    double seconds = 0;
    for (size_t i = 0; i < untraced.count; i++)
        seconds += jf_seconds(untraced.items[i].end_ns - untraced.items[i].start_ns);
    free(untraced.items);
    return seconds;
}

static void warn_about_trace(const jf_recording *recording, const jf_sensor_info *sensor,
                             jf_report *report) {
    const work_seconds work = sum_work(recording, sensor);
    const double untraced_s = untraced_seconds(recording, sensor, report);
    if (untraced_s > LEAST_SHARE * work.all_s && !recording->run.gpu_synced)
        jf_report_warn(report,
                       "%s: %.2f s of its use is missing from its trace. That energy went to the "
                       "calls that were open, and the intervals are wider for it.",
                       sensor->name, untraced_s);
    const double used_s = used_seconds(recording, sensor);
    if (used_s > USE_FACTOR * work.all_s + untraced_s + USE_MARGIN_S)
        jf_report_warn(report,
                       "%s says that it worked for %.1f s, and its trace shows %.1f s. Another "
                       "process may share it, whose energy is then in these rows.",
                       sensor->name, used_s, work.all_s);
    if (work.unknown_s > LEAST_SHARE * work.all_s)
        jf_report_warn(report,
                       "%s: %.2f s of its work has no launch in the job, and is in (unattributed).",
                       sensor->name, work.unknown_s);
    if (work.late_s > LEAST_SHARE * work.all_s)
        jf_report_warn(report,
                       "%s: %.2f s of the job's work ran after its end, and is not counted. Wait "
                       "for the GPU before the meter stops.",
                       sensor->name, work.late_s);
}

void jf_warn_about_gpus(const jf_recording *recording, jf_report *report) {
    for (size_t i = 0; i < report->sensors.count && jf_recording_has_spans(recording); i++) {
        const jf_sensor_info *sensor = report->sensors.items[i].info;
        if (sensor->kind != JF_KIND_GPU || !sensor->in_total)
            continue;
        if (jf_gpu_is_traced(recording, sensor))
            warn_about_trace(recording, sensor, report);
        else if (strcmp(sensor->source, "csv") != 0 && !recording->run.gpu_synced &&
                 used_seconds(recording, sensor) > LEAST_USE_S)
            jf_report_warn(report,
                           "%s was used, but its work was not traced. Its energy went to the calls "
                           "that were open, which may only have waited for it.%s",
                           sensor->name, strcmp(sensor->source, "nvml") == 0 ? " Try --sync." : "");
    }
    double dropped = 0;
    for (size_t i = 0; i < recording->gpu.gaps.count; i++)
        dropped += (double)recording->gpu.gaps.items[i].dropped_records;
    if (dropped > 0)
        jf_report_warn(report, "%.0f records of GPU work were dropped or unfinished.", dropped);
}
