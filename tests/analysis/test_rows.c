/* How joules are split among rows. */
#include "support/scene.h"

#include <stdio.h>

TEST(idle_power_does_not_rise_with_the_load) {
    scene *s = scene_create(30, 3);
    scene_call(s, 0, "full", 0, 3, 70);
    scene_counter(s, 0);
    const jf_report *report = scene_report(s, JF_BY_NAME);
    assert_near(report->sensors.items[0].idle_watts, 30, 0.05);
    assert_near(report->totals.energy.net_joules, 210, 0.3);
    scene_free(s);
}

TEST(a_row_has_its_own_joules_and_recursion_counts_once) {
    scene *s = scene_create(10, 5);
    scene_call(s, 0, "outer", 0, 4, 20);
    scene_call(s, 0, "inner", 1, 3, 30);
    scene_call(s, 0, "outer", 1.5, 2, 10);
    scene_counter(s, 0);
    const jf_report *report = scene_report(s, JF_BY_NAME);
    const jf_row *outer = row_named(report, "outer"), *inner = row_named(report, "inner");
    assert_near(outer->own.net_joules, 2 * 20 + 0.5 * 60, 0.2);
    assert_near(outer->own.joules, 70 + 2.5 * 10, 0.2);
    assert_near(outer->inclusive.net_joules, 145, 0.2);
    assert_true(outer->calls == 2 && outer->resolved);
    assert_near(outer->seconds, 4, 1e-9);
    assert_near(inner->own.net_joules, 1.5 * 50, 0.2);
    assert_near(inner->inclusive.joules, 105 + 2 * 10, 0.2);
    assert_near(row_named(report, "(python)")->own.joules, 10, 0.1);
    scene_free(s);
}

TEST(a_callers_stalls_do_not_hand_its_energy_to_the_calls_in_it) {
    scene *s = scene_create(10, 8);
    scene_call(s, 0, "outer", 0, 8, 0);
    /* It works in bursts of 2 to 14 ms, half of each in brief calls, and then stalls for 4 ms. */
    double time_s = 0, own_joules = 0;
    for (int burst = 0; time_s < 7.9; burst++) {
        const int calls = 100 + burst * 371 % 601;
        scene_call(s, 0, NULL, time_s, time_s + calls * 2e-5, 20);
        for (int call = 0; call < calls; call++)
            scene_call(s, 0, "tiny", time_s + call * 2e-5, time_s + call * 2e-5 + 1e-5, 0);
        own_joules += 20 * calls * 1e-5;
        time_s += calls * 2e-5 + 0.004;
    }
    scene_counter(s, 0);
    const jf_row *outer = row_named(scene_report(s, JF_BY_NAME), "outer");
    /* No reading tells the two apart, so the interval must allow any split. */
    assert_true(outer->own.net_joules > own_joules / 4 && !outer->resolved);
    assert_true(outer->own.net_joules_low < own_joules && own_joules < outer->own.net_joules_high);
    scene_free(s);
}

TEST(workers_share_the_machine_once) {
    scene *s = scene_create(40, 10);
    for (size_t worker = 0; worker < 4; worker++)
        scene_call(s, worker, worker ? "other" : "first", 0, 10, 15);
    scene_counter(s, 0);
    const jf_report *report = scene_report(s, JF_BY_NAME);
    const jf_row *first = row_named(report, "first");
    assert_near(report->totals.energy.joules, 1000, 0.5);
    assert_near(first->own.joules - first->own.net_joules, 100, 0.1);
    /* They always run together, so no reading can tell them apart. */
    assert_true(!first->resolved && first->own.net_joules_low < 100 &&
                first->own.net_joules_high > 200);
    scene_free(s);
}

TEST(no_short_region_reads_zero) {
    scene *s = scene_create(20, 0.4);
    char name[16];
    for (int i = 0; i < 200; i++) {
        snprintf(name, sizeof name, "region %d", i);
        scene_call(s, 0, name, i * 0.002, (i + 1) * 0.002, 50);
    }
    scene_counter(s, 0);
    const jf_report *report = scene_report(s, JF_BY_NAME);
    for (int i = 0; i < 200; i++) {
        snprintf(name, sizeof name, "region %d", i);
        assert_near(row_named(report, name)->own.joules, 0.14, 0.03);
    }
    scene_free(s);
}

TEST(calls_shorter_than_a_reading_get_their_own_power) {
    scene *s = scene_create(20, 10);
    double now_s = 0, seconds[2] = {0};
    for (int i = 0; now_s < 9.99; i++) {
        const double length_s = 0.002 + 0.004 * fmod(i * 0.618034, 1);
        scene_call(s, 0, i % 2 ? "hot" : "cool", now_s, now_s + length_s, i % 2 ? 120 : 15);
        seconds[i % 2] += length_s;
        now_s += length_s;
    }
    scene_counter(s, 0);
    const jf_report *report = scene_report(s, JF_BY_NAME);
    assert_near(row_named(report, "hot")->own.net_joules, 120 * seconds[1], 6);
    assert_near(row_named(report, "cool")->own.net_joules, 15 * seconds[0], 6);
    scene_free(s);
}

TEST(rows_can_be_by_type_or_site) {
    scene *s = scene_create(10, 3);
    scene_call(s, 0, "a", 0, 1, 10);
    scene_call(s, 0, "b", 1, 2, 20);
    scene_call(s, 0, "c", 2, 3, 40);
    jf_recorded_label *labels = s->recording.labels.items;
    labels[0] = (jf_recorded_label){"f", "Conv", "x.py:1"};
    labels[1] = (jf_recorded_label){"g", "Conv", "x.py:2"};
    labels[2] = (jf_recorded_label){"f", "", "x.py:3"};
    scene_counter(s, 0);
    assert_near(row_named(scene_report(s, JF_BY_NAME), "f")->own.net_joules, 50, 0.1);
    assert_near(row_named(scene_report(s, JF_BY_TYPE), "Conv")->own.net_joules, 30, 0.1);
    const jf_row *top = jf_report_row(scene_report(s, JF_BY_SITE), 0);
    assert_string_equal(top->site, "x.py:3");
    assert_near(top->own.net_joules, 40, 0.1);
    scene_free(s);
}

TEST(a_job_below_its_baseline_leaves_a_signed_remainder) {
    scene *s = scene_create(30, 2);
    scene_call(s, 0, "quiet", 0, 2, -5);
    scene_counter(s, 0);
    const jf_report *report = scene_report(s, JF_BY_NAME);
    assert_near(report->totals.energy.joules, 50, 0.1);
    assert_near(row_named(report, "quiet")->own.net_joules, 0, 0.01);
    assert_near(row_named(report, "(unattributed)")->own.net_joules, -10, 0.1);
    scene_free(s);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(idle_power_does_not_rise_with_the_load),
        cmocka_unit_test(a_row_has_its_own_joules_and_recursion_counts_once),
        cmocka_unit_test(a_callers_stalls_do_not_hand_its_energy_to_the_calls_in_it),
        cmocka_unit_test(workers_share_the_machine_once),
        cmocka_unit_test(no_short_region_reads_zero),
        cmocka_unit_test(calls_shorter_than_a_reading_get_their_own_power),
        cmocka_unit_test(rows_can_be_by_type_or_site),
        cmocka_unit_test(a_job_below_its_baseline_leaves_a_signed_remainder),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
