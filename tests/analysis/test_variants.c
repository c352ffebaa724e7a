#include "support/scene.h"

#include "base/size.h"
#include "jouleflow/jouleflow.h"
#include "record/metric_values.h"
#include "support/folder.h"

/* A run draws 100 W in all while it works, and 30 W for a second more. */
typedef struct {
    const char *label, *parameters;
    double seconds;
    const char *metric; /* NULL if it has none. */
    double value, inferences;
    bool estimated;
} made_run;

static uint32_t add_label(jf_recording *recording, const char *name) {
    assert_true(jf_array_push(&recording->labels, (jf_recorded_label){name, "", ""}));
    return (uint32_t)recording->labels.count - 1;
}

static jf_recording record(const made_run *run) {
    scene *s = scene_create(30, run->seconds + 1);
    scene_call(s, 0, "dot", 0.5, 0.5 + run->seconds, 70);
    scene_counter(s, 0)->series.sensor.estimated = run->estimated;
    jf_recording recording = s->recording;
    s->recording = (jf_recording){0};
    scene_free(s);
    recording.run.label = run->label;
    recording.run.parameters = run->parameters;
    recording.run.job_id = "";
    const int64_t end_ns = recording.run.end_ns;
    if (run->metric) {
        const uint32_t name = add_label(&recording, run->metric);
        const uint32_t quantity = add_label(&recording, JF_METRIC_QUANTITY);
        /* As from two threads, of which the later value was stored first. */
        const jf_recorded_value last = {end_ns, name, quantity, run->value};
        const jf_recorded_value earlier = {end_ns - 1, name, quantity, -1};
        assert_true(jf_array_push(&recording.values, last));
        assert_true(jf_array_push(&recording.values, earlier));
    }
    const jf_recorded_count count = {end_ns, add_label(&recording, "inferences"),
                                     .amount = run->inferences};
    assert_true(!run->inferences || jf_array_push(&recording.counts, count));
    return recording;
}

static jf_report *report_of(const made_run *runs, size_t count, const char *where) {
    jf_recording recordings[8];
    for (size_t i = 0; i < count; i++)
        recordings[i] = record(&runs[i]);
    jf_error err;
    save_runs(recordings, count, "run.jf");
    const jf_report_options options = {.size = sizeof options, .where = where};
    jf_report *report = NULL;
    assert_ok(jf_report_open("run.jf", &options, &report, &err), err);
    return report;
}

static void assert_shows(const jf_report *report, const char *format, const char *part) {
    const jf_format_options options = {.size = sizeof options, .format = format};
    char *text = NULL;
    jf_error err;
    assert_ok(jf_report_format(report, &options, &text, &err), err);
    assert_contains(text, part);
    jf_text_free(text);
}

/* A character for each variant: unbeaten, beaten, or not ranked. */
static void assert_marks(const jf_report *report, const char *expected) {
    char marks[9] = "";
    const jf_run_totals *v;
    for (size_t i = 0; (v = jf_report_variant(report, i)); i++)
        marks[i] = *(!v->metric_count || !v->metrics->ranked ? "?"
                     : v->metrics->unbeaten                  ? "*"
                                                             : "-");
    assert_string_equal(marks, expected);
}

TEST(labels_make_variants_in_the_order_given) {
    const made_run runs[] = {{"z", "", 1.9, .metric = "accuracy", 0.8},
                             {"b", "", 1, .metric = "accuracy", 0.7},
                             {"z", "", 2.1, .metric = "accuracy", 0.9},
                             {"c", "", 3, .metric = "accuracy", 0.75},
                             {"", "", 4, .metric = NULL}};
    jf_report *report = report_of(runs, JF_COUNT_OF(runs), NULL);
    const jf_run_totals *first = jf_report_variant(report, 0);
    assert_string_equal(first->label, "z");
    assert_int_equal(first->runs, 2);
    assert_near(first->joules.mean, 230, 0.1);
    /* Student's t is 12.7 for two runs, whose standard error is 10 J here. */
    assert_near(first->joules.high, 230 + 127, 3);
    assert_near(first->metrics->mean, 0.85, 1e-12);
    assert_near(first->metrics->deviation, sqrt(0.005), 1e-12);
    assert_true(isnan(first->change));
    assert_near(jf_report_variant(report, 1)->change, 130.0 / 230 - 1, 1e-3);
    assert_marks(report, "**-?");
    assert_null(jf_report_point(report, 0));
    assert_int_equal(jf_report_metric(report, 0)->runs, 4);
    assert_true(has_warning(report, "means over 4 variants"));
    assert_shows(report, "table", "-43.5%  0.7 *");
    assert_shows(report, "json", "\"unbeaten\": false");
    assert_shows(report, "runs", "\"metric.accuracy\"");
    jf_report_free(report);

    report = report_of(runs, JF_COUNT_OF(runs), "label=b");
    assert_near(jf_report_totals(report)->energy.joules, 130, 0.1);
    assert_marks(report, "?");
    assert_false(has_warning(report, "variants"));
    jf_report_free(report);
}

TEST(only_a_metric_with_a_known_direction_is_ranked) {
    const char *const cases[][2] = {{"val/Accuracy", "****"},
                                    {"eval_loss", "*---"},
                                    {"accuracy_drop", "????"},
                                    {"neg_log_loss", "????"},
                                    {"gloss", "????"}};
    for (size_t i = 0; i < JF_COUNT_OF(cases); i++) {
        const made_run runs[] = {{"a", "", 1, .metric = cases[i][0], 1},
                                 {"b", "", 2, .metric = cases[i][0], 2},
                                 {"tied", "", 2, .metric = cases[i][0], 2},
                                 {"c", "", 3, .metric = cases[i][0], 3}};
        jf_report *report = report_of(runs, JF_COUNT_OF(runs), NULL);
        assert_marks(report, cases[i][1]);
        jf_report_free(report);
    }
}

TEST(an_estimate_is_never_set_against_a_measurement) {
    const made_run runs[] = {{"a", "", 2, .metric = "accuracy", 0.8},
                             {"guess", "", 1, "accuracy", 0.9, .estimated = true},
                             {"b", "", 3, .metric = "accuracy", 0.7},
                             {"both", "", 1, .metric = "accuracy", 0.9},
                             {"both", "", 1, "accuracy", 0.9, .estimated = true}};
    jf_report *report = report_of(runs, JF_COUNT_OF(runs), NULL);
    assert_marks(report, "*?-?");
    for (size_t i = 1; i < 4; i++) {
        assert_int_equal(jf_report_variant(report, i)->estimated, i != 2);
        assert_int_equal(isnan(jf_report_variant(report, i)->change) != 0, i != 2);
    }
    assert_true(has_warning(report, "Only those that are alike"));
    assert_shows(report, "table", "ESTIMATED      -  0.9\n");
    jf_report_free(report);
}

TEST(models_that_ran_equally_long_differ_per_inference) {
    const made_run runs[] = {{"fp32", "", 1, .inferences = 100},
                             {"int8", "", 1, .inferences = 200},
                             {"int8", "", 2.3, .inferences = 400}};
    jf_report *report = report_of(runs, JF_COUNT_OF(runs), NULL);
    const jf_run_totals *int8 = jf_report_variant(report, 1);
    assert_string_equal(int8->unit, "inferences");
    assert_near(int8->change, -0.5, 1e-3);
    assert_near(int8->joules_per_unit.mean, 0.65, 1e-3);
    assert_near(int8->joules_per_unit.high, 0.65, 0.02);
    jf_report_free(report);
}

TEST(categories_and_labels_have_their_own_levels_in_a_fit) {
    const made_run runs[] = {{"", "model=small\nn=1", 0.1, .metric = NULL},
                             {"", "n=2\nmodel=small", 0.4, .metric = NULL},
                             {"", "model=small\nn=2", 0.4, .metric = NULL},
                             {"", "model=large\nn=2", 2, .metric = NULL},
                             {"", "model=large\nn=3", 4.5, .metric = NULL},
                             {"", "model=large\nn=auto", 0.1, .metric = NULL},
                             {"slow", "model=small\nn=1", 5, .metric = NULL}};
    jf_report *report = report_of(runs, JF_COUNT_OF(runs), NULL);
    assert_non_null(jf_report_point(report, 5));
    assert_null(jf_report_point(report, 6));
    const jf_growth *fit = jf_report_growth(report, 1);
    assert_string_equal(fit->name, "dot");
    assert_string_equal(fit->parameter, "n");
    assert_near(fit->exponent, 2, 0.03);
    assert_null(jf_report_growth(report, 2));
    jf_report_free(report);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        test_in_folder(labels_make_variants_in_the_order_given),
        test_in_folder(only_a_metric_with_a_known_direction_is_ranked),
        test_in_folder(an_estimate_is_never_set_against_a_measurement),
        test_in_folder(models_that_ran_equally_long_differ_per_inference),
        test_in_folder(categories_and_labels_have_their_own_levels_in_a_fit),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
