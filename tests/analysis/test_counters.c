/* Counters that wrap, fall, jump, stall and vanish. */
#include "support/scene.h"

#include "analysis/readings/readings.h"

static const jf_report *report_of(scene *s) {
    return scene_report(s, JF_BY_NAME);
}

static void drop_samples(jf_recorded_series *series, size_t first, size_t count) {
    jf_sample *samples = series->samples.items;
    series->samples.count -= count;
    memmove(samples + first, samples + first + count,
            (series->samples.count - first) * sizeof *samples);
}

TEST(a_wrap_adds_the_range) {
    scene *s = scene_create(0, 60);
    jf_recorded_series *series = scene_counter(s, 262143328850);
    series->samples.count = 0;
    scene_sample(series, 0, 260000000000);
    scene_sample(series, 60, 6628732067);
    assert_near(report_of(s)->totals.energy.joules, 8772, 1);
    scene_free(s);
}

TEST(three_wraps_within_a_call_lose_nothing) {
    scene *s = scene_create(30, 4);
    scene_call(s, 0, "long", 0.5, 3.5, 70);
    scene_counter(s, 90000000);
    const jf_report *report = report_of(s);
    assert_near(report->totals.energy.joules, 330, 0.2);
    assert_near(row_named(report, "long")->own.net_joules, 210, 0.3);
    assert_int_equal(report->warnings.count, 0);
    scene_free(s);
}

TEST(a_fall_with_no_range_is_a_gap) {
    scene *s = scene_create(30, 4);
    scene_call(s, 0, "long", 0.5, 3.5, 70);
    scene_counter(s, 500000000)->series.range = 0;
    const jf_report *report = report_of(s);
    assert_true(has_warning(report, "cpu0 has a gap of 0.01 s") && has_warning(report, "fell"));
    assert_near(report->totals.energy.joules, 330, 0.3);
    scene_free(s);
}

TEST(a_reset_is_not_taken_for_a_wrap) {
    scene *s = scene_create(30, 4);
    jf_recorded_series *series = scene_counter(s, 262143328850);
    const int64_t lost_uj = series->samples.items[300].raw;
    for (size_t i = 300; i < series->samples.count; i++)
        series->samples.items[i].raw -= lost_uj;
    const jf_report *report = report_of(s);
    assert_true(has_warning(report, "gap"));
    assert_near(report->totals.energy.joules, 120, 0.2);
    scene_free(s);
}

TEST(one_wild_read_is_neither_a_spike_nor_a_wrap) {
    const int64_t errors_uj[] = {700000000, 5000000, -30000000};
    const int64_t ranges_uj[] = {262143328850, 0};
    for (size_t i = 0; i < 6; i++) {
        scene *s = scene_create(6, 2);
        scene_counter(s, ranges_uj[i % 2])->samples.items[200].raw += errors_uj[i / 2];
        const jf_report *report = report_of(s);
        assert_near(report->totals.energy.joules, 12, 0.02);
        assert_int_equal(report->warnings.count, 0);
        scene_free(s);
    }
}

TEST(the_counter_bridges_failed_reads) {
    scene *s = scene_create(30, 4);
    scene_call(s, 0, "long", 0.5, 3.5, 70);
    scene_call(s, 0, NULL, 1.2, 1.8, 50);
    drop_samples(scene_counter(s, 262143328850), 200, 100);
    const jf_report *report = report_of(s);
    assert_near(report->totals.energy.joules, 360, 0.2);
    assert_int_equal(report->warnings.count, 0);
    scene_free(s);
}

TEST(a_wait_that_could_hide_a_wrap_is_a_gap) {
    scene *s = scene_create(30, 4);
    scene_call(s, 0, "long", 0.5, 3.5, 70);
    drop_samples(scene_counter(s, 40000000), 200, 100);
    const jf_report *report = report_of(s);
    assert_true(has_warning(report, "gap of 1.01 s"));
    assert_near(report->totals.energy.joules, 330, 1);
    scene_free(s);
}

TEST(a_sensor_that_vanishes_or_freezes_does_not_read_zero) {
    for (int freezes = 0; freezes < 2; freezes++) {
        scene *s = scene_create(30, 4);
        scene_call(s, 0, "long", 0, 4, 70);
        jf_recorded_series *series = scene_counter(s, 262143328850);
        for (size_t i = 301; i < series->samples.count; i++)
            series->samples.items[i].raw = series->samples.items[300].raw;
        if (!freezes)
            series->samples.count = 301;
        const jf_report *report = report_of(s);
        const jf_energy *total = &report->totals.energy;
        assert_true(has_warning(report, "gap of 2.00 s") && report->totals.estimated);
        assert_near(total->joules, 400, 10);
        assert_true(total->net_joules_high - total->net_joules_low > 20);
        scene_free(s);
    }
}

TEST(a_counter_that_never_moves_gives_way_to_the_estimate) {
    scene *s = scene_create(0, 2);
    scene_call(s, 0, "work", 0, 2, 0);
    scene_counter(s, 262143328850);
    assert_true(isnan(report_of(s)->totals.energy.joules));

    jf_recorded_series *cpu_time = scene_series(
        s, (jf_series){.sensor = {"cpu", "cpu-time", "", JF_KIND_CPU, .estimated = true},
                       .quantity = JF_JOB_CPU,
                       .unit = 1e-9});
    for (int64_t tick = 0; tick <= 200; tick++)
        scene_sample(cpu_time, (double)tick / 100, tick * 15000000);
    const jf_report *report = report_of(s);
    assert_true(report->totals.estimated && has_warning(report, "cpu0 never changed"));
    /* Four CPUs idle at 1 W, and one and a half are busy at 3 W. */
    assert_near(report->totals.energy.joules, 4 * 2 + 1.5 * 2 * 2, 0.01);
    const jf_row *row = row_named(report, "work");
    assert_near(row->own.net_joules, 6, 0.02);
    assert_true(!row->resolved && row->own.net_joules_low < 3 && row->own.net_joules_high > 12);
    scene_free(s);
}

TEST(a_zone_may_truly_draw_nothing) {
    scene *s = scene_create(0, 4);
    scene_call(s, 0, "work", 1, 2, 50);
    scene_call(s, 0, "wait", 2, 4, 0);
    scene_counter(s, 0);
    const jf_report *report = report_of(s);
    assert_near(row_named(report, "work")->own.joules, 50, 0.2);
    assert_near(row_named(report, "wait")->own.joules, 0, 0.2);
    assert_int_equal(report->warnings.count, 0);
    scene_free(s);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_wrap_adds_the_range),
        cmocka_unit_test(three_wraps_within_a_call_lose_nothing),
        cmocka_unit_test(a_fall_with_no_range_is_a_gap),
        cmocka_unit_test(a_reset_is_not_taken_for_a_wrap),
        cmocka_unit_test(one_wild_read_is_neither_a_spike_nor_a_wrap),
        cmocka_unit_test(the_counter_bridges_failed_reads),
        cmocka_unit_test(a_wait_that_could_hide_a_wrap_is_a_gap),
        cmocka_unit_test(a_sensor_that_vanishes_or_freezes_does_not_read_zero),
        cmocka_unit_test(a_counter_that_never_moves_gives_way_to_the_estimate),
        cmocka_unit_test(a_zone_may_truly_draw_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
