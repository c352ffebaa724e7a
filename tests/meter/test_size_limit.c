/* A run that outgrows its size limit gives the report that it would have given without one. */
#include <malloc.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "meter/keeper.h"
#include "support/folder.h"
#include "support/long_job.h"
#include "support/scene.h"

static const int64_t LIMIT_BYTES = 400000, SECOND_NS = JF_NS_PER_S;
static const long_job BRISK_JOB = {40 * JF_NS_PER_MS, .period_ns = 10 * JF_NS_PER_MS};

static jf_keeper open_keeper(const char *path, int64_t most_bytes) {
    jf_keeper keeper = {.limit = {.path = path, most_bytes, .late_ns = SECOND_NS / 10}};
    jf_error err;
    assert_ok(jf_writer_create(path, &keeper.limit.writer, &err), err);
    return keeper;
}

static void add_part(jf_keeper *keeper, long_job *job, int64_t length_ns, bool is_last) {
    jf_recording part;
    jf_error err;
    assert_true(long_job_next(job, length_ns, is_last, &part));
    assert_ok(jf_keeper_add(keeper, &part, &err), err);
}

static void close_keeper(jf_keeper *keeper) {
    assert_int_equal(keeper->waiting.count, 0);
    require(!keeper->has_warned_of_size, "the size limit failed");
    jf_writer_free(keeper->limit.writer);
    jf_keeper_free(keeper);
}

static int64_t size_of(const char *path) {
    struct stat file;
    assert_int_equal(stat(path, &file), 0);
    return file.st_size;
}

static long_job record(const char *path, long_job job, int64_t most_bytes, int64_t part_ns,
                       int part_count) {
    jf_keeper keeper = open_keeper(path, most_bytes);
    for (int i = 1; i <= part_count; i++)
        add_part(&keeper, &job, i * part_ns, i == part_count);
    close_keeper(&keeper);
    assert_true(size_of(path) <= most_bytes);
    return job;
}

static jf_report *report_on(const char *const *paths, size_t count, jf_report_options options) {
    jf_report *report;
    jf_error err;
    options.size = sizeof options;
    assert_ok(jf_report_open_all(paths, count, &options, &report, &err), err);
    assert_rows_add_up(report);
    return report;
}

static const jf_row *row_like(const jf_report *report, const jf_row *like) {
    const jf_row *row;
    for (size_t i = 0; (row = jf_report_row(report, i)); i++)
        if (strcmp(row->name, like->name) == 0 && row->depth == like->depth)
            return row;
    static const jf_row none;
    return &none;
}

/* Each row's joules may be off by a share of the total. Frees both. */
static void assert_alike(jf_report *whole, jf_report *summed, double call_share,
                         double joule_share) {
    const double net_j = whole->totals.energy.net_joules;
    assert_true(has_warning(summed, "size limit") && !has_warning(whole, "size limit"));
    assert_int_equal(summed->warnings.count, whole->warnings.count + 1);
    assert_near(summed->totals.energy.joules, whole->totals.energy.joules,
                (1e-4 + call_share) * net_j);
    for (const jf_row *row = whole->rows.items; row < whole->rows.items + whole->rows.count;
         row++) {
        const jf_row *other = row_like(summed, row);
        const double slack_s = 1e-5 + call_share * row->seconds;
        require(fabs(other->calls - row->calls) <= call_share * row->calls &&
                    fabs(other->seconds - row->seconds) <= slack_s &&
                    fabs(other->own_seconds - row->own_seconds) <= slack_s &&
                    fabs(other->own.joules - row->own.joules) <= joule_share * net_j,
                "%s has %.0f calls, %.6f s and %.1f J, not %.0f, %.6f and %.1f", row->name,
                other->calls, other->seconds, other->own.joules, row->calls, row->seconds,
                row->own.joules);
    }
    jf_report_free(whole);
    jf_report_free(summed);
}

static void assert_files_alike(jf_report_options options, double call_share, double joule_share) {
    assert_alike(report_on((const char *[]){"whole.jf"}, 1, options),
                 report_on((const char *[]){"summed.jf"}, 1, options), call_share, joule_share);
}

static long_job record_both(long_job job, int64_t part_ns, int part_count) {
    record("whole.jf", job, INT64_MAX, part_ns, part_count);
    assert_true(size_of("whole.jf") > 2 * LIMIT_BYTES);
    return record("summed.jf", job, LIMIT_BYTES, part_ns, part_count);
}

TEST(every_view_keeps_its_calls_seconds_and_joules) {
    const long_job job = record_both(BRISK_JOB, 2 * SECOND_NS, 120);
    assert_files_alike((jf_report_options){.by = "tree"}, 0, 0.005);
    assert_files_alike((jf_report_options){.by = "phase"}, 0, 0.005);
    assert_files_alike((jf_report_options){.by = "epoch"}, 0, 0.005);
    /* A stretch of sums alone has little to tell its calls apart by, and must show that. */
    const jf_report_options middle = {.from_s = 91, .to_s = 150};
    assert_files_alike(middle, 0.02, 0.15);
    jf_report *stretch = report_on((const char *[]){"summed.jf"}, 1, middle);
    const jf_row *rough = row_named(stretch, "matmul");
    assert_true(rough->own.net_joules_low < 60 * rough->seconds &&
                60 * rough->seconds < rough->own.net_joules_high);
    assert_near(stretch->counts.items[0].amount / 512, row_named(stretch, "backward")->calls, 3);
    jf_report_free(stretch);

    jf_report *report = report_on((const char *[]){"summed.jf"}, 1, (jf_report_options){0});
    const jf_energy matmul = row_named(report, "matmul")->own;
    assert_true(matmul.net_joules_low < job.net_joules[LONG_MATMUL] &&
                job.net_joules[LONG_MATMUL] < matmul.net_joules_high);
    assert_true(row_named(report, "matmul")->resolved);
    assert_near(row_named(report, "train")->calls, 1, 0);
    assert_near(report->counts.items[0].amount, 512 * job.steps, 0);
    assert_near(report->sources.items->summary->metrics.items[0].mean, job.steps, 0);
    jf_report_free(report);
}

TEST(gpu_work_stays_with_the_call_that_launched_it) {
    long_job job = BRISK_JOB;
    job.has_gpu = true;
    job = record_both(job, 2 * SECOND_NS, 100);
    assert_files_alike((jf_report_options){0}, 0, 0.01);
    jf_report *report = report_on((const char *[]){"summed.jf"}, 1, (jf_report_options){0});
    assert_near(row_named(report, "matmul")->own.net_joules / job.net_joules[LONG_MATMUL], 1, 0.02);
    jf_report_free(report);
}

TEST(tasks_on_threads_that_come_and_go_are_summed) {
    long_job job = BRISK_JOB;
    job.has_tasks = true;
    record_both(job, 2 * SECOND_NS, 100);
    assert_files_alike((jf_report_options){0}, 0, 0.01);
}

TEST(a_commit_may_be_larger_than_the_limit) {
    record_both((long_job){JF_NS_PER_MS / 2, .period_ns = 10 * JF_NS_PER_MS}, 5 * SECOND_NS, 3);
    assert_files_alike((jf_report_options){.by = "tree"}, 0, 0.25);
}

TEST(a_gap_in_summed_time_is_still_a_gap) {
    long_job job = BRISK_JOB;
    job.blind_from_ns = LONG_JOB_START_NS + 100 * SECOND_NS;
    job.blind_until_ns = INT64_MAX;
    record("summed.jf", job, LIMIT_BYTES, 2 * SECOND_NS, 120);
    jf_report *report = report_on((const char *[]){"summed.jf"}, 1, (jf_report_options){0});
    assert_near(report->sensors.items[0].gap_seconds, 140, 0.2);
    assert_true(report->totals.estimated && has_warning(report, "size limit"));
    jf_report_free(report);
}

TEST(ranks_of_a_node_may_sum_different_times) {
    const char *const whole[] = {"whole.0.jf", "whole.1.jf"}, *const summed[] = {"s.0.jf",
                                                                                 "s.1.jf"};
    for (int rank = 0; rank < 2; rank++) {
        long_job job = BRISK_JOB;
        job.rank_count = 2;
        job.rank = rank;
        record(whole[rank], job, INT64_MAX, 2 * SECOND_NS, 80);
        record(summed[rank], job, LIMIT_BYTES + rank * 100000, 2 * SECOND_NS, 80);
    }
    jf_report *of_whole = report_on(whole, 2, (jf_report_options){0});
    jf_report *of_summed = report_on(summed, 2, (jf_report_options){0});
    for (int rank = 0; rank < 2; rank++)
        assert_near(of_summed->sources.items->summary->rank_times.items[rank].waiting_seconds,
                    of_whole->sources.items->summary->rank_times.items[rank].waiting_seconds, 1e-5);
    assert_alike(of_whole, of_summed, 0, 0.03);
}

static size_t allocated_bytes(void) {
#ifdef __SANITIZE_ADDRESS__
    size_t __sanitizer_get_current_allocated_bytes(void); // NOLINT(bugprone-reserved-identifier)
    return __sanitizer_get_current_allocated_bytes();
#else
    return mallinfo2().uordblks + mallinfo2().hblkhd;
#endif
}

TEST(a_week_keeps_memory_and_disk_flat) {
    enum { PARTS_IN_A_DAY = 48 };
    const int64_t part_ns = 86400 * SECOND_NS / PARTS_IN_A_DAY;
    long_job job = {30 * SECOND_NS, .period_ns = 5 * SECOND_NS};
    jf_keeper keeper = open_keeper("week.jf", LIMIT_BYTES);
    size_t after_two_days = 0;
    for (int i = 1; i <= 7 * PARTS_IN_A_DAY; i++) {
        add_part(&keeper, &job, i * part_ns, i == 7 * PARTS_IN_A_DAY);
        assert_true(size_of("week.jf") <= LIMIT_BYTES);
        after_two_days = i == 2 * PARTS_IN_A_DAY ? allocated_bytes() : after_two_days;
    }
    assert_in_range(allocated_bytes(), 1, after_two_days + 50000);
    close_keeper(&keeper);
    jf_report *report = report_on((const char *[]){"week.jf"}, 1, (jf_report_options){0});
    assert_near(row_named(report, "backward")->calls, job.steps, 0);
    assert_near(row_named(report, "backward")->own.net_joules / job.net_joules[LONG_BACKWARD], 1,
                0.02);
    assert_near(report->totals.energy.joules / job.cpu_joules, 1, 0.002);
    jf_report_free(report);
}

static void limit_files_to(rlim_t bytes) {
    struct rlimit limit;
    getrlimit(RLIMIT_FSIZE, &limit);
    signal(SIGXFSZ, SIG_IGN);
    setrlimit(RLIMIT_FSIZE,
              &(struct rlimit){bytes < limit.rlim_max ? bytes : limit.rlim_max, limit.rlim_max});
}

static jf_report *record_through_outage(long_job *job, size_t waiting_bytes) {
    jf_keeper keeper = open_keeper("run.jf", INT64_MAX);
    for (int i = 1; i <= 12; i++) {
        limit_files_to(3 <= i && i <= 8 ? 1000 : RLIM_INFINITY);
        /* As if it had been full for long. */
        keeper.waiting_bytes += i == 6 ? waiting_bytes : i == 9 ? -waiting_bytes : 0;
        add_part(&keeper, job, i * SECOND_NS, i == 12);
    }
    close_keeper(&keeper);
    return report_on((const char *[]){"run.jf"}, 1, (jf_report_options){0});
}

TEST(parts_wait_while_the_disk_is_full) {
    long_job job = BRISK_JOB;
    jf_report *report = record_through_outage(&job, 0);
    assert_near(row_named(report, "backward")->calls, job.steps, 0);
    assert_int_equal(report->warnings.count, 0);
    jf_report_free(report);
}

TEST(a_long_outage_loses_calls_and_says_which) {
    for (size_t megabytes = 80; megabytes <= 160; megabytes *= 2) {
        long_job job = BRISK_JOB;
        jf_report *report = record_through_outage(&job, megabytes << 20);
        assert_near(row_named(report, "backward")->calls / job.steps, 0.75, 0.02);
        assert_true(has_warning(report, "The calls from 5.0 s to 8.0 s are missing"));
        assert_near(report->totals.energy.joules, job.cpu_joules - 21, 1);
        jf_report_free(report);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        test_in_folder(every_view_keeps_its_calls_seconds_and_joules),
        test_in_folder(gpu_work_stays_with_the_call_that_launched_it),
        test_in_folder(tasks_on_threads_that_come_and_go_are_summed),
        test_in_folder(a_commit_may_be_larger_than_the_limit),
        test_in_folder(a_gap_in_summed_time_is_still_a_gap),
        test_in_folder(ranks_of_a_node_may_sum_different_times),
        test_in_folder(a_week_keeps_memory_and_disk_flat),
        test_in_folder(parts_wait_while_the_disk_is_full),
        test_in_folder(a_long_outage_loses_calls_and_says_which),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
