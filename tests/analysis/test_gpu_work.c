/* Charging a GPU's work to the calls that launched it. */
#include "support/scene.h"

#include "analysis/gpu/timeline.h"
#include "base/hash.h"
#include "record/marks.h"

/* A scene's threads are numbered from the main one, whose id is the process's. */
enum { MAIN, AUTOGRAD, LOADER };

static const char UUID[] = "GPU-ab00cdef-0123-4567-890a-0102030405ff";
static const double UPDATE_S = 0.1, READ_S = 0.02, PHASE_S = 0.033;

static int64_t ns_of(double seconds) {
    return llround(seconds * 1e9);
}

static void add_span(scene *s, size_t thread, const char *name, double start_s, double end_s) {
    scene_call(s, thread, name, start_s, end_s, 0);
    s->loads.count--;
    s->recording.threads.items[thread].thread_id = (int64_t)thread;
}

static void add_kernel(scene *s, int64_t thread, double launch_s, double start_s, double end_s,
                       double watts) {
    jf_gpu_trace *trace = &s->recording.gpu;
    size_t q = 0;
    while (q < trace->queues.count && trace->queues.items[q].thread_id != thread)
        q++;
    require((q < trace->queues.count ||
             jf_array_push(&trace->queues, (jf_gpu_queue){UUID, .thread_id = thread})) &&
                jf_array_push(&trace->queues.items[q].work,
                              (jf_gpu_work){ns_of(launch_s), ns_of(start_s), ns_of(end_s)}),
            "no memory");
    if (watts > 0)
        scene_call(s, 0, NULL, start_s, end_s, watts);
}

static jf_sensor_info sensor(void) {
    return (jf_sensor_info){"gpu0", "nvml", UUID, JF_KIND_GPU, .in_total = true};
}

/* Reads the GPU's counter and its use, and gives the report. */
static const jf_report *measure_by(scene *s, jf_row_key key) {
    const int last_tick = (int)((jf_seconds(s->recording.run.end_ns) + 0.3) / READ_S);
    jf_recorded_series *series =
        scene_series(s, (jf_series){sensor(), JF_ENERGY, 1e-3, .update_s = UPDATE_S});
    for (int tick = -50; tick <= last_tick; tick++) {
        const double update_s = floor((tick * READ_S - PHASE_S) / UPDATE_S) * UPDATE_S + PHASE_S;
        scene_sample(series, tick * READ_S, llround(1e3 * scene_joules(s, update_s)));
    }
    series = scene_series(
        s, (jf_series){sensor(), JF_GPU_BUSY, 0.01, .update_s = UPDATE_S, .averaging_s = UPDATE_S});
    for (int tick = -50; tick <= last_tick; tick += 5) {
        const double joules =
            scene_joules(s, tick * READ_S) - scene_joules(s, tick * READ_S - UPDATE_S);
        scene_sample(series, tick * READ_S, joules > 1.01 * s->idle_watts * UPDATE_S ? 100 : 0);
    }
    return scene_report(s, key);
}

static const jf_report *measure(scene *s) {
    return measure_by(s, JF_BY_NAME);
}

static void assert_charged(const jf_report *report, const char *name, double joules) {
    const jf_energy own = row_named(report, name)->own;
    require(fabs(own.net_joules - joules) <= 0.03 * report->totals.energy.net_joules &&
                own.net_joules_low <= joules && joules <= own.net_joules_high,
            "%s has %g J (%g to %g), not %g", name, own.net_joules, own.net_joules_low,
            own.net_joules_high, joules);
}

/* In each step, forward's kernel takes 0.8 s at 100 W, and backward's 1 s at 250 W. */
static void add_step(scene *s, double at_s, bool is_traced) {
    add_span(s, MAIN, "step", at_s, at_s + 1.9);
    add_span(s, MAIN, "forward", at_s + 0.01, at_s + 0.02);
    add_span(s, MAIN, "backward", at_s + 0.03, at_s + 0.05);
    add_span(s, MAIN, "item", at_s + 0.06, at_s + 1.85);
    scene_call(s, 0, NULL, at_s + 0.02, at_s + 0.82, 100);
    scene_call(s, 0, NULL, at_s + 0.82, at_s + 1.82, 250);
    if (is_traced) {
        add_kernel(s, MAIN, at_s + 0.015, at_s + 0.02, at_s + 0.82, 0);
        add_kernel(s, AUTOGRAD, at_s + 0.04, at_s + 0.82, at_s + 1.82, 0);
    }
}

static scene *training(int steps, int traced_steps) {
    scene *s = scene_create(60, 0.5 + 2.07 * steps);
    for (int step = 0; step < steps; step++)
        add_step(s, 0.5 + 2.07 * step, step < traced_steps);
    return s;
}

TEST(work_goes_to_the_phase_that_launched_it) {
    scene *s = training(5, 5);
    add_span(s, LOADER, "data", 0, 10);
    scene_type(s, "data", JF_INFERRED_PHASE_TYPE);
    scene_type(s, "forward", JF_INFERRED_PHASE_TYPE);
    scene_type(s, "backward", JF_INFERRED_PHASE_TYPE);
    const jf_report *report = measure_by(s, JF_BY_PHASE);
    assert_charged(report, "forward", 400);
    assert_charged(report, "backward", 1250);
    assert_near(row_named(report, "data")->own.net_joules_high, 0, 0);
    scene_free(s);
}

TEST(work_goes_to_its_launch_and_not_to_the_wait_or_a_bystander) {
    scene *s = training(5, 5);
    add_span(s, LOADER, "read", 0, 10);
    const jf_report *report = measure(s);
    assert_charged(report, "forward", 400);
    assert_charged(report, "backward", 1250);
    assert_near(row_named(report, "item")->own.net_joules_high, 0, 0);
    assert_near(row_named(report, "read")->own.net_joules_high, 0, 0);
    assert_near(row_named(report, "step")->inclusive.net_joules, 1650, 30);
    assert_int_equal(report->warnings.count, 0);
    scene_free(s);
}

TEST(with_no_trace_the_wait_is_charged_and_a_warning_says_so) {
    scene *s = training(5, 0);
    const jf_report *report = measure(s);
    assert_true(row_named(report, "item")->own.net_joules > 1500);
    assert_true(has_warning(report, "gpu0 was used, but its work was not traced"));
    s->recording.run.gpu_synced = true;
    assert_false(has_warning(scene_report(s, JF_BY_NAME), "traced"));
    scene_free(s);
}

TEST(another_gpus_work_is_not_this_ones) {
    scene *s = training(2, 2);
    for (size_t i = 0; i < s->recording.gpu.queues.count; i++)
        s->recording.gpu.queues.items[i].device = "GPU-ab10cdef-0123-4567-890a-0102030405ff";
    assert_true(has_warning(measure(s), "was not traced"));
    scene_free(s);
}

TEST(intervals_hold_the_truth_where_the_trace_stops_with_or_without_a_word) {
    for (int has_gap = 0; has_gap < 2; has_gap++) {
        scene *s = training(8, 5);
        const jf_gpu_gap gap = {0, ns_of(0.5 + 2.07 * 5), JF_STILL_OPEN, 7};
        require(!has_gap || jf_array_push(&s->recording.gpu.gaps, gap), "no memory");
        const jf_report *report = measure(s);
        assert_true(row_named(report, "forward")->own.net_joules_high > 640);
        assert_true(row_named(report, "backward")->own.net_joules_high > 2000);
        assert_true(row_named(report, "item")->own.net_joules_low == 0);
        assert_false(row_named(report, "item")->resolved);
        assert_true(has_warning(report, "missing from its trace"));
        assert_true(has_warning(report, "7 records") == has_gap);
        scene_free(s);
    }
}

TEST(work_with_no_call_has_a_row_in_brackets) {
    scene *s = scene_create(60, 9);
    add_span(s, LOADER, "read", 0, 9);
    add_span(s, MAIN, "early", 0.4, 0.5);
    add_kernel(s, MAIN, 0.45, 1, 3, 100);
    add_kernel(s, MAIN, 0.6, 3, 5, 200);
    add_kernel(s, JF_UNKNOWN_LAUNCHER, 6, 6, 8, 150);
    const jf_report *report = measure(s);
    assert_charged(report, "early", 200);
    assert_charged(report, "(python)", 400);
    assert_charged(report, "(unattributed)", 300);
    assert_charged(report, "read", 0);
    assert_true(has_warning(report, "2.00 s of its work has no launch"));
    scene_free(s);
}

TEST(work_past_the_end_of_the_job_is_left_out_with_a_warning) {
    scene *s = scene_create(60, 4);
    add_span(s, MAIN, "launch", 0.9, 1);
    add_kernel(s, MAIN, 0.95, 1, 7, 100);
    const jf_report *report = measure(s);
    assert_near(row_named(report, "launch")->own.net_joules, 300, 10);
    assert_true(has_warning(report, "3.00 s of the job's work ran after its end"));
    scene_free(s);
}

TEST(streams_that_overlap_each_get_their_part) {
    scene *s = scene_create(60, 41);
    for (int round = 0; round < 10; round++) {
        const double at_s = 0.5 + 4.03 * round;
        add_span(s, MAIN, "compute", at_s, at_s + 0.01);
        add_span(s, MAIN, "copy", at_s + 0.02, at_s + 0.03);
        add_kernel(s, MAIN, at_s + 0.025, at_s + 1, at_s + 3, 40);
        add_kernel(s, MAIN, at_s + 0.005, at_s + 0.01, at_s + 2.01, 200);
    }
    const jf_report *report = measure(s);
    assert_charged(report, "compute", 4000);
    assert_charged(report, "copy", 800);
    scene_free(s);
}

TEST(a_gpu_that_works_far_more_than_its_trace_is_shared) {
    scene *s = scene_create(60, 9);
    add_span(s, MAIN, "launch", 0, 9);
    scene_call(s, 0, NULL, 0.5, 8.5, 100);
    for (int i = 1; i < 9; i++)
        add_kernel(s, MAIN, i, i, i + 0.05, 100);
    assert_true(has_warning(measure(s), "Another process may share it"));
    scene_free(s);
}

/* Short pauses are gathered, so the timeline is small. */
TEST(random_kernels_keep_their_seconds_and_their_order) {
    for (uint64_t seed = 1; seed <= 20; seed++) {
        scene *s = scene_create(60, 2);
        add_span(s, MAIN, "even", 0, 1);
        add_span(s, MAIN, "odd", 1, 2);
        double seconds[2] = {0}, busy_s = 0, now_s = 0, busy_until_s = 0;
        for (uint64_t random = jf_hash_mix(seed); now_s < 1.9; random = jf_hash_mix(random)) {
            const double end_s = now_s + 1e-6 * (double)(1 + (random >> 8) % (20 * seed));
            add_kernel(s, MAIN, 0.5 + (double)(random & 1), now_s, end_s, 0);
            seconds[random & 1] += end_s - now_s;
            busy_s += fmax(end_s - fmax(now_s, busy_until_s), 0);
            busy_until_s = fmax(busy_until_s, end_s);
            now_s += 1e-6 * (double)((random >> 32) % 300);
        }
        jf_timeline of_threads, of_gpu;
        const jf_sensor_info info = sensor();
        require(jf_timeline_make(&s->recording, &of_threads) &&
                    jf_gpu_timeline_make(&s->recording, &of_threads, &info, &of_gpu),
                "no memory");
        for (const jf_track *track = of_gpu.tracks.items;
             track < of_gpu.tracks.items + of_gpu.tracks.count; track++) {
            for (const jf_segment *at = track->segments; at < track->segments + track->count;
                 at++) {
                assert_true(at == track->segments || at[-1].end_ns <= at->start_ns);
                seconds[of_gpu.activities.items[at->activity].node - JF_FIRST_CALL_NODE] -=
                    jf_seconds(at->end_ns - at->start_ns);
            }
        }
        for (size_t i = 0; i < of_gpu.rest.count; i++)
            busy_s += jf_seconds(of_gpu.rest.segments[i].end_ns - of_gpu.rest.segments[i].start_ns);
        assert_near(fabs(seconds[0]) + fabs(seconds[1]), 0, 1e-6);
        assert_near(busy_s, 2, 1e-6);
        assert_true(of_gpu.rest.count <= 1000);
        jf_timeline_free(&of_gpu);
        jf_timeline_free(&of_threads);
        scene_free(s);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(work_goes_to_the_phase_that_launched_it),
        cmocka_unit_test(work_goes_to_its_launch_and_not_to_the_wait_or_a_bystander),
        cmocka_unit_test(with_no_trace_the_wait_is_charged_and_a_warning_says_so),
        cmocka_unit_test(another_gpus_work_is_not_this_ones),
        cmocka_unit_test(intervals_hold_the_truth_where_the_trace_stops_with_or_without_a_word),
        cmocka_unit_test(work_with_no_call_has_a_row_in_brackets),
        cmocka_unit_test(work_past_the_end_of_the_job_is_left_out_with_a_warning),
        cmocka_unit_test(streams_that_overlap_each_get_their_part),
        cmocka_unit_test(a_gpu_that_works_far_more_than_its_trace_is_shared),
        cmocka_unit_test(random_kernels_keep_their_seconds_and_their_order),

    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
