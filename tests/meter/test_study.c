#include "support/scene.h"

#include "base/size.h"
#include "jouleflow/jouleflow.h"
#include "support/folder.h"

static jf_study *open_study(const char *id, jf_resume resume) {
    const jf_study_options options = {sizeof options, id, 3, .resume = resume};
    jf_study *study = NULL;
    jf_error err;
    assert_ok(jf_study_open("run.jf", &options, &study, &err), err);
    return study;
}

static void add_run(jf_study *study, const char *parameters, double bytes, jf_run_outcome outcome) {
    const jf_meter *meter;
    jf_error err;
    assert_ok(jf_study_start_run(study, parameters, NULL, &meter, &err), err);
    const jf_label label = jf_label_get("dot", NULL, "job.py:3");
    jf_span_end(jf_span_begin(label));
    jf_note_arguments(label, bytes, "float32[8]", 3);
    jf_note_arguments(label, 5 * bytes, "float32[40]", 1);
    assert_ok(jf_study_end_run(study, outcome, &err), err);
}

TEST(a_study_resumes_and_counts_only_complete_runs) {
    jf_study *study = open_study("a", JF_RESUME_IF_INTERRUPTED);
    add_run(study, "n=1", 32, JF_RUN_COMPLETE);
    add_run(study, "n=2", 1e6, JF_RUN_INTERRUPTED);
    jf_study_free(study);

    study = open_study("a", JF_RESUME_IF_INTERRUPTED);
    assert_null(jf_study_earlier_path(study));
    assert_int_equal(jf_study_runs_done(study, "n=1"), 1);
    assert_int_equal(jf_study_runs_done(study, "n=2"), 0);
    add_run(study, "n=2", 64, JF_RUN_COMPLETE);
    jf_report *report = NULL;
    jf_error err;
    assert_ok(jf_study_report(study, &report, &err), err);
    assert_int_equal(jf_report_totals(report)->runs, 2);
    assert_near(row_named(report, "dot")->argument_bytes, 2 * 48, 1e-9);
    assert_string_equal(row_named(report, "dot")->argument_shapes, "float32[8]");
    assert_true(has_warning(report, "only 2 of its 3 runs"));
    jf_report_free(report);

    const jf_study_options same = {sizeof same, "a", 3, .resume = JF_RESUME_ALWAYS};
    jf_study *rival;
    assert_int_equal(jf_study_open("run.jf", &same, &rival, &err), JF_UNAVAILABLE);
    jf_study_free(study);
    study = open_study("b", JF_RESUME_IF_INTERRUPTED);
    assert_string_equal(jf_study_earlier_path(study), "run~1.jf");
    jf_study_discard(study);
    assert_int_equal(access("run~1.jf", F_OK), -1);
}

/* The call takes n squared seconds on one thread, and half of that on two. */
static jf_report *store_sweep(const char *where) {
    const struct {
        const char *parameters;
        double seconds;
    } points[] = {{"n=1\nthreads=1", 1},
                  {"n=2\nthreads=1", 4},
                  {"n=3\nthreads=1", 9},
                  {"n=1\nthreads=2", 0.5},
                  {"n=2\nthreads=2", 2}};
    jf_recording runs[JF_COUNT_OF(points)];
    for (size_t i = 0; i < JF_COUNT_OF(points); i++) {
        scene *s = scene_create(30, points[i].seconds + 1);
        scene_call(s, 0, "dot", 0.5, 0.5 + points[i].seconds, 70);
        scene_counter(s, 0);
        assert_true(jf_array_push(&s->recording.arguments,
                                  (jf_recorded_arguments){0, "", 1, 100 * points[i].seconds}));
        s->recording.run.parameters = points[i].parameters;
        s->recording.run.job_id = "";
        runs[i] = s->recording;
        s->recording = (jf_recording){0};
        scene_free(s);
    }
    jf_error err;
    save_runs(runs, JF_COUNT_OF(runs), "run.jf");
    const jf_report_options options = {sizeof options, "name", .where = where};
    jf_report *report = NULL;
    assert_ok(jf_report_open("run.jf", &options, &report, &err), err);
    return report;
}

static double exponent_of(const jf_report *report, const char *parameter) {
    const jf_growth *fit;
    for (size_t i = 0; (fit = jf_report_growth(report, i)); i++)
        if (strcmp(fit->name, "dot") == 0 &&
            strcmp(fit->parameter ? fit->parameter : "bytes", parameter) == 0)
            return fit->exponent;
    return NAN;
}

TEST(growth_with_one_parameter_allows_for_the_others) {
    jf_report *report = store_sweep(NULL);
    assert_rows_add_up(report);
    assert_near(exponent_of(report, "n"), 2, 0.01);
    assert_near(exponent_of(report, "threads"), -1, 0.01);
    assert_near(exponent_of(report, "bytes"), 1, 0.01);
    assert_string_equal(jf_report_point(report, 1)->parameters, "n=1\nthreads=2");
    const char *formats[] = {"table", "json"};
    for (size_t i = 0; i < JF_COUNT_OF(formats); i++) {
        const jf_format_options format = {.size = sizeof format, .format = formats[i]};
        char *text = NULL;
        jf_error err;
        assert_ok(jf_report_format(report, &format, &text, &err), err);
        assert_contains(text, "exponent");
        jf_text_free(text);
    }
    jf_report_free(report);
}

TEST(two_points_of_a_sweep_can_be_compared) {
    jf_report *base = store_sweep("threads=1\nn=1"), *changed = store_sweep("n=3");
    jf_comparison *comparison = NULL;
    jf_error err;
    assert_ok(jf_compare(base, changed, NULL, &comparison, &err), err);
    assert_true(jf_comparison_regressed(comparison));
    assert_string_equal(jf_comparison_row(comparison, 0)->name, "dot");
    assert_near(jf_comparison_row(comparison, 0)->change, 8, 0.05);
    char *text = NULL;
    assert_ok(jf_comparison_format(comparison, NULL, &text, &err), err);
    assert_contains(text, "in the total and in 1 row.");
    jf_text_free(text);
    jf_comparison_free(comparison);
    jf_report_free(changed);
    jf_report_free(base);
}

int main(void) {
    setenv("JOULEFLOW_SYSFS", "absent", 1);
    setenv("JOULEFLOW_SKIP_SENSORS", "nvml,amdsmi", 1);
    const struct CMUnitTest tests[] = {
        test_in_folder(a_study_resumes_and_counts_only_complete_runs),
        test_in_folder(growth_with_one_parameter_allows_for_the_others),
        test_in_folder(two_points_of_a_sweep_can_be_compared),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
