/* Slow meters, whose timing is stated in part or not at all. */
#include "support/scene.h"

enum { JOB_S = 150 };
static const char *const NAMES[] = {"heavy", "light", "middling"};
static const double WATTS[] = {80, 20, 50};

/* Three calls of uneven length take turns. Their true net joules are added up. */
static scene *loop_scene(double typical_s, double *true_joules) {
    scene *s = scene_create(30, JOB_S);
    s->recording.run.idle_start_ns = 0;
    s->recording.run.rest_name = "";
    double start_s = 10;
    for (int i = 0; start_s < JOB_S - 15; i++) {
        const double seconds = typical_s * (1.2 - 0.3 * (i % 3)) * (1 + 0.4 * sin(i * i));
        scene_call(s, 0, NAMES[i % 3], start_s, start_s + seconds, WATTS[i % 3]);
        true_joules[i % 3] += WATTS[i % 3] * seconds;
        start_s += seconds;
    }
    return s;
}

static jf_recorded_series *add_meter(scene *s, jf_quantity quantity) {
    return scene_series(s,
                        (jf_series){.sensor = {"wall", "csv", "", JF_KIND_OTHER, .in_total = true},
                                    .quantity = quantity,
                                    .unit = 1e-3});
}

static jf_recorded_series *add_one_second_means(scene *s, int reads_per_s, double stale_s) {
    jf_recorded_series *series = add_meter(s, JF_POWER);
    for (int tick = 0; tick <= JOB_S * reads_per_s; tick++) {
        const double read_s = (double)tick / reads_per_s, end_s = read_s - stale_s;
        const double watts = end_s < 1 ? 30 : scene_joules(s, end_s) - scene_joules(s, end_s - 1);
        scene_sample(series, read_s, llround(1e3 * watts));
    }
    return series;
}

static void assert_rows_near_truth(const jf_report *report, const double *true_joules) {
    for (size_t i = 0; i < 3; i++) {
        const jf_energy *own = &row_named(report, NAMES[i])->own;
        assert_near(own->net_joules, true_joules[i], 0.05 * true_joules[i]);
        assert_true(own->net_joules_low <= true_joules[i] &&
                    true_joules[i] <= own->net_joules_high);
    }
    assert_rows_add_up(report);
}

TEST(a_gauge_that_is_read_once_an_update_keeps_its_repeats) {
    double true_joules[3] = {0};
    scene *s = loop_scene(3, true_joules);
    jf_series *series = &add_one_second_means(s, 1, 0.2)->series;
    series->update_s = series->averaging_s = 1;
    const jf_report *report = scene_report(s, JF_BY_NAME);
    assert_near(report->totals.energy.joules, scene_joules(s, JOB_S) - scene_joules(s, 0), 20);
    assert_rows_near_truth(report, true_joules);
    scene_free(s);
}

TEST(a_counter_with_no_stated_timing_may_be_stale) {
    double true_joules[3] = {0};
    scene *s = loop_scene(1, true_joules);
    jf_recorded_series *series = add_meter(s, JF_ENERGY);
    for (int second = 0; second <= JOB_S; second++)
        scene_sample(series, second, llround(1e3 * scene_joules(s, second - 0.6)));
    const jf_report *report = scene_report(s, JF_BY_NAME);
    assert_true(has_warning(report, "late"));
    assert_rows_near_truth(report, true_joules);
    scene_free(s);
}

TEST(an_unstated_averaging_window_is_found) {
    double true_joules[3] = {0};
    scene *s = loop_scene(1, true_joules);
    add_one_second_means(s, 10, 0);
    const jf_report *report = scene_report(s, JF_BY_NAME);
    assert_true(has_warning(report, "seems to average over about 1.0"));
    assert_rows_near_truth(report, true_joules);
    scene_free(s);
}

TEST(a_guessed_timing_leaves_short_calls_unresolved) {
    double true_joules[3] = {0};
    scene *s = loop_scene(0.3, true_joules);
    add_one_second_means(s, 1, 0.3);
    assert_false(row_named(scene_report(s, JF_BY_NAME), "light")->resolved);
    scene_free(s);
}

TEST(the_age_of_a_slow_counters_first_value_does_not_skew_the_baseline) {
    for (int age_ticks = 0; age_ticks < 9; age_ticks += 4) {
        scene *s = scene_create(30, 2);
        s->recording.run.idle_start_ns = -300 * JF_NS_PER_MS;
        scene_call(s, 0, "work", 0, 2, 20);
        jf_recorded_series *series = add_meter(s, JF_ENERGY);
        for (int tick = 0; tick <= 250; tick++) {
            const int update_tick = tick - (tick + age_ticks) % 10;
            scene_sample(series, tick / 100.0 - 0.3,
                         llround(1e3 * scene_joules(s, update_tick / 100.0 - 0.305)));
        }
        assert_near(scene_report(s, JF_BY_NAME)->sensors.items[0].idle_watts, 30, 0.3);
        scene_free(s);
    }
}

TEST(a_counter_that_starts_stalled_does_not_skew_the_baseline) {
    scene *s = scene_create(30, 2);
    scene_call(s, 0, "work", 0, 2, 20);
    jf_sample *samples = scene_counter(s, 0)->samples.items;
    for (size_t i = 0; i < 40; i++)
        samples[i].raw = llround(1e6 * scene_joules(s, -1.03));
    assert_near(scene_report(s, JF_BY_NAME)->sensors.items[0].idle_watts, 30, 0.2);
    scene_free(s);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_gauge_that_is_read_once_an_update_keeps_its_repeats),
        cmocka_unit_test(a_counter_with_no_stated_timing_may_be_stale),
        cmocka_unit_test(an_unstated_averaging_window_is_found),
        cmocka_unit_test(a_guessed_timing_leaves_short_calls_unresolved),
        cmocka_unit_test(the_age_of_a_slow_counters_first_value_does_not_skew_the_baseline),
        cmocka_unit_test(a_counter_that_starts_stalled_does_not_skew_the_baseline),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
