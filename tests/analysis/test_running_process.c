#include "support/scene.h"

#include "analysis/running_process.h"

enum { IDLE_WATTS = 20, WATTS_PER_CPU = 10, SECONDS = 10 };

typedef struct {
    double start_s, end_s, cpus;
} work;

static double cpu_s_until(work w, double time_s) {
    return w.cpus * (fmin(fmax(time_s, w.start_s), w.end_s) - w.start_s);
}

static void add_cpu_time(scene *s, jf_quantity quantity, work first, work second) {
    const jf_sensor_info info = {"time", "procfs", "", .kind = JF_KIND_CPU};
    jf_recorded_series *series = scene_series(s, (jf_series){info, quantity, .unit = 1e-9});
    for (int tenth = -10; tenth <= 10 * SECONDS + 1; tenth++)
        scene_sample(
            series, tenth / 10.0,
            llround(1e9 * (cpu_s_until(first, tenth / 10.0) + cpu_s_until(second, tenth / 10.0))));
}

static scene *serve(work server, work load, double calibrated_watts) {
    scene *s = scene_create(IDLE_WATTS, SECONDS);
    s->recording.run.process_id = 42;
    s->recording.run.rest_name = "(process)";
    scene_call(s, 0, NULL, server.start_s, server.end_s, WATTS_PER_CPU * server.cpus);
    scene_call(s, 0, NULL, load.start_s, load.end_s, WATTS_PER_CPU * load.cpus);
    scene_counter(s, 0)->series.idle =
        (jf_calibrated_idle){calibrated_watts, .error_watts = calibrated_watts / 100};
    add_cpu_time(s, JF_JOB_CPU, server, (work){0});
    add_cpu_time(s, JF_MACHINE_CPU, server, load);
    jf_report early = {0};
    assert_true(jf_find_true_idle(&s->recording, &early));
    free(early.warnings.items);
    jf_arena_free(&early.arena);
    return s;
}

TEST(a_load_that_comes_and_goes_with_the_server_has_its_own_row) {
    scene *s = serve((work){0, SECONDS, 2}, (work){0, SECONDS, 0.25}, 0);
    const jf_report *report = scene_report(s, JF_BY_NAME);
    assert_rows_add_up(report);
    assert_true(has_warning(report, "had 11% of the CPU time"));
    assert_near(row_named(report, "(process)")->own.net_joules, 200, 2);
    assert_near(row_named(report, "(other processes)")->own.net_joules, 25, 1);
    scene_free(s);
}

TEST(a_busy_start_gives_way_to_the_calibration) {
    scene *s = serve((work){-1, SECONDS + 1, 2}, (work){0}, IDLE_WATTS);
    assert_near(scene_report(s, JF_BY_NAME)->totals.energy.net_joules, 200, 2);
    scene_free(s);
}

TEST(a_busy_start_gives_way_to_a_later_pause) {
    scene *s = serve((work){-1, 8, 2}, (work){0}, 0);
    assert_near(scene_report(s, JF_BY_NAME)->totals.energy.net_joules, 160, 2);
    scene_free(s);
}

TEST(with_no_pause_the_interval_is_wide_and_holds_the_truth) {
    scene *s = serve((work){-1, SECONDS + 1, 1}, (work){0}, 0);
    const jf_energy energy = scene_report(s, JF_BY_NAME)->totals.energy;
    assert_near(energy.joules, 300, 3);
    assert_true(energy.net_joules_low < 100 && 200 < energy.net_joules_high);
    scene_free(s);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_load_that_comes_and_goes_with_the_server_has_its_own_row),
        cmocka_unit_test(a_busy_start_gives_way_to_the_calibration),
        cmocka_unit_test(a_busy_start_gives_way_to_a_later_pause),
        cmocka_unit_test(with_no_pause_the_interval_is_wide_and_holds_the_truth),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
