/* What measuring costs: a span, the sampler, the file, and the report of a long job.
 * Run it in an empty folder. It exits with 1 if a figure is over its limit. Given a number of
 * names, it only writes the long job, to long.jf. */
#include <fcntl.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "analysis/statistics.h"
#include "base/clock.h"
#include "base/hash.h"
#include "base/size.h"
#include "jouleflow/jouleflow.h"
#include "record/writer.h"

enum { BLOCKS = 101, SPANS_IN_A_BLOCK = 20000, SAMPLER_SECONDS = 10 };
enum { LONG_JOB_SPANS = 10000000 };

static uint32_t long_job_names;

static bool all_within_limits = true;
static jf_error err;

static void need(bool ok) {
    if (ok)
        return;
    fprintf(stderr, "the benchmark failed: %s\n", err.message);
    exit(2);
}

static void show(const char *what, double value, const char *unit, double limit) {
    printf("%-58s %8.2f %-3s (limit %g)%s\n", what, value, unit, limit,
           value <= limit ? "" : " over");
    fflush(stdout);
    all_within_limits &= value <= limit;
}

static void put_file(const char *folder, const char *name, const char *text) {
    char path[256];
    snprintf(path, sizeof path, "%s/%s", folder, name);
    FILE *file = fopen(path, "w");
    need(file && fputs(text, file) >= 0 && fclose(file) == 0);
}

/* Two sockets, each with its memory. The counters link to a number in the real sysfs, so that
 * reading one takes the same way through the kernel. */
static void make_fixture_tree(void) {
    const char *folders[] = {"sys", "sys/class", "sys/class/powercap"};
    const char *zones[][2] = {
        {"0", "package-0"}, {"0:0", "dram"}, {"1", "package-1"}, {"1:0", "dram"}};
    for (size_t i = 0; i < JF_COUNT_OF(folders); i++)
        mkdir(folders[i], 0777);
    for (size_t i = 0; i < JF_COUNT_OF(zones); i++) {
        char folder[128];
        snprintf(folder, sizeof folder, "sys/class/powercap/intel-rapl:%s", zones[i][0]);
        mkdir(folder, 0777);
        put_file(folder, "name", zones[i][1]);
        char counter[256];
        snprintf(counter, sizeof counter, "%s/energy_uj", folder);
        need(symlink("/sys/devices/system/cpu/kernel_max", counter) == 0);
    }
    setenv("JOULEFLOW_SYSFS", "sys", 1);
    setenv("JOULEFLOW_SKIP_SENSORS", "nvml,amdsmi", 1);
}

static int64_t process_cpu_ns(void) {
    struct timespec used;
    clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &used);
    return jf_timespec_ns(used);
}

static double percent_of_core(int64_t start_ns, int64_t start_cpu_ns) {
    return 100 * (double)(process_cpu_ns() - start_cpu_ns) / (double)(jf_now_ns() - start_ns);
}

/* What any sampler must pay here: waking up, and one read of each counter. */
static void time_bare_loop(void) {
    int counters[4];
    for (size_t i = 0; i < JF_COUNT_OF(counters); i++) {
        char path[128];
        snprintf(path, sizeof path, "sys/class/powercap/intel-rapl:%zu%s/energy_uj", i / 2,
                 i % 2 ? ":0" : "");
        need((counters[i] = open(path, O_RDONLY)) >= 0);
    }
    const int64_t start_ns = jf_now_ns(), start_cpu_ns = process_cpu_ns();
    for (int tick = 0; tick < 100 * SAMPLER_SECONDS; tick++) {
        char text[32];
        usleep(10000);
        for (size_t i = 0; i < JF_COUNT_OF(counters); i++)
            need(pread(counters[i], text, sizeof text, 0) > 0);
    }
    printf("%-58s %8.2f %%\n", "a bare loop that sleeps 10 ms and reads four files",
           percent_of_core(start_ns, start_cpu_ns));
    for (size_t i = 0; i < JF_COUNT_OF(counters); i++)
        close(counters[i]);
}

static void time_sampler(void) {
    const int64_t start_ns = jf_now_ns(), start_cpu_ns = process_cpu_ns();
    sleep(SAMPLER_SECONDS);
    show("sampler at 10 ms, four RAPL zones, share of a core",
         percent_of_core(start_ns, start_cpu_ns), "%", 1);
}

static void time_spans(void) {
    const jf_label label = jf_label_get("span", NULL, NULL);
    double extra_ns[BLOCKS];
    for (int block = 0; block < BLOCKS; block++) {
        const int64_t start_ns = jf_now_ns();
        for (int i = 0; i < 2 * SPANS_IN_A_BLOCK; i++)
            jf_now_ns();
        const int64_t middle_ns = jf_now_ns();
        for (int i = 0; i < SPANS_IN_A_BLOCK; i++)
            jf_span_end(jf_span_begin(label));
        extra_ns[block] = (double)(jf_now_ns() - 2 * middle_ns + start_ns) / SPANS_IN_A_BLOCK;
        usleep(10000);
    }
    show("a span, beyond its two clock reads (median)", jf_quantile(extra_ns, BLOCKS, 0.5), "ns",
         50);
}

static void time_recording(void) {
    make_fixture_tree();
    time_bare_loop();
    jf_meter *meter;
    jf_report *report;
    need(jf_meter_start("live.jf", NULL, &meter, &err) == JF_OK);
    time_sampler();
    time_spans();
    need(jf_meter_stop(meter, &report, &err) == JF_OK);
    double calls = 0;
    for (size_t i = 0; jf_report_row(report, i); i++)
        calls += jf_report_row(report, i)->calls;
    snprintf(err.message, sizeof err.message, "spans were dropped");
    need(calls == (double)BLOCKS * SPANS_IN_A_BLOCK);
    jf_report_free(report);
    jf_meter_free(meter);
}

static double chance(uint64_t key) {
    return (double)(jf_hash_mix(key) >> 11) * 0x1p-53;
}

typedef struct {
    jf_recording recording;
    int64_t now_ns, next_reading_ns;
    double joules;
} long_job;

/* The counters update every 2^-10 s, and are read every 10 ms. */
static void pass_time(long_job *job, int64_t duration_ns, double watts) {
    for (;; job->next_reading_ns += 10 * JF_NS_PER_MS) {
        const double update_s = floor(jf_seconds(job->next_reading_ns) * 1024) / 1024;
        if (update_s >= jf_seconds(job->now_ns + duration_ns))
            break;
        const double joules = job->joules + watts * (update_s - jf_seconds(job->now_ns));
        for (size_t i = 0; i < job->recording.series.count; i++) {
            const jf_sample sample = {job->next_reading_ns, llround(joules * (i ? 2e5 : 1e6))};
            need(jf_array_push(&job->recording.series.items[i].samples, sample));
        }
    }
    job->now_ns += duration_ns;
    job->joules += watts * jf_seconds(duration_ns);
}

/* Training steps of named calls, 10 to 200 microseconds each, under a CPU and a RAM counter. */
static void write_long_job(void) {
    const uint32_t step_calls = JF_MAX(long_job_names, 1);
    long_job job = {0};
    jf_recording *recording = &job.recording;
    jf_series series = {.sensor = {"cpu0", "rapl", "", JF_KIND_CPU, .in_total = true},
                        .quantity = JF_ENERGY,
                        .unit = 1e-6,
                        .update_s = 1.0 / 1024};
    need(jf_array_push(&recording->series, (jf_recorded_series){.series = series}));
    series.sensor.name = "ram0";
    series.sensor.kind = JF_KIND_RAM;
    need(jf_array_push(&recording->series, (jf_recorded_series){.series = series}));
    for (uint32_t i = 0; i < step_calls; i++) {
        const char *name = jf_arena_printf(&recording->arena, "call %u", i);
        need(name && jf_array_push(&recording->labels, (jf_recorded_label){name, "", ""}));
    }
    jf_recorded_thread thread = {0};
    pass_time(&job, JF_NS_PER_S, 30);
    recording->run = (jf_run_info){.rest_name = "(python)",
                                   .idle_end_ns = job.now_ns,
                                   .start_ns = job.now_ns,
                                   .finished = true};
    for (uint64_t i = 0; i < LONG_JOB_SPANS; i++) {
        const uint32_t call = i % step_calls;
        const int64_t start_ns = job.now_ns;
        pass_time(&job,
                  llround((1e4 + 19e4 * chance(call)) * (0.8 + 0.4 * chance(i + 2 * step_calls))),
                  45 + 135 * chance(call + step_calls));
        need(jf_array_push(&thread.spans, (jf_recorded_span){start_ns, job.now_ns, .label = call}));
        /* The first call is the step, which holds the others. */
        thread.spans.items[i - call].end_ns = job.now_ns;
        pass_time(&job, llround(500 + 1000 * chance(~i)), 50);
    }
    recording->run.end_ns = job.now_ns;
    pass_time(&job, 20 * JF_NS_PER_MS, 30);
    jf_writer *writer;
    need(jf_array_push(&recording->threads, thread) &&
         jf_writer_create("long.jf", &writer, &err) == JF_OK &&
         jf_writer_append(writer, recording, &err) == JF_OK);
    jf_writer_free(writer);
    jf_recording_free(recording);
}

static void report_long_job(void) {
    jf_report *report;
    char *table;
    need(jf_report_open("long.jf", NULL, &report, &err) == JF_OK &&
         jf_report_format(report, NULL, &table, &err) == JF_OK);
    jf_text_free(table);
    jf_report_free(report);
}

/* In a process of its own, so that the peak of memory is that of this work alone. */
static double peak_megabytes_of(void (*work)(void)) {
    const pid_t child = fork();
    if (child == 0) {
        work();
        _exit(0);
    }
    int status;
    struct rusage usage;
    need(child > 0 && wait4(child, &status, 0, &usage) == child && status == 0);
    return (double)usage.ru_maxrss * 1024 / 1e6;
}

static void time_long_job(uint32_t names) {
    long_job_names = names;
    peak_megabytes_of(write_long_job);
    struct stat file;
    need(stat("long.jf", &file) == 0);
    printf("10 million spans of %u names, two sensors, 18 minutes\n", names);
    show("  the whole file, for each span", (double)file.st_size / LONG_JOB_SPANS, "B", 12);
    const int64_t start_ns = jf_now_ns();
    const double megabytes = peak_megabytes_of(report_long_job);
    show("  its report", jf_seconds(jf_now_ns() - start_ns), "s", 5);
    show("  the report's peak memory", megabytes, "MB", 1000);
}

int main(int argc, char **argv) {
    if (argc > 1) {
        long_job_names = (uint32_t)strtoul(argv[1], NULL, 10);
        write_long_job();
        return 0;
    }
    time_long_job(200);
    time_long_job(5000);
    time_recording();
    return all_within_limits ? 0 : 1;
}
