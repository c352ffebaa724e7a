#include "support/watched.h"

#include "analysis/machine/steadiness.h"

enum { SEEDS = 20 };
static const double LIMIT_S = 30, STEP_S = 0.25, NEVER = INFINITY;
static const course QUIET = {.level = 30, .noise = 0.5};
static const jf_calibrated_idle CALIBRATED = {30, 0.6, 0.5 * 0.5 * 0.01};

static jf_steadiness last;

/* Judges ever longer starts of the recording, as the wait does, and frees it. */
static double settles_after_s(jf_recording *whole, const double *idle_celsius) {
    jf_recorded_series views[4];
    jf_recording so_far = {.series = {views, whole->series.count}};
    double settled_s = NEVER;
    for (int step = 0; step * STEP_S <= LIMIT_S && settled_s == NEVER; step++) {
        so_far.run.end_ns = llround(step * STEP_S * 1e9);
        for (size_t i = 0; i < whole->series.count; i++) {
            views[i] = whole->series.items[i];
            while (views[i].samples.count > 0 &&
                   views[i].samples.items[views[i].samples.count - 1].time_ns > so_far.run.end_ns)
                views[i].samples.count--;
        }
        assert_true(jf_steadiness_judge(&so_far, idle_celsius, &last));
        if (last.state != JF_UNSTEADY)
            settled_s = step * STEP_S;
    }
    jf_recording_free(whole);
    return settled_s;
}

static double power_settles_s(course power, jf_calibrated_idle idle) {
    jf_recording watched = {0};
    watch_series(&watched, "cpu0", JF_ENERGY, LIMIT_S, power)->series.idle = idle;
    return settles_after_s(&watched, NULL);
}

static double uncalibrated_s(course power) {
    return power_settles_s(power, (jf_calibrated_idle){0});
}

static double temperature_settles_s(course celsius, double idle_celsius) {
    jf_recording watched = {0};
    celsius.read_s = celsius.update_s = 0.5;
    watch_series(&watched, "cpu0", JF_ENERGY, LIMIT_S, (course){.level = 30});
    watch_series(&watched, "cpu0", JF_TEMPERATURE, LIMIT_S, celsius);
    return settles_after_s(&watched, (double[]){NAN, idle_celsius});
}

TEST(a_noisy_but_stationary_machine_passes_quickly) {
    int at_first_look = 0;
    for (uint64_t seed = 0; seed < SEEDS; seed++) {
        const double seconds = uncalibrated_s((course){.level = 30, .noise = 10, .seed = seed});
        assert_true(4 <= seconds && seconds <= 8);
        assert_int_equal(last.state, JF_STEADY);
        at_first_look += seconds == 4;
    }
    assert_true(at_first_look >= 0.75 * SEEDS);
}

TEST(a_slow_drift_does_not_pass) {
    int held_back = 0;
    for (uint64_t seed = 0; seed < SEEDS; seed++) {
        /* Over the first window it falls by less than one reading's noise. */
        const course falling = {.level = 40, .slope = -0.2, .noise = 1, .seed = seed};
        held_back += uncalibrated_s(falling) == NEVER && strstr(last.reason, "cpu0 is falling by");
    }
    assert_true(held_back >= 0.9 * SEEDS);
    assert_true(uncalibrated_s((course){.level = 40, .slope = 0.4, .noise = 1}) == NEVER);
    assert_contains(last.reason, "rising");
}

TEST(the_steady_stretch_leaves_out_what_came_before) {
    const double ends_s[] = {0.3, 2, 3.8};
    for (size_t i = 0; i < 3; i++) {
        const course load = {.level = 30, .noise = 0.5, .step = 20, .step_s = ends_s[i]};
        assert_true(uncalibrated_s(load) <= 4 * ends_s[i] + 4);
        assert_true(last.since_ns >= (ends_s[i] - 0.02) * 1e9);
    }
    assert_true(uncalibrated_s((course){.level = 30, .noise = 0.5, .excess = 20, .decay_s = 1}) <
                20);
    assert_true(20 * exp(-1e-9 * (double)last.since_ns) < 0.02 * 30);
}

TEST(a_calibration_sets_the_level_and_the_noise) {
    assert_true(power_settles_s(QUIET, CALIBRATED) == 4);
    assert_true(power_settles_s((course){.level = 31, .noise = 0.5}, CALIBRATED) == 4);

    const course busy = {.level = 45, .noise = 0.5};
    assert_true(uncalibrated_s(busy) == 4);
    assert_true(power_settles_s(busy, CALIBRATED) == NEVER);
    assert_contains(last.reason, "45.0 W, above its calibrated 30.0 W");

    const course swinging = {.level = 25, .noise = 6, .update_s = 0.25};
    jf_recording watched = {0};
    watch_series(&watched, "gpu0", JF_POWER, LIMIT_S, swinging)->series.idle = CALIBRATED;
    assert_true(settles_after_s(&watched, NULL) == NEVER);
    assert_contains(last.reason, "swings");
}

TEST(cooling_does_not_hide_between_whole_degrees) {
    /* It reads 60 for the first five seconds. */
    assert_true(temperature_settles_s((course){.level = 60.49, .slope = -0.2}, NAN) == NEVER);
    assert_contains(last.reason, "the temperature of cpu0 is falling");
    assert_true(temperature_settles_s((course){.level = 45}, NAN) == 10);
    for (uint64_t seed = 0; seed < SEEDS / 4; seed++)
        assert_true(
            temperature_settles_s((course){.level = 45.5, .noise = 0.3, .seed = seed}, NAN) <= 14);
}

TEST(a_calibrated_temperature_must_be_near_idle) {
    assert_true(temperature_settles_s((course){.level = 46, .step = 1, .step_s = 2}, 45) == 4);
    assert_true(temperature_settles_s((course){.level = 60}, 45) == NEVER);
    assert_contains(last.reason, "60 C, above its calibrated 45 C");
}

TEST(slow_sensors_get_enough_readings) {
    const course gpu = {.level = 70, .noise = 1, .update_s = 0.1, .read_s = 0.1};
    jf_recording watched = {0};
    watch_series(&watched, "gpu0", JF_ENERGY, LIMIT_S, gpu);
    watch_series(&watched, "gpu0", JF_POWER, LIMIT_S, gpu)->series.averaging_s = 1;
    const double seconds = settles_after_s(&watched, NULL);
    assert_true(4.5 <= seconds && seconds <= 8);
}

TEST(only_sensors_in_the_total_can_hold_up_the_job) {
    jf_recording watched = {0};
    const course falling = {.level = 200, .slope = -2};
    watch_series(&watched, "cpu0", JF_ENERGY, LIMIT_S, QUIET);
    watch_series(&watched, "gpu1", JF_ENERGY, LIMIT_S, falling)->series.sensor.in_total = false;
    watch_series(&watched, "gpu1", JF_TEMPERATURE, LIMIT_S, falling);
    watch_series(&watched, "cpu", JF_MACHINE_CPU, LIMIT_S, falling);
    assert_true(settles_after_s(&watched, NULL) == 4);
    assert_int_equal(last.state, JF_STEADY);
}

TEST(cpu_use_stands_in_for_a_dead_or_absent_sensor) {
    jf_recording watched = {0};
    watch_series(&watched, "cpu0", JF_ENERGY, LIMIT_S, (course){0});
    watch_series(&watched, "cpu", JF_MACHINE_CPU, LIMIT_S,
                 (course){.level = 0.1, .step = 2, .step_s = 3});
    const double seconds = settles_after_s(&watched, NULL);
    assert_true(7 <= seconds && seconds <= 12);
    assert_int_equal(last.state, JF_STEADY_CPU_USE);

    watch_series(&watched, "cpu0", JF_ENERGY, LIMIT_S, (course){0});
    assert_true(settles_after_s(&watched, NULL) == 4);
    assert_int_equal(last.state, JF_NOTHING_TO_JUDGE);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_noisy_but_stationary_machine_passes_quickly),
        cmocka_unit_test(a_slow_drift_does_not_pass),
        cmocka_unit_test(the_steady_stretch_leaves_out_what_came_before),
        cmocka_unit_test(a_calibration_sets_the_level_and_the_noise),
        cmocka_unit_test(cooling_does_not_hide_between_whole_degrees),
        cmocka_unit_test(a_calibrated_temperature_must_be_near_idle),
        cmocka_unit_test(slow_sensors_get_enough_readings),
        cmocka_unit_test(only_sensors_in_the_total_can_hold_up_the_job),
        cmocka_unit_test(cpu_use_stands_in_for_a_dead_or_absent_sensor),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
