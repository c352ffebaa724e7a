/* A GPU's slow counter and averaging gauge, its levels, and the warnings about a run. */
#include "support/scene.h"

#include "analysis/stretch.h"

static const double UPDATE_S = 0.1, READ_S = 0.02, PHASE_S = 0.033;

static jf_recorded_series *add_series(scene *s, jf_quantity quantity, double averaging_s) {
    return scene_series(s,
                        (jf_series){.sensor = {"gpu0", "nvml", "", JF_KIND_GPU, .in_total = true},
                                    .quantity = quantity,
                                    .unit = 1e-3,
                                    .update_s = UPDATE_S,
                                    .averaging_s = averaging_s});
}

static int last_tick(const scene *s, double after_s) {
    return (int)((jf_seconds(s->recording.run.end_ns) + after_s) / READ_S);
}

static double last_update_s(int tick) {
    return floor((tick * READ_S - PHASE_S) / UPDATE_S) * UPDATE_S + PHASE_S;
}

static jf_recorded_series *add_counter(scene *s, double kept_share, double after_s) {
    jf_recorded_series *series = add_series(s, JF_ENERGY, 0);
    for (int tick = -50; tick <= last_tick(s, after_s); tick++)
        scene_sample(series, tick * READ_S,
                     llround(1e3 * kept_share * scene_joules(s, last_update_s(tick))));
    return series;
}

static void add_gauge(scene *s, double averaging_s) {
    jf_recorded_series *series = add_series(s, JF_POWER, averaging_s);
    for (int tick = -50; tick <= last_tick(s, averaging_s + 0.2); tick++) {
        const double joules = scene_joules(s, last_update_s(tick)) -
                              scene_joules(s, last_update_s(tick) - averaging_s);
        scene_sample(series, tick * READ_S, llround(1e3 * joules / averaging_s));
    }
}

/* A series that is on from one time to another, and is read ten times a second. */
static void add_status(scene *s, jf_quantity quantity, double from_s, double to_s, double after_s) {
    jf_recorded_series *series = add_series(s, quantity, 0);
    for (int tick = -50; tick <= last_tick(s, after_s); tick += 5)
        scene_sample(series, tick * READ_S,
                     from_s < tick * READ_S && tick * READ_S <= to_s ? 1000 : 0);
}

static double net_of(const jf_report *report, const char *name) {
    return row_named(report, name)->own.net_joules;
}

static scene *busy_scene(void) {
    scene *s = scene_create(60, 10);
    scene_call(s, 0, "light", 0.5, 4, 50);
    scene_call(s, 0, "heavy", 4, 9.5, 200);
    return s;
}

TEST(a_steady_gauge_gives_its_watts_each_second) {
    scene *s = scene_create(150, 3);
    add_gauge(s, 1);
    const jf_report *report = scene_report(s, JF_BY_NAME);
    assert_near(report->totals.energy.joules, 450, 0.1);
    assert_int_equal(report->warnings.count, 0);
    scene_free(s);
}

TEST(a_gauge_with_no_stated_timing_sums_to_trapezoids) {
    scene *s = scene_create(0, 4);
    s->recording.run.idle_start_ns = 0;
    s->recording.run.rest_name = "";
    scene_call(s, 0, "work", 1.6, 4, 0);
    jf_recorded_series *series = add_series(s, JF_POWER, 0);
    series->series.update_s = 0;
    const int64_t milliwatts[] = {100000, 100000, 200000, 300000, 400000};
    for (int second = 0; second <= 4; second++)
        scene_sample(series, second, milliwatts[second]);
    assert_near(scene_report(s, JF_BY_NAME)->totals.energy.joules, 100 + 150 + 250 + 350, 1e-3);
    scene_free(s);
}

TEST(the_sleep_after_a_burst_is_not_charged_for_it) {
    scene *s = scene_create(60, 3);
    scene_call(s, 0, "burst", 0, 0.2, 250);
    scene_call(s, 0, "sleep", 0.2, 3, 0);
    add_gauge(s, 1);
    const jf_report *report = scene_report(s, JF_BY_NAME);
    assert_near(net_of(report, "burst"), 50, 2);
    assert_near(net_of(report, "sleep"), 0, 1.5);
    scene_free(s);
}

TEST(a_burst_at_the_end_is_counted_when_the_gauge_shows_it) {
    scene *s = scene_create(60, 3);
    scene_call(s, 0, "burst", 2.7, 3, 250);
    add_gauge(s, 1);
    assert_near(scene_report(s, JF_BY_NAME)->totals.energy.net_joules, 75, 4);
    scene_free(s);
}

TEST(earlier_work_is_not_taken_for_the_bare_level_of_a_later_stretch) {
    scene *s = scene_create(60, 60);
    s->recording.run.start_ns = 52 * JF_NS_PER_S;
    scene_call(s, 0, NULL, 0.2, 61, 20);
    scene_call(s, 0, NULL, 0.5, 52, 200);
    scene_call(s, 0, "work", 52, 60, 200);
    scene_call(s, 0, NULL, 60, 61, 200);
    add_counter(s, 1, 0.3);
    add_status(s, JF_GPU_CONTEXTS, 0.2, 61, 0.3);
    assert_near(net_of(scene_report(s, JF_BY_NAME), "work"), 1600, 80);
    scene_free(s);
}

TEST(a_counter_and_its_gauge_count_once) {
    scene *s = busy_scene();
    add_counter(s, 1, 0.3);
    add_gauge(s, 1);
    const jf_report *report = scene_report(s, JF_BY_NAME);
    assert_int_equal(report->sensors.count, 1);
    assert_int_equal(report->warnings.count, 0);
    assert_near(report->totals.energy.joules, 600 + 175 + 1100, 5);
    scene_free(s);
}

TEST(a_counter_that_loses_energy_gives_way_to_the_gauge) {
    const double kept_shares[] = {0.6, 0.08, 0};
    for (size_t i = 0; i < 3; i++) {
        scene *s = busy_scene();
        add_counter(s, kept_shares[i], 0.3);
        add_gauge(s, 1);
        const jf_report *report = scene_report(s, JF_BY_NAME);
        assert_true(has_warning(report, "disagree"));
        assert_near(report->totals.energy.joules, 1875, 10);
        scene_free(s);
    }
}

TEST(a_counters_gap_is_bridged_from_the_gauge) {
    scene *s = busy_scene();
    add_counter(s, 1, 0.3)->samples.count = 200;
    add_gauge(s, 1);
    const jf_report *report = scene_report(s, JF_BY_NAME);
    assert_true(has_warning(report, "bridged from its power"));
    assert_false(report->totals.estimated);
    assert_near(report->totals.energy.joules, 1875, 20);
    assert_near(net_of(report, "heavy"), 1100, 30);
    scene_free(s);
}

TEST(loading_data_is_not_charged_for_the_open_context_or_the_tail) {
    scene *s = scene_create(72, 20);
    scene_call(s, 0, NULL, 1, 20, 50);
    scene_call(s, 0, "load", 1, 5, 0);
    scene_call(s, 0, "train", 5, 10, 300);
    scene_call(s, 0, "save", 10, 20, 0);
    scene_call(s, 0, NULL, 10, 12, 80);
    add_counter(s, 1, 0.3);
    add_status(s, JF_GPU_CONTEXTS, 1.05, 20.05, 0.3);
    add_status(s, JF_GPU_BUSY, 5, 10, 0.3);
    const jf_report *report = scene_report(s, JF_BY_NAME);
    assert_near(report->sensors.items[0].idle_watts, 72, 1);
    assert_near(net_of(report, "(gpu held)"), 950, 25);
    assert_near(net_of(report, "train"), 1500, 25);
    assert_near(net_of(report, "(tail)"), 160, 25);
    assert_near(net_of(report, "load"), 0, 10);
    assert_near(net_of(report, "save"), 0, 20);
    scene_free(s);
}

TEST(the_tail_after_the_job_is_in_the_total) {
    scene *s = scene_create(72, 5);
    scene_call(s, 0, "train", 1, 4.5, 300);
    scene_call(s, 0, NULL, 4.5, 7.5, 80);
    add_counter(s, 1, 4);
    add_status(s, JF_GPU_BUSY, 1, 4.5, 4);
    const jf_report *report = scene_report(s, JF_BY_NAME);
    assert_near(report->totals.energy.net_joules, 1050 + 240, 15);
    assert_near(net_of(report, "(tail)"), 240, 25);
    scene_free(s);
}

static void check_stretch(bool is_gauge, double from_s, double to_s, double tolerance_j) {
    scene *s = scene_create(72, 20);
    scene_call(s, 0, NULL, 1, 20, 50);
    scene_call(s, 0, "load", 1, 5, 0);
    scene_call(s, 0, "train", 5, 10, 300);
    scene_call(s, 0, "save", 10, 20, 0);
    scene_call(s, 0, NULL, 10, 12, 80);
    if (is_gauge)
        add_gauge(s, 1);
    else
        add_counter(s, 1, 0.3);
    add_status(s, JF_GPU_CONTEXTS, 1.05, 20.05, 0.3);
    add_status(s, JF_GPU_BUSY, 5, 10, 0.3);
    assert_true(jf_summarise_stretch(&s->recording, from_s, to_s, &s->report));
    assert_rows_add_up(&s->report);
    const jf_energy *total = &s->report.totals.energy;
    const double net_j = scene_joules(s, to_s) - scene_joules(s, from_s) - 72 * (to_s - from_s);
    assert_near(total->net_joules, net_j, tolerance_j);
    assert_true(total->net_joules_low <= net_j && net_j <= total->net_joules_high);
    const double held_j = 50 * (to_s - fmax(from_s, 1));
    assert_near(net_of(&s->report, "(gpu held)"), held_j, 0.1 * held_j);
    scene_free(s);
}

TEST(a_stretch_has_the_joules_of_its_own_time_whatever_the_gpu_does_around_it) {
    static const double bounds_s[][2] = {{0, 3},  {3, 7},       {6, 8},   {7, 7.05},
                                         {9, 11}, {10.5, 11.5}, {11, 20}, {14, 16}};
    for (size_t i = 0; i < 2 * sizeof bounds_s / sizeof *bounds_s; i++)
        check_stretch(i % 2, bounds_s[i / 2][0], bounds_s[i / 2][1], i % 2 ? 20 : 2);
}

TEST(a_calibration_stands_in_for_the_idle_stretch) {
    scene *s = scene_create(60, 5);
    scene_call(s, 0, "train", 0, 5, 100);
    add_counter(s, 1, 0.3)->series.idle = (jf_calibrated_idle){50, 2, 0.1};
    assert_near(scene_report(s, JF_BY_NAME)->sensors.items[0].idle_watts, 60, 1);
    s->recording.run.idle_start_ns = 0;
    const jf_report *report = scene_report(s, JF_BY_NAME);
    const jf_energy *total = &report->totals.energy;
    assert_near(report->sensors.items[0].idle_watts, 50, 0.01);
    assert_true(total->net_joules_high - total->net_joules >= 2 * 2 * 5);
    scene_free(s);
}

TEST(with_no_idle_reading_the_baseline_is_fitted_and_uncertain) {
    scene *s = scene_create(60, 5);
    s->recording.run.idle_start_ns = 0;
    scene_call(s, 0, "train", -1, 6, 100);
    s->recording.threads.items[0].spans.items[0] = (jf_recorded_span){.end_ns = 5 * JF_NS_PER_S};
    add_counter(s, 1, 0.3);
    const jf_report *report = scene_report(s, JF_BY_NAME);
    const jf_row *row = row_named(report, "train");
    assert_true(has_warning(report, "never read while idle") && !row->resolved);
    assert_near(report->totals.energy.joules, 800, 10);
    assert_true(row->own.net_joules_low < 500 && 500 < row->own.net_joules_high);
    scene_free(s);
}

TEST(throttling_gets_a_warning) {
    scene *s = busy_scene();
    add_counter(s, 1, 0.3);
    add_status(s, JF_THROTTLED, 12, 13, 4);
    assert_false(has_warning(scene_report(s, JF_BY_NAME), "throttled"));
    add_status(s, JF_THROTTLED, 6.01, 8.01, 0.3);
    assert_true(has_warning(scene_report(s, JF_BY_NAME), "for 2.0 s of 10.0 s"));
    add_status(s, JF_THROTTLE_COUNT, 6, 100, 0.3);
    assert_true(has_warning(scene_report(s, JF_BY_NAME), "by heat during the job"));
    scene_free(s);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_stretch_has_the_joules_of_its_own_time_whatever_the_gpu_does_around_it),
        cmocka_unit_test(a_steady_gauge_gives_its_watts_each_second),
        cmocka_unit_test(a_gauge_with_no_stated_timing_sums_to_trapezoids),
        cmocka_unit_test(the_sleep_after_a_burst_is_not_charged_for_it),
        cmocka_unit_test(a_burst_at_the_end_is_counted_when_the_gauge_shows_it),
        cmocka_unit_test(earlier_work_is_not_taken_for_the_bare_level_of_a_later_stretch),
        cmocka_unit_test(a_counter_and_its_gauge_count_once),
        cmocka_unit_test(a_counter_that_loses_energy_gives_way_to_the_gauge),
        cmocka_unit_test(a_counters_gap_is_bridged_from_the_gauge),
        cmocka_unit_test(loading_data_is_not_charged_for_the_open_context_or_the_tail),
        cmocka_unit_test(the_tail_after_the_job_is_in_the_total),
        cmocka_unit_test(a_calibration_stands_in_for_the_idle_stretch),
        cmocka_unit_test(with_no_idle_reading_the_baseline_is_fitted_and_uncertain),
        cmocka_unit_test(throttling_gets_a_warning),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
