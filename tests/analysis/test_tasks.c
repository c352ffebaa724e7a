/* Tasks that overlap on one thread. */
#include "support/scene.h"

#include "base/hash.h"

static void add_span(scene *s, const char *name, double start_s, double end_s, uint16_t task,
                     uint16_t parent_task) {
    scene_call(s, 0, name, start_s, end_s, 0);
    jf_recorded_thread *thread = &s->recording.threads.items[0];
    thread->spans.items[thread->spans.count - 1].task = task;
    thread->spans.items[thread->spans.count - 1].parent_task = parent_task;
}

TEST(tasks_share_evenly_whatever_they_draw_alone) {
    scene *s = scene_create(10, 5);
    add_span(s, "serve", 0, 4, 0, 0);
    add_span(s, "a", 0.5, 2.5, 1, 0);
    add_span(s, "b", 1.5, 3.5, 2, 0);
    scene_call(s, 0, NULL, 0.5, 2.5, 80);
    scene_call(s, 0, NULL, 1.5, 3.5, 20);
    scene_counter(s, 0);
    const jf_report *report = scene_report(s, JF_BY_TREE);
    const jf_row *a = row_named(report, "a"), *b = row_named(report, "b");
    assert_near(a->own.net_joules, 80 + 50, 0.5);
    assert_near(b->own.net_joules, 50 + 20, 0.5);
    assert_near(b->own.joules - b->own.net_joules, 15, 0.05);
    assert_true(a->depth == 1 && b->depth == 1 && a->resolved && b->resolved);
    assert_near(a->own_seconds, 2, 1e-9);
    assert_near(row_named(report, "serve")->own_seconds, 1, 1e-9);
    assert_near(row_named(report, "serve")->inclusive.net_joules, 200, 0.5);
    scene_free(s);
}

TEST(a_call_has_the_thread_to_itself_and_a_child_may_outlive_its_parent) {
    scene *s = scene_create(10, 6);
    add_span(s, "a", 0, 3, 1, 0);
    add_span(s, "b", 0, 6, 2, 0);
    add_span(s, "model", 1, 2, 0, 1);
    add_span(s, "child", 2, 5, 3, 1);
    add_span(s, "heir", 4, 6, 1, 0);
    scene_call(s, 0, NULL, 0, 6, 60);
    scene_counter(s, 0);
    const jf_report *report = scene_report(s, JF_BY_TREE);
    const jf_row *a = row_named(report, "a"), *heir = row_named(report, "heir");
    assert_near(row_named(report, "model")->own.net_joules, 60, 0.5);
    assert_near(row_named(report, "child")->own.net_joules, 2 * 30 + 20, 0.5);
    assert_near(a->own.net_joules, 30, 0.5);
    assert_near(a->inclusive.net_joules, 30 + 60 + 80, 0.5);
    assert_near(heir->inclusive.net_joules, 20 + 30, 0.5);
    assert_near(a->own_seconds, 1, 1e-9);
    assert_near(heir->own_seconds, 2, 1e-9);
    scene_free(s);
}

static uint16_t any_below(uint16_t limit) {
    static uint64_t state;
    return (uint16_t)(jf_hash_mix(++state) % limit);
}

TEST(any_numbers_of_tasks_leave_the_time_shared_out_once) {
    static const char *const names[] = {"a", "b", "c"};
    for (int trial = 0; trial < 40; trial++) {
        scene *s = scene_create(10, 1);
        for (int i = any_below(60); i >= 0; i--) {
            const double start_s = any_below(50) / 100.0;
            add_span(s, names[any_below(3)], start_s, start_s + any_below(50) / 100.0, any_below(8),
                     any_below(8));
        }
        scene_call(s, 0, NULL, 0, 1, 20);
        scene_counter(s, 0);
        const jf_report *report = scene_report(s, trial % 2 ? JF_BY_TREE : JF_BY_NAME);
        for (size_t i = 0; i < report->rows.count; i++)
            assert_true(report->rows.items[i].own_seconds >= 0);
        assert_near(report->totals.energy.joules, 30, 0.1);
        scene_free(s);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(tasks_share_evenly_whatever_they_draw_alone),
        cmocka_unit_test(a_call_has_the_thread_to_itself_and_a_child_may_outlive_its_parent),
        cmocka_unit_test(any_numbers_of_tasks_leave_the_time_shared_out_once),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
