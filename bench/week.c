/* Records a simulated job of some days in the working folder, through the recorder's own writer
 * and size limit. Exits with 1 if the file outgrows the limit, or memory grows after it is full. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "jouleflow/report.h"
#include "meter/keeper.h"
#include "support/long_job.h"

/* A real recorder commits ten times as often, which would only make this slower. */
enum { COMMIT_PERIOD_S = 5, COMMITS_IN_A_DAY = 86400 / COMMIT_PERIOD_S, MOST_BYTES = 100000000 };

static const char PATH[] = "week.jf";
static const double MOST_GROWTH = 1.1;

static void check(jf_status status, const jf_error *err) {
    if (status != JF_OK) {
        fprintf(stderr, "%s\n", err->message);
        exit(2);
    }
}

static double peak_megabytes(void) {
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    return (double)usage.ru_maxrss / 1000;
}

static double cpu_seconds(void) {
    return (double)clock() / CLOCKS_PER_SEC;
}

static bool record(long_job *job, int days) {
    jf_keeper keeper = {.limit = {.path = PATH, MOST_BYTES, .late_ns = 3 * JF_NS_PER_S}};
    jf_error err = {JF_NO_MEMORY, "out of memory"};
    check(jf_writer_create(PATH, &keeper.limit.writer, &err), &err);
    double first_day_megabytes = 0;
    struct stat file = {0};
    for (int64_t commit = 1; commit <= days * COMMITS_IN_A_DAY; commit++) {
        jf_recording part;
        const bool is_last = commit == days * COMMITS_IN_A_DAY;
        check(long_job_next(job, commit * COMMIT_PERIOD_S * JF_NS_PER_S, is_last, &part)
                  ? jf_keeper_add(&keeper, &part, &err)
                  : JF_NO_MEMORY,
              &err);
        if (commit % COMMITS_IN_A_DAY != 0 || stat(PATH, &file) != 0)
            continue;
        first_day_megabytes = first_day_megabytes ? first_day_megabytes : peak_megabytes();
        printf("day %d: file %.1f MB, %zu intervals, peak memory %.1f MB, %.0f s of CPU\n",
               (int)(commit / COMMITS_IN_A_DAY), (double)file.st_size / 1e6,
               keeper.limit.folded.count, peak_megabytes(), cpu_seconds());
        fflush(stdout);
    }
    jf_writer_free(keeper.limit.writer);
    jf_keeper_free(&keeper);
    return file.st_size <= MOST_BYTES && peak_megabytes() <= MOST_GROWTH * first_day_megabytes;
}

static void report_on(const long_job *job) {
    static const struct {
        const char *name;
        int label;
    } calls[] = {{"matmul", LONG_MATMUL}, {"relu", LONG_RELU}, {"backward", LONG_BACKWARD}};
    const double before_s = cpu_seconds();
    jf_report *report;
    jf_error err;
    check(jf_report_open(PATH, NULL, &report, &err), &err);
    printf("report: %.1f s of CPU, peak memory %.0f MB; %lld steps\n", cpu_seconds() - before_s,
           peak_megabytes(), (long long)job->steps);
    const jf_row *row;
    for (size_t i = 0; (row = jf_report_row(report, i)); i++)
        for (size_t c = 0; c < sizeof calls / sizeof *calls; c++)
            if (strcmp(row->name, calls[c].name) == 0)
                printf("%s: %.0f calls, net joules %+.2f%% off the truth\n", row->name, row->calls,
                       100 * (row->own.net_joules / job->net_joules[calls[c].label] - 1));
    jf_report_free(report);
}

int main(int argc, char **argv) {
    long_job job = {100 * JF_NS_PER_MS, 10 * JF_NS_PER_MS, .has_gpu = true};
    const bool is_flat = record(&job, argc > 1 ? (int)strtol(argv[1], NULL, 10) : 7);
    report_on(&job);
    return !is_flat;
}
