#include "support/tree.h"

#include "sensor/process_tree.h"

static void put_process(pid_t id, char state, int thread_count, int start_ticks) {
    char stat[128];
    snprintf(stat, sizeof stat, "%d (a) b) %c 1 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 %d 0 %d 0", id, state,
             thread_count, start_ticks);
    put_file(stat, "proc/%d/stat", id);
}

TEST(a_process_that_proc_does_not_show_is_hidden) {
    jf_process_status status;
    jf_error err;
    assert_int_equal(jf_process_find("empty", getpid(), &status, &err), JF_UNAVAILABLE);
    assert_contains(err.message, "hidden");
}

TEST(a_process_lives_on_after_its_first_thread) {
    put_process(77, 'Z', 2, 500);
    jf_process_status status;
    jf_error err;
    assert_ok(jf_process_find("proc", 77, &status, &err), err);
    assert_string_equal(status.name, "a) b");
    assert_false(jf_process_has_ended("proc", 77, status.start_ticks));
    put_process(77, 'Z', 1, 500);
    assert_true(jf_process_has_ended("proc", 77, status.start_ticks));
}

TEST(a_later_process_with_the_same_id_is_another) {
    const pid_t id = getppid();
    put_process(id, 'S', 1, 500);
    put_file("0 0 0 1/1 900", "proc/loadavg");
    tree_env.process_id = id;
    jf_sensors *sensors = open_tree();
    tree_env.process_id = 0;
    jf_process_tree_update(sensors->job);
    assert_true(jf_process_tree_has(sensors->job, id));

    put_process(id, 'S', 1, 800);
    put_file("0 0 0 1/1 300", "proc/loadavg");
    jf_process_tree_update(sensors->job);
    assert_false(jf_process_tree_has(sensors->job, id));
    assert_true(jf_process_has_ended("proc", id, 500));
    jf_sensors_free(sensors);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        test_in_folder(a_process_that_proc_does_not_show_is_hidden),
        test_in_folder(a_process_lives_on_after_its_first_thread),
        test_in_folder(a_later_process_with_the_same_id_is_another),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
