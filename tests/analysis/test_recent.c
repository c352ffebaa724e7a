#include "support/scene.h"

#include "analysis/live/recent.h"
#include "base/clock.h"
#include "base/hash.h"
#include "base/size.h"

static const int64_t PART_NS = JF_NS_PER_S / 2, LAG_NS = 20 * JF_NS_PER_MS;

/* What the recorder would commit of the scene's one series and thread at this time. */
static jf_recording part_until(const jf_recording *whole, int64_t end_ns) {
    const int64_t start_ns = end_ns == PART_NS ? INT64_MIN : end_ns - PART_NS;
    jf_recording part = {.run = whole->run};
    part.run.end_ns = end_ns;
    jf_recorded_series series = {.series = whole->series.items[0].series};
    jf_recorded_thread thread = {0};
    bool ok = true;
    for (size_t i = 0; i < whole->series.items[0].samples.count; i++) {
        const jf_sample sample = whole->series.items[0].samples.items[i];
        if (start_ns < sample.time_ns && sample.time_ns <= end_ns)
            ok &= jf_array_push(&series.samples, sample);
    }
    for (size_t i = 0; i < whole->threads.items[0].spans.count; i++) {
        jf_recorded_span span = whole->threads.items[0].spans.items[i];
        span.end_ns = span.end_ns > end_ns ? JF_STILL_OPEN : span.end_ns;
        if (span.start_ns <= end_ns && span.end_ns > start_ns)
            ok &= jf_array_push(&thread.spans, span);
    }
    for (size_t i = 0; end_ns == PART_NS && i < whole->labels.count; i++)
        ok &= jf_array_push(&part.labels, whole->labels.items[i]);
    require(ok && jf_array_push(&part.series, series) && jf_array_push(&part.threads, thread),
            "no memory");
    return part;
}

/* Follows the scene from a time to its end, in stretches of up to four seconds. */
static jf_latest follow(scene *s, double from_s, size_t most_items) {
    scene_counter(s, 60000000);
    jf_latest latest = {4 * JF_NS_PER_S, most_items, .lag_ns = LAG_NS};
    for (int64_t end_ns = PART_NS; end_ns <= s->recording.run.end_ns; end_ns += PART_NS) {
        jf_recording part = part_until(&s->recording, end_ns);
        assert_true(jf_latest_add(&latest, &part, jf_seconds(end_ns) > from_s + 0.01));
        jf_recording_free(&part);
    }
    return latest;
}

/* It has no calls if there is no such row. */
static jf_recent_joules recent(const jf_latest *latest, const char *name) {
    jf_recent_rows rows = {0};
    assert_true(
        jf_find_recent_joules(latest, latest->job.run.end_ns - LAG_NS, latest->most_items, &rows));
    jf_recent_joules found = {0};
    for (size_t i = 0; i < rows.count; i++)
        if (strcmp(rows.items[i].label.name, name) == 0)
            found = rows.items[i].joules;
    free(rows.items);
    return found;
}

TEST(brief_calls_get_their_present_power_above_the_first_baseline) {
    scene *s = scene_create(30, 40);
    for (uint64_t i = 0; i < 20000; i++) {
        const double start_s = 0.002 * (double)i;
        const bool is_heavy = jf_hash_mix(i) % 2;
        scene_call(s, 0,
                   is_heavy      ? "heavy"
                   : start_s < 1 ? "early"
                                 : "light",
                   start_s, start_s + 0.002, is_heavy ? (start_s < 35 ? 50 : 90) : 20);
    }
    jf_latest latest = follow(s, 0, 100000);
    const jf_recent_joules heavy = recent(&latest, "heavy"), light = recent(&latest, "light");
    assert_near(heavy.net_joules, 90 * 0.002, 0.005);
    assert_near(heavy.joules - heavy.net_joules, 30 * 0.002, 0.001);
    assert_near(light.net_joules, 20 * 0.002, 0.005);
    assert_true(heavy.net_joules_low < 0.18 && 0.18 < heavy.net_joules_high);
    assert_near(heavy.calls + light.calls, 2000, 0.01);
    assert_true(heavy.resolved && light.resolved && !heavy.estimated);
    assert_near(recent(&latest, "early").calls, 0, 0);
    assert_in_range(latest.parts.count, 8, 9);
    assert_in_range(latest.job.series.items[0].samples.count, 500, 900);
    jf_latest_free(&latest);
    scene_free(s);
}

TEST(a_strict_loop_is_resolved_only_as_a_whole) {
    scene *s = scene_create(30, 6);
    const double loop_s = 1.0 / 2048; /* Each update of the counter holds two whole turns. */
    for (int i = 0; i < 6 * 2048; i++) {
        scene_call(s, 0, "run", loop_s * i, loop_s * (i + 1), 0);
        scene_call(s, 0, "first", loop_s * i, loop_s * (i + 0.5), 80);
        scene_call(s, 0, "second", loop_s * (i + 0.5), loop_s * (i + 1), 20);
    }
    jf_latest latest = follow(s, 0, 3000);
    const jf_recent_joules run = recent(&latest, "run");
    assert_true(run.resolved);
    assert_false(recent(&latest, "first").resolved);
    assert_near(run.net_joules, 50 * loop_s, 0.001);
    assert_near(run.calls, 1000, 5);
    assert_in_range(latest.parts.count, 1, 3);
    jf_latest_free(&latest);
    scene_free(s);
}

TEST(calls_that_the_stretch_cuts_count_in_part) {
    scene *s = scene_create(30, 10);
    scene_call(s, 0, "endless", 0, 99, 0);
    for (int i = 0; i < 4; i++)
        scene_call(s, 0, "long", 2.7 * i, 2.7 * (i + 1), 40);
    jf_latest latest = follow(s, 7, 1000);
    assert_near(recent(&latest, "long").calls, 2.98 / 2.7, 1e-6);
    assert_near(recent(&latest, "long").net_joules, 40 * 2.7, 1);
    assert_near(recent(&latest, "endless").calls, 0, 0);
    jf_latest_free(&latest);
    scene_free(s);
}

TEST(a_job_that_is_not_followed_keeps_no_spans) {
    scene *s = scene_create(30, 20);
    scene_call(s, 0, "call", 19, 19.5, 40);
    jf_latest latest = follow(s, INFINITY, 1000);
    assert_int_equal(latest.parts.count, 0);
    require(latest.job.series.items, "no series");
    assert_in_range(latest.job.series.items[0].samples.count, 100, 450);
    assert_near(recent(&latest, "call").calls, 0, 0);
    jf_latest_free(&latest);
    scene_free(s);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(brief_calls_get_their_present_power_above_the_first_baseline),
        cmocka_unit_test(a_strict_loop_is_resolved_only_as_a_whole),
        cmocka_unit_test(calls_that_the_stretch_cuts_count_in_part),
        cmocka_unit_test(a_job_that_is_not_followed_keeps_no_spans),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
