#include "support/watched.h"

#include "analysis/machine/idle_profile.h"

static const double QUICK_S = 1.5, IDLE_S = 8.5;
static const course QUIET = {.level = 30, .noise = 2, .update_s = 0.001};

static jf_recording quick, idle;
static jf_idle_profile profile;

static jf_series *add(const char *name, jf_quantity quantity, course c) {
    course fast = c;
    fast.read_s = c.read_s ? c.read_s : 0.00027;
    watch_series(&quick, name, quantity, QUICK_S, fast);
    return &watch_series(&idle, name, quantity, IDLE_S, c)->series;
}

static const jf_idle_entry *find_entries(size_t count) {
    assert_true(jf_idle_profile_find(&quick, &idle, &profile));
    assert_int_equal(profile.entries.count, count);
    return profile.entries.items;
}

static int forget(void **state) {
    (void)state;
    free(profile.entries.items);
    profile = (jf_idle_profile){0};
    jf_recording_free(&quick);
    jf_recording_free(&idle);
    return 0;
}

TEST(it_finds_level_noise_timing_and_temperature) {
    add("cpu0", JF_ENERGY, QUIET);
    add("cpu0", JF_TEMPERATURE, (course){.level = 44.5, .noise = 0.4});
    add("cpu", JF_MACHINE_CPU, (course){.level = 0.1});
    const jf_idle_entry *entries = find_entries(2);
    assert_string_equal(profile.doubts, "");
    assert_near(entries[0].idle.watts, 30, 0.1);
    assert_near(entries[0].idle.error_watts, 0.02 * 30, 0.01);
    assert_near(log2(entries[0].idle.noise_j2_per_s / (2 * 2 * 0.001)), 0, 1);
    assert_near(entries[0].update.seconds, 0.001, 2e-8);
    assert_near(entries[1].celsius, 44.5, 0.1);
}

TEST(pauses_in_the_reading_do_not_bend_the_period) {
    add("cpu0", JF_ENERGY, (course){.level = 30, .update_s = 1.0 / 1024});
    jf_recorded_series *series = &quick.series.items[0];
    size_t kept = 0;
    for (size_t i = 0; i < series->samples.count; i++)
        if (i % 200 >= 30)
            series->samples.items[kept++] = series->samples.items[i];
    series->samples.count = kept;
    assert_near(1024 * find_entries(1)->update.seconds, 1, 2e-5);
}

TEST(a_period_is_given_only_if_it_was_seen) {
    add("gpu0", JF_ENERGY, (course){.level = 70, .update_s = 0.1, .read_s = 0.03});
    add("gpu1", JF_ENERGY, (course){.level = 70, .update_s = 1});
    add("gpu2", JF_ENERGY, (course){.level = 70, .update_s = 0.02, .read_s = 0.1});
    add("gpu3", JF_POWER, (course){.level = 70});
    add("gpu4", JF_ENERGY, (course){.level = 1e-5});
    add("gpu5", JF_POWER, (course){.level = 70, .noise = 1, .update_s = 0.1, .read_s = 0.05});
    /* In steps of a watt, it often repeats itself by chance. */
    add("gpu6", JF_POWER, (course){.level = 70.5e-6, .noise = 0.3e-6, .read_s = 0.05})->unit = 1;
    const jf_idle_entry *entries = find_entries(7);
    assert_near(entries[5].update.seconds, 0.1, 0.002);
    assert_true(entries[6].update.seconds == 0);
    assert_near(entries[0].update.seconds, 0.1, 0.002);
    assert_near(entries[1].update.seconds, 1, 0.002);
    assert_near(entries[2].update.at_most_s, 0.1, 1e-6);
    for (size_t i = 2; i < 5; i++)
        assert_true(entries[i].update.seconds == 0);
}

TEST(a_machine_that_is_not_idle_is_doubted) {
    add("cpu0", JF_ENERGY, (course){.level = 40, .slope = -0.5, .noise = 1});
    add("cpu0", JF_TEMPERATURE, (course){.level = 70, .slope = -1});
    add("cpu", JF_MACHINE_CPU, (course){.level = 1});
    add("gpu0", JF_POWER, (course){.level = 100, .noise = 40, .update_s = 0.3});
    add("gpu1", JF_ENERGY, QUIET);
    add("gpu1", JF_GPU_CONTEXTS, (course){.step = 1, .step_s = 1});
    find_entries(4);
    assert_contains(profile.doubts, "cpu0 drifted by -4");
    assert_contains(profile.doubts, "the temperature of cpu0 drifted by -8 C");
    assert_contains(profile.doubts, "1.0 CPUs were busy");
    assert_contains(profile.doubts, "gpu0 swung");
    assert_contains(profile.doubts, "a process has gpu1 open");
}

TEST(dead_sensors_and_gpus_of_other_jobs_are_left_out) {
    add("cpu0", JF_ENERGY, QUIET);
    add("cpu1", JF_ENERGY, (course){0});
    add("gpu1", JF_ENERGY, QUIET)->sensor.in_total = false;
    add("gpu1", JF_TEMPERATURE, (course){.level = 70});
    add("gpu1", JF_GPU_CONTEXTS, (course){.level = 1});
    assert_string_equal(find_entries(1)->series->sensor.name, "cpu0");
    assert_string_equal(profile.doubts, "");
    assert_string_equal(profile.left_out,
                        "cpu1 gave too few fresh readings of energy; a process has gpu1 open");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_teardown(it_finds_level_noise_timing_and_temperature, forget),
        cmocka_unit_test_teardown(pauses_in_the_reading_do_not_bend_the_period, forget),
        cmocka_unit_test_teardown(a_period_is_given_only_if_it_was_seen, forget),
        cmocka_unit_test_teardown(a_machine_that_is_not_idle_is_doubted, forget),
        cmocka_unit_test_teardown(dead_sensors_and_gpus_of_other_jobs_are_left_out, forget),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
