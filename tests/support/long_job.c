#include "support/long_job.h"

#include <math.h>

#include "base/clock.h"
#include "base/hash.h"
#include "record/marks.h"
#include "record/metric_values.h"
#include "record/ranks.h"

static const double CPU_IDLE_WATTS = 20, GPU_IDLE_WATTS = 50, KERNEL_WATTS = 200;
static const int64_t RANGE_UJ = 262143328850;

/* Its sensors are never stale, and say so. */
static const double UPDATE_S = 1e-6;

enum { CPU_ENERGY, JOB_CPU, CPU_HEAT, GPU_ENERGY, GPU_POWER };

static const jf_recorded_label LABELS[LONG_LABELS] = {
    {"train", "", ""},
    {"forward", "", ""},
    {"matmul", "", "model.py:7"},
    {"relu", "", "model.py:8"},
    {"backward", "", ""},
    {"all_reduce", JF_COLLECTIVE_TYPE, ""},
    {"request", "", ""},
    {"fetch", "", ""},
    {"forward", JF_PHASE_TYPE, ""},
    {"backward", JF_PHASE_TYPE, ""},
    {"epoch 1", JF_EPOCH_TYPE, ""},
    {"tokens", "", ""},
    {"loss", "", ""},
    {JF_METRIC_QUANTITY, "", ""},
};

typedef struct {
    long_job *job;
    jf_recording *part;
    bool ok;
} maker;

static void add_series(maker *m, jf_series series) {
    m->ok &= jf_array_push(&m->part->series, (jf_recorded_series){.series = series});
}

static void list_series(maker *m) {
    const jf_sensor_info cpu = {"cpu0", "rapl", "", JF_KIND_CPU, .in_total = true};
    const jf_sensor_info time = {"cpu", "cpu time", "", JF_KIND_CPU, .estimated = true};
    const jf_sensor_info gpu = {"gpu0", "nvml", "", JF_KIND_GPU, .in_total = true};
    add_series(
        m, (jf_series){cpu, JF_ENERGY, 1e-6, RANGE_UJ, .max_watts = 5000, .update_s = UPDATE_S});
    add_series(m, (jf_series){time, JF_JOB_CPU, .unit = 1e-6});
    add_series(m, (jf_series){cpu, JF_TEMPERATURE, .unit = 1e-3});
    if (m->job->has_gpu) {
        add_series(m, (jf_series){gpu, JF_ENERGY, 1e-6, .max_watts = 5000, .update_s = UPDATE_S});
        add_series(m, (jf_series){gpu, JF_POWER, 1e-3, .max_watts = 5000, .update_s = UPDATE_S});
    }
}

static void add_sample(maker *m, size_t series, double raw) {
    if (series < m->part->series.count)
        m->ok &= jf_array_push(&m->part->series.items[series].samples,
                               (jf_sample){m->job->sample_ns, llround(raw)});
}

/* The joules go to the label, and the GPU's to the launch of its kernels. */
static void pass_time(maker *m, int64_t length_ns, uint32_t label, double watts, bool gpu_works) {
    long_job *job = m->job;
    const double cpu_watts = CPU_IDLE_WATTS + watts, cpus = watts > 0;
    const double kernel_watts = gpu_works && job->has_gpu ? KERNEL_WATTS : 0;
    for (; job->sample_ns <= job->now_ns + length_ns; job->sample_ns += job->period_ns) {
        const double seconds = jf_seconds(job->sample_ns - job->now_ns);
        if (job->sample_ns < job->blind_from_ns || job->sample_ns >= job->blind_until_ns)
            add_sample(m, CPU_ENERGY,
                       fmod(1e6 * (job->cpu_joules + cpu_watts * seconds), (double)RANGE_UJ));
        add_sample(m, JOB_CPU, 1e6 * (job->cpu_seconds + cpus * seconds));
        add_sample(m, CPU_HEAT, 60000);
        add_sample(m, GPU_ENERGY,
                   1e6 * (job->gpu_joules + (GPU_IDLE_WATTS + kernel_watts) * seconds));
        add_sample(m, GPU_POWER, 1e3 * (GPU_IDLE_WATTS + kernel_watts));
    }
    const double seconds = jf_seconds(length_ns);
    job->now_ns += length_ns;
    job->cpu_joules += cpu_watts * seconds;
    job->cpu_seconds += cpus * seconds;
    job->gpu_joules += (GPU_IDLE_WATTS + kernel_watts) * seconds;
    job->net_joules[label] += watts * seconds;
    job->net_joules[LONG_MATMUL] += kernel_watts * seconds;
}

static int64_t draw_length_ns(long_job *job, double share_of_step) {
    job->random = jf_hash_mix(job->random + 1);
    return llround((double)job->step_ns * share_of_step *
                   (0.25 + 1.5 * (double)(job->random >> 11) * 0x1p-53));
}

static void add_span(maker *m, size_t thread, jf_recorded_span span) {
    m->ok &= jf_array_push(&m->part->threads.items[thread].spans, span);
}

static void end_span(maker *m, uint32_t label, int64_t start_ns) {
    add_span(m, 0, (jf_recorded_span){start_ns, m->job->now_ns, .label = label});
}

static void call(maker *m, uint32_t label, double share_of_step, double watts, bool gpu_works) {
    const int64_t start_ns = m->job->now_ns;
    pass_time(m, draw_length_ns(m->job, share_of_step), label, watts, gpu_works);
    end_span(m, label, start_ns);
}

static void add_step(maker *m) {
    long_job *job = m->job;
    const int64_t start_ns = job->now_ns;
    pass_time(m, draw_length_ns(job, 0.05), LONG_FORWARD, 8, false);
    const int64_t launch_ns = job->now_ns + 1;
    call(m, LONG_MATMUL, 0.15, 60, false);
    call(m, LONG_RELU, 0.1, 15, false);
    call(m, LONG_MATMUL, 0.15, 60, false);
    pass_time(m, 1000, LONG_FORWARD, 8, false);
    end_span(m, LONG_FORWARD, start_ns);
    end_span(m, LONG_FORWARD_PHASE, start_ns);
    pass_time(m, draw_length_ns(job, 0.1), LONG_TRAIN, 8, false);
    const int64_t backward_ns = job->now_ns;
    call(m, LONG_BACKWARD, 0.35, 40, true);
    if (job->has_gpu)
        m->ok &= jf_array_push(&m->part->gpu.queues.items[0].work,
                               (jf_gpu_work){launch_ns, backward_ns, job->now_ns});
    call(m, LONG_ALL_REDUCE, 0.1, 25, false);
    end_span(m, LONG_BACKWARD_PHASE, backward_ns);
    if (job->has_tasks && job->steps % 3 == 0) {
        add_span(m, 1, (jf_recorded_span){start_ns, backward_ns, LONG_REQUEST, .task = 1});
        add_span(m, 1, (jf_recorded_span){launch_ns, job->now_ns - 1, LONG_FETCH, .task = 2});
    }
    job->steps++;
    m->ok &= jf_array_push(&m->part->values, (jf_recorded_value){job->now_ns - 1, LONG_LOSS,
                                                                 LONG_METRIC, (double)job->steps});
}

static void begin(maker *m) {
    long_job *job = m->job;
    job->now_ns = job->sample_ns = LONG_JOB_START_NS - 100 * job->period_ns;
    pass_time(m, 100 * job->period_ns, LONG_TRAIN, 0, false);
    for (size_t i = 0; i < LONG_LABELS; i++)
        m->ok &= jf_array_push(&m->part->labels, LABELS[i]);
}

bool long_job_next(long_job *job, int64_t length_ns, bool is_last, jf_recording *part) {
    *part = (jf_recording){0};
    maker m = {job, part, true};
    const int64_t process_id = 100 + job->rank, first_step = job->steps;
    list_series(&m);
    if (!m.ok ||
        !jf_array_push(&part->threads,
                       (jf_recorded_thread){0, process_id, .thread_id = process_id}) ||
        (job->has_tasks &&
         !jf_array_push(&part->threads,
                        (jf_recorded_thread){job->parts + 1, process_id, .thread_id = 7})) ||
        (job->has_gpu &&
         !jf_array_push(&part->gpu.queues,
                        (jf_gpu_queue){"gpu0", process_id, .thread_id = process_id})))
        return false;
    if (job->parts++ == 0)
        begin(&m);
    pass_time(&m, 1000, LONG_TRAIN, 8, false);
    while (job->now_ns < LONG_JOB_START_NS + length_ns)
        add_step(&m);
    const int64_t open_until_ns = is_last ? job->now_ns : JF_STILL_OPEN;
    add_span(&m, 0, (jf_recorded_span){LONG_JOB_START_NS + 1, open_until_ns, .label = LONG_TRAIN});
    add_span(&m, 0, (jf_recorded_span){LONG_JOB_START_NS + 1, open_until_ns, .label = LONG_EPOCH});
    m.ok &= jf_array_push(&part->counts,
                          (jf_recorded_count){job->now_ns - 1, LONG_TOKENS,
                                              .amount = 512.0 * (double)(job->steps - first_step)});
    /* A commit seldom falls between two calls. */
    part->run = (jf_run_info){.job_id = "long",
                              .node_id = "node",
                              .rank = job->rank,
                              .rank_count = job->rank_count,
                              .launcher = job->rank_count ? "mpirun" : "",
                              .program = "train.py",
                              .rest_name = "(python)",
                              .idle_start_ns = LONG_JOB_START_NS - 100 * job->period_ns,
                              .idle_end_ns = LONG_JOB_START_NS,
                              .start_ns = LONG_JOB_START_NS,
                              .end_ns = job->now_ns - (is_last ? 0 : job->step_ns / 4),
                              .finished = is_last,
                              .counts_are_timed = true,
                              .cpu = {"made up", 2, 1, .busy_watts_per_cpu = 10}};
    if (is_last)
        pass_time(&m, 5 * job->period_ns, LONG_TRAIN, 0, false);
    return m.ok;
}
