#include <errno.h>
#include <limits.h>
#include <pthread.h>
#include <stdatomic.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "base/cpus.h"
#include "base/error.h"
#include "base/pool.h"
#include "support/folder.h"
#include "support/scarce_memory.h"
#include "support/test.h"

enum { THREADS = 4, MOST_ITEMS = 300 };

static int threads_left = INT_MAX;

// NOLINTBEGIN(bugprone-reserved-identifier): the linker's names
__typeof__(pthread_create) __real_pthread_create, __wrap_pthread_create;
int __wrap_pthread_create(pthread_t *thread, const pthread_attr_t *attributes,
                          void *(*start)(void *), void *argument) {
    return threads_left-- > 0 ? __real_pthread_create(thread, attributes, start, argument) : EAGAIN;
}
// NOLINTEND(bugprone-reserved-identifier)

typedef struct {
    int visits[MOST_ITEMS];
    atomic_int busy[THREADS], clashes, arrivals;
} tally;

static void visit(void *context, size_t begin, size_t end, int thread) {
    tally *t = context;
    t->clashes += t->busy[thread]++;
    for (size_t i = begin; i < end; i++)
        t->visits[i]++;
    t->busy[thread]--;
}

static jf_pool *start_pool(void) {
    jf_pool *pool;
    jf_error err;
    assert_ok(jf_pool_create(THREADS, &pool, &err), err);
    jf_pool_begin_turn(pool);
    return pool;
}

TEST(each_item_is_done_once) {
    jf_pool *pool = start_pool();
    for (size_t round = 0; round < 20000; round++) {
        tally t = {0};
        const size_t count = round % MOST_ITEMS;
        jf_parallel_for(round % 50 ? pool : NULL, count, round % 7, visit, &t);
        for (size_t i = 0; i < MOST_ITEMS; i++)
            require(t.visits[i] == (i < count), "item %zu of %zu: %d visits", i, count,
                    t.visits[i]);
        assert_int_equal(t.clashes, 0);
    }
    jf_pool_end_turn(pool);
    jf_pool_free(pool);
}

static jf_status visit_all(void *context, jf_error *err) {
    (void)context;
    jf_pool *pool;
    JF_TRY(jf_pool_create(THREADS, &pool, err));
    tally t = {0};
    jf_pool_begin_turn(pool);
    jf_parallel_taper(pool, MOST_ITEMS, 1, visit, &t);
    jf_pool_end_turn(pool);
    jf_pool_free(pool);
    for (size_t i = 0; i < MOST_ITEMS; i++)
        assert_int_equal(t.visits[i], 1);
    return JF_OK;
}

TEST(a_pool_allocates_once_and_does_without_threads_that_cannot_start) {
    assert_int_equal(fail_each_allocation(visit_all, NULL), 1);
    for (int allowed = 0; allowed < THREADS; allowed++) {
        threads_left = allowed;
        jf_error err;
        assert_ok(visit_all(NULL, &err), err);
    }
    threads_left = INT_MAX;
}

static void wait_for_all(void *context, size_t begin, size_t end, int thread) {
    tally *t = context;
    visit(t, begin, end, thread);
    t->arrivals++;
    while (t->arrivals < THREADS)
        usleep(100);
}

static int64_t process_cpu_ns(void) {
    struct timespec used;
    clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &used);
    return jf_timespec_ns(used);
}

TEST(idle_workers_sleep_and_all_wake_again) {
    jf_pool *pool = start_pool();
    alarm(60);
    for (int round = 0; round < 2; round++) {
        jf_parallel_for(pool, THREADS, 1, wait_for_all, &(tally){0});
        const int64_t before_ns = process_cpu_ns();
        usleep(200 * 1000);
        assert_in_range(process_cpu_ns() - before_ns, 0, 50 * JF_NS_PER_MS);
    }
    alarm(0);
    jf_pool_end_turn(pool);
    jf_pool_free(pool);
}

static void write_file(const char *path, const char *text) {
    char folder[PATH_MAX];
    for (const char *slash = path; (slash = strchr(slash + 1, '/'));) {
        snprintf(folder, sizeof folder, "%.*s", (int)(slash - path), path);
        mkdir(folder, 0700);
    }
    FILE *file = fopen(path, "w");
    require(file, "cannot write %s", path);
    fputs(text, file);
    fclose(file);
}

TEST(a_quota_of_one_cpu_gives_one_thread) {
    write_file("fs/cgroup/cpu.max", "100000 100000\n");
    setenv("JOULEFLOW_SYSFS", ".", 1);
    assert_int_equal(jf_cpus_available(), 1);
    unsetenv("JOULEFLOW_SYSFS");
}

TEST(the_tightest_quota_of_the_group_and_its_ancestors_counts) {
    write_file("groups", "0::/outer/inner\n");
    assert_int_equal(jf_cpu_quota(".", "groups"), INT_MAX);
    write_file("fs/cgroup/outer/inner/cpu.max", "max 100000\n");
    assert_int_equal(jf_cpu_quota(".", "groups"), INT_MAX);
    write_file("fs/cgroup/outer/cpu.max", "350000 100000\n");
    assert_int_equal(jf_cpu_quota(".", "groups"), 3);
    write_file("fs/cgroup/outer/inner/cpu.max", "20000 100000\n");
    assert_int_equal(jf_cpu_quota(".", "groups"), 1);
}

TEST(version_1_quotas_count_too) {
    write_file("groups", "5:cpuset:/other\n4:cpu,cpuacct:/docker/abc\nnonsense\n");
    write_file("fs/cgroup/cpu/cpu.cfs_period_us", "100000\n");
    write_file("fs/cgroup/cpu/cpu.cfs_quota_us", "-1\n");
    assert_int_equal(jf_cpu_quota(".", "groups"), INT_MAX);
    write_file("fs/cgroup/cpu/cpu.cfs_quota_us", "600000\n");
    assert_int_equal(jf_cpu_quota(".", "groups"), 6);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_item_is_done_once),
        cmocka_unit_test(a_pool_allocates_once_and_does_without_threads_that_cannot_start),
        cmocka_unit_test(idle_workers_sleep_and_all_wake_again),
        test_in_folder(a_quota_of_one_cpu_gives_one_thread),
        test_in_folder(the_tightest_quota_of_the_group_and_its_ancestors_counts),
        test_in_folder(version_1_quotas_count_too),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
