#include "support/scene.h"

#include <pthread.h>
#include <signal.h>
#include <sys/wait.h>

#include "jouleflow/jouleflow.h"
#include "meter/channel.h"
#include "support/folder.h"

static jf_label label(const char *name) {
    return jf_label_get(name, NULL, NULL);
}

static jf_meter *start(const char *path, double period_s) {
    jf_meter *meter = NULL;
    jf_error err;
    const jf_meter_options options = {.size = sizeof options, .period_s = period_s};
    assert_ok(jf_meter_start(path, &options, &meter, &err), err);
    return meter;
}

static jf_report *stop(jf_meter *meter) {
    jf_report *report = NULL;
    jf_error err;
    assert_ok(jf_meter_stop(meter, &report, &err), err);
    jf_meter_free(meter);
    assert_rows_add_up(report);
    return report;
}

static void *call_often(void *count) {
    const jf_label name = label("step");
    for (size_t i = 0; i < *(size_t *)count; i++)
        jf_span_end(jf_span_begin(name));
    return NULL;
}

static void call_times(size_t count) {
    call_often(&count);
}

static void *end_span(void *span) {
    jf_span_end(*(jf_span *)span);
    return NULL;
}

static void in_thread(void *(*work)(void *), void *argument) {
    pthread_t thread;
    assert_int_equal(pthread_create(&thread, NULL, work, argument), 0);
    pthread_join(thread, NULL);
}

TEST(spans_do_nothing_unless_measured) {
    assert_false(jf_measuring());
    assert_int_equal(jf_span_begin(label("early")), 0);
    assert_int_equal(label("a"), jf_label_get("a", "", ""));
    assert_int_not_equal(label("a"), jf_label_get("a", "Conv", NULL));

    jf_meter *meter = start("first.jf", 0);
    const jf_span straddler = jf_span_begin(label("straddler"));
    assert_int_equal(jf_span_begin(0), 0);
    jf_report_free(stop(meter));
    assert_false(jf_measuring());
    call_times(5);

    meter = start("second.jf", 0);
    jf_span_end(straddler);
    call_times(12);
    jf_count(label("tokens"), 500);
    jf_count(label("tokens"), 12);
    jf_count(label("tokens"), NAN);
    jf_warn("twice");
    jf_warn("twice");
    jf_report *report = stop(meter);
    assert_near(row_named(report, "step")->calls, 12, 0);
    assert_near(jf_report_count(report, 0)->amount, 512, 0);
    assert_string_equal(jf_report_warning(report, 1), "twice");
    assert_null(jf_report_warning(report, 2));
    jf_report_free(report);
}

TEST(more_threads_than_lanes_can_come_and_go) {
    jf_meter *meter = start("run.jf", 0.001);
    size_t calls = 3;
    for (int i = 0; i < JF_LANE_COUNT + 100; i++)
        in_thread(call_often, &calls);
    jf_report *report = stop(meter);
    assert_near(row_named(report, "step")->calls, 3 * (JF_LANE_COUNT + 100), 0);
    jf_report_free(report);
}

TEST(spans_may_end_out_of_order_or_on_another_thread) {
    jf_meter *meter = start("run.jf", 0);
    const jf_span first = jf_span_begin(label("first"));
    jf_span second = jf_span_begin(label("second"));
    jf_span_end(first);
    /* Long enough for a commit to find it open. */
    usleep(600000);
    in_thread(end_span, &second);
    usleep(200000);
    jf_report *report = stop(meter);
    const double seconds = jf_report_totals(report)->seconds;
    assert_true(row_named(report, "first")->seconds <= seconds - 0.8);
    assert_true(row_named(report, "second")->seconds >= 0.6);
    assert_true(row_named(report, "second")->seconds <= seconds - 0.2);
    assert_near(row_named(report, "second")->calls, 1, 0);
    jf_report_free(report);
}

TEST(a_killed_child_keeps_its_spans) {
    jf_meter *meter = start("run.jf", 0);
    const jf_span around = jf_span_begin(label("around"));
    const pid_t child = fork();
    if (child == 0) {
        jf_span_end(around);
        call_times(7);
        jf_span_begin(label("fatal"));
        jf_meter_free(meter);
        raise(SIGKILL);
    }
    waitpid(child, NULL, 0);
    usleep(500000);
    jf_span_end(around);
    jf_report *report = stop(meter);
    assert_near(row_named(report, "step")->calls, 7, 0);
    assert_true(row_named(report, "around")->seconds >= 0.5);
    assert_true(row_named(report, "fatal")->seconds < row_named(report, "around")->seconds);
    jf_report_free(report);
}

TEST(a_full_buffer_drops_and_counts) {
    jf_meter *meter = start("run.jf", 10);
    const jf_span around = jf_span_begin(label("around"));
    call_times(JF_LONG_LANE_EVENTS);
    jf_span_end(around);
    usleep(100000);
    jf_report *report = stop(meter);
    char warning[64];
    snprintf(warning, sizeof warning, "%.0f spans or counts were dropped",
             JF_LONG_LANE_EVENTS - row_named(report, "step")->calls);
    assert_true(has_warning(report, warning));
    assert_true(row_named(report, "around")->seconds <= jf_report_totals(report)->seconds - 0.1);
    jf_report_free(report);
}

TEST(an_inner_meter_keeps_its_own_stretch) {
    jf_meter *outer = start("outer.jf", 0), *refused;
    call_times(3);
    jf_count(label("items"), 1);
    jf_error err;
    assert_int_equal(jf_meter_start("./outer.jf", NULL, &refused, &err), JF_BAD_ARGUMENT);
    jf_meter *inner = start("inner.jf", 0);
    call_times(4);
    jf_count(label("items"), 10);
    jf_report *report = stop(inner);
    assert_near(row_named(report, "step")->calls, 4, 0);
    assert_near(jf_report_count(report, 0)->amount, 10, 0);
    assert_false(has_warning(report, "unfinished"));
    jf_report_free(report);
    call_times(5);
    report = stop(outer);
    assert_near(row_named(report, "step")->calls, 12, 0);
    assert_near(jf_report_count(report, 0)->amount, 11, 0);
    jf_report_free(report);
}

TEST(a_refused_start_leaves_no_file) {
    jf_meter *meter;
    jf_error err;
    jf_meter_options options = {.size = sizeof options, .required_kinds = 1 << JF_KIND_CPU};
    assert_int_equal(jf_meter_start("run.jf", &options, &meter, &err), JF_UNAVAILABLE);
    assert_contains(err.message, "a cpu sensor is required");
    options = (jf_meter_options){.size = sizeof options, .period_s = NAN};
    assert_int_equal(jf_meter_start("run.jf", &options, &meter, &err), JF_BAD_ARGUMENT);
    assert_int_not_equal(access("run.jf", F_OK), 0);
}

TEST(names_stay_text_in_every_format) {
    jf_meter *meter = start("run.jf", 0);
    char endless[3000] = "";
    for (size_t i = 0; i + 3 < sizeof endless; i += 2)
        memcpy(endless + i, "é", 3);
    jf_span_end(jf_span_begin(label("\x1b[2J'\"; DROP TABLE run \xff 模型")));
    jf_span_end(jf_span_begin(label(endless)));
    jf_report *report = stop(meter);
    char *table, *json;
    jf_error err;
    jf_format_options options = {.size = sizeof options, .format = "json"};
    assert_ok(jf_report_format(report, NULL, &table, &err), err);
    assert_ok(jf_report_format(report, &options, &json, &err), err);
    assert_contains(table, "?[2J'\"; DROP TABLE run ? 模型");
    assert_contains(table, "\n...éé");
    assert_contains(json, "\\u001B[2J'\\\"; DROP TABLE run ? 模型");
    assert_contains(json, "éé\"");
    options.format = "xml";
    assert_int_equal(jf_report_format(report, &options, &json, &err), JF_BAD_ARGUMENT);
    jf_text_free(table);
    jf_text_free(json);
    jf_report_free(report);
}

TEST(a_span_is_nested_in_the_task_that_was_resumed) {
    jf_meter *meter = start("tasks.jf", 0);
    const jf_span first = jf_task_begin(label("first"), 0);
    const jf_span second = jf_task_begin(label("second"), 0);
    const jf_span child = jf_task_begin(label("child"), first);
    jf_task_resume(second);
    call_times(3);
    jf_task_end(jf_task_begin(label("brief"), child), false);
    jf_task_end(child, true);
    jf_span_end(jf_span_begin(label("outside")));
    in_thread(end_span, &(jf_span){first});
    jf_task_end(second, true);
    jf_report_free(stop(meter));

    jf_report *tree = NULL;
    jf_error err;
    assert_ok(jf_report_open("tasks.jf",
                             &(jf_report_options){sizeof(jf_report_options), .by = "tree"}, &tree,
                             &err),
              err);
    assert_int_equal(row_named(tree, "second")->parent_id + row_named(tree, "outside")->parent_id,
                     0);
    assert_int_equal(row_named(tree, "child")->parent_id, row_named(tree, "first")->id);
    assert_int_equal(row_named(tree, "brief")->parent_id, row_named(tree, "child")->id);
    assert_int_equal(row_named(tree, "step")->parent_id, row_named(tree, "second")->id);
    jf_report_free(tree);
}

int main(void) {
    setenv("JOULEFLOW_SYSFS", "absent", 1);
    setenv("JOULEFLOW_SKIP_SENSORS", "nvml,amdsmi", 1);
    const struct CMUnitTest tests[] = {
        test_in_folder(spans_do_nothing_unless_measured),
        test_in_folder(a_span_is_nested_in_the_task_that_was_resumed),
        test_in_folder(more_threads_than_lanes_can_come_and_go),
        test_in_folder(spans_may_end_out_of_order_or_on_another_thread),
        test_in_folder(a_killed_child_keeps_its_spans),
        test_in_folder(a_full_buffer_drops_and_counts),
        test_in_folder(an_inner_meter_keeps_its_own_stretch),
        test_in_folder(a_refused_start_leaves_no_file),
        test_in_folder(names_stay_text_in_every_format),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
