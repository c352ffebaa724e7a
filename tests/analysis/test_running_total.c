#include "support/scene.h"

#include "analysis/live/running_total.h"

/* The machine idles at 30 W, and draws 50 W more during the job's 4 s. */
static scene *make_scene(void) {
    scene *s = scene_create(30, 4);
    scene_call(s, 0, NULL, 0, 4, 50);
    return s;
}

/* Feeds the samples as a sampler would. */
static jf_energy_so_far replay(scene *s) {
    jf_recording *recording = &s->recording;
    size_t counts[2], next[2] = {0};
    for (size_t i = 0; i < recording->series.count; i++) {
        counts[i] = recording->series.items[i].samples.count;
        recording->series.items[i].samples.count = 0;
    }
    jf_running_total *total = jf_running_total_create(recording);
    jf_run_info run = recording->run;
    assert_true(isnan(jf_running_total_get(total, &run).joules));
    jf_energy_so_far energy = {0};
    for (run.end_ns = run.start_ns; run.end_ns <= recording->run.end_ns; run.end_ns += 10000000) {
        for (size_t i = 0; i < recording->series.count; i++) {
            const jf_sample *samples = recording->series.items[i].samples.items;
            while (next[i] < counts[i] && samples[next[i]].time_ns <= run.end_ns)
                jf_running_total_add(total, i, samples[next[i]++]);
        }
        if (run.end_ns == run.start_ns)
            jf_running_total_begin(total, &run);
        const double earlier_joules = energy.joules;
        energy = jf_running_total_get(total, &run);
        assert_true(energy.joules >= earlier_joules);
    }
    free(total);
    scene_free(s);
    return energy;
}

static void assert_is_the_truth(jf_energy_so_far energy) {
    assert_near(energy.joules, 320, 4);
    assert_near(energy.net_joules, 200, 4);
    assert_true(isnan(energy.joules_by_kind[JF_KIND_RAM]) && !energy.estimated);
}

TEST(wraps_are_followed) {
    scene *s = make_scene();
    scene_counter(s, 60000000);
    assert_is_the_truth(replay(s));
}

TEST(a_glitch_is_passed_over_and_a_restart_is_filled_in) {
    scene *s = make_scene();
    jf_recorded_series *counter = scene_counter(s, 0);
    counter->series.max_watts = 3000;
    jf_sample *samples = counter->samples.items;
    samples[200].raw = 0;
    samples[250].raw += 5000000000;
    for (size_t i = counter->samples.count; i-- > 400;)
        samples[i].raw -= samples[400].raw;
    assert_is_the_truth(replay(s));
}

TEST(a_counter_that_loses_energy_gives_way_to_its_gauge) {
    scene *s = make_scene();
    jf_recorded_series *counter = scene_counter(s, 0);
    for (size_t i = 0; i < counter->samples.count; i++)
        counter->samples.items[i].raw /= 2;
    jf_recorded_series *gauge =
        scene_series(s, (jf_series){counter->series.sensor, JF_POWER, .unit = 1});
    for (int i = -20; i <= 80; i++)
        scene_sample(gauge, i / 20.0, i > 0 ? 80 : 30);
    assert_is_the_truth(replay(s));
}

TEST(a_dead_counter_gives_way_to_the_estimate) {
    scene *s = make_scene();
    s->recording.run.cpu = (jf_cpu_model){"", 2, 1, 4, 0};
    jf_recorded_series *counter = scene_counter(s, 0);
    for (size_t i = 0; i < counter->samples.count; i++)
        counter->samples.items[i].raw = 7;
    const jf_sensor_info info = {"cpu", "cpu-time", "", JF_KIND_CPU, .estimated = true};
    jf_recorded_series *cpu_time = scene_series(s, (jf_series){info, JF_JOB_CPU, .unit = 1});
    for (int second = 0; second <= 4; second++)
        scene_sample(cpu_time, second, 100 + second);
    const jf_energy_so_far energy = replay(s);
    assert_true(energy.estimated);
    assert_near(energy.joules, 20, 1e-6);
    assert_near(energy.net_joules, 12, 1e-6);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(wraps_are_followed),
        cmocka_unit_test(a_glitch_is_passed_over_and_a_restart_is_filled_in),
        cmocka_unit_test(a_counter_that_loses_energy_gives_way_to_its_gauge),
        cmocka_unit_test(a_dead_counter_gives_way_to_the_estimate),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
