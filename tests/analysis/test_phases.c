/* Dividing a run by phase and by epoch. */
#include "support/scene.h"

#include "record/marks.h"

enum { MAIN, HELPER };

static void add_mark(scene *s, const char *type, const char *name, double start_s, double end_s,
                     double watts) {
    scene_call(s, MAIN, name, start_s, end_s, watts);
    scene_type(s, name, type);
}

static void add_inferred(scene *s, const char *name, double start_s, double end_s, double watts) {
    add_mark(s, JF_INFERRED_PHASE_TYPE, name, start_s, end_s, watts);
}

/* One call holds two epochs, and a second of logging at 10 W. A helper thread only waits. */
static scene *training(void) {
    scene *s = scene_create(30, 12);
    scene_call(s, MAIN, "fit", 1, 11, 0);
    scene_call(s, HELPER, "wait", 2, 4, 0);
    add_mark(s, JF_INFERRED_EPOCH_TYPE, "epoch 1", 1, 6.5, 0);
    add_mark(s, JF_INFERRED_EPOCH_TYPE, "epoch 2", 6, 12, 0);
    for (int at_s = 1; at_s < 10; at_s += 5) {
        add_inferred(s, "data", at_s, at_s + 1, 20);
        add_inferred(s, "forward", at_s + 1, at_s + 4, 50);
        add_inferred(s, "evaluation", at_s + 1.5, at_s + 2, 0);
        add_inferred(s, "", at_s + 4, at_s + 5, 0);
    }
    scene_call(s, MAIN, NULL, 5, 6, 10);
    scene_counter(s, 0);
    return s;
}

TEST(each_view_divides_the_same_total) {
    const struct {
        jf_row_key key;
        const char *name;
        double net_joules, calls, seconds;
    } rows[] = {{JF_BY_TREE, "(python)", 0, 0, 2},   {JF_BY_PHASE, "data", 40, 2, 2},
                {JF_BY_PHASE, "forward", 300, 2, 6}, {JF_BY_PHASE, "(no phase)", 10, 0, 2},
                {JF_BY_EPOCH, "epoch 1", 180, 1, 5}, {JF_BY_EPOCH, "epoch 2", 170, 1, 4},
                {JF_BY_EPOCH, "(no epoch)", 0, 0, 1}};
    for (size_t i = 0; i < sizeof rows / sizeof *rows; i++) {
        scene *s = training();
        const jf_report *report = scene_report(s, rows[i].key);
        const jf_row *row = row_named(report, rows[i].name);
        assert_near(report->totals.energy.net_joules, 350, 1);
        assert_near(row->own.net_joules, rows[i].net_joules, 1);
        assert_near(row->calls, rows[i].calls, 0);
        assert_near(row->own_seconds, rows[i].seconds, 1e-9);
        assert_true(report->has_phases && report->has_epochs);
        scene_free(s);
    }
}

TEST(a_call_keeps_the_time_of_its_phases) {
    scene *s = training();
    const jf_report *report = scene_report(s, JF_BY_NAME);
    assert_near(row_named(report, "fit")->own_seconds, 10, 1e-9);
    for (size_t i = 0; i < report->rows.count; i++)
        assert_string_equal(report->rows.items[i].type, "");
    scene_free(s);
}

TEST(only_short_pauses_in_a_frameworks_loop_are_filled) {
    scene *s = scene_create(30, 6);
    add_inferred(s, JF_FRAMEWORK_LOOP, 0, 4, 0);
    add_inferred(s, "data", 0, 0.999, 20);
    add_inferred(s, "forward", 1, 1.9, 20);
    add_inferred(s, "backward", 2, 3.999, 20);
    add_inferred(s, "optimizer", 4.001, 5, 20);
    scene_counter(s, 0);
    const jf_report *report = scene_report(s, JF_BY_PHASE);
    assert_near(row_named(report, "data")->seconds, 1, 1e-9);
    assert_near(row_named(report, "forward")->seconds, 0.9, 1e-9);
    assert_near(row_named(report, "backward")->seconds, 1.999, 1e-9);
    scene_free(s);
}

TEST(an_inferred_phase_waits_for_the_users_to_end) {
    scene *s = scene_create(30, 4);
    add_mark(s, JF_PHASE_TYPE, "mine", 0, 2, 20);
    add_inferred(s, "backward", 0.5, 1, 0);
    add_inferred(s, "optimizer", 1, 3, 0);
    scene_counter(s, 0);
    const jf_report *report = scene_report(s, JF_BY_PHASE);
    assert_near(row_named(report, "mine")->own_seconds, 2, 1e-9);
    assert_near(row_named(report, "optimizer")->own_seconds, 1, 1e-9);
    scene_free(s);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_view_divides_the_same_total),
        cmocka_unit_test(a_call_keeps_the_time_of_its_phases),
        cmocka_unit_test(only_short_pauses_in_a_frameworks_loop_are_filled),
        cmocka_unit_test(an_inferred_phase_waits_for_the_users_to_end),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
