/* Plans of many values, and sessions that may compute no more ahead. */
#include "base/hash.h"
#include "plan/offsets.h"
#include "runtime/session.h"
#include "support/model_text.h"
#include "support/test.h"

enum { COUNT = 1500, LINE_FLOATS = 16 };

static size_t end_of(const jf_value *value) {
    return value->workspace_offset + jf_value_bytes(value);
}

/* Returns the size of the workspace, over the most that is alive at once. */
static double place_at_random(size_t longest_life) {
    static jf_value values[COUNT];
    jf_value *list[COUNT];
    size_t end, most_alive = 0;
    for (size_t i = 0; i < COUNT; i++) {
        const int64_t floats = LINE_FLOATS * (int64_t)(1 + jf_hash_mix(i) % 9);
        values[i] = (jf_value){.type = JF_FLOAT32,
                               .shape = {1, {floats}},
                               .first_wave = 1 + i / 2,
                               .last_wave = 1 + i / 2 + jf_hash_mix(~i) % longest_life};
        list[i] = &values[i];
    }
    assert_true(jf_assign_offsets(list, COUNT, &end));
    for (const jf_value *later = values; later < values + COUNT; later++) {
        size_t alive = jf_value_bytes(later);
        assert_true(end_of(later) <= end);
        for (const jf_value *earlier = values; earlier < later; earlier++) {
            if (earlier->last_wave < later->first_wave)
                continue;
            alive += jf_value_bytes(earlier);
            require(end_of(earlier) <= later->workspace_offset ||
                        end_of(later) <= earlier->workspace_offset,
                    "values %td and %td overlap", earlier - values, later - values);
        }
        most_alive = JF_MAX(most_alive, alive);
    }
    return (double)end / (double)most_alive;
}

TEST(values_share_memory_only_if_their_lives_are_apart) {
    assert_true(place_at_random(3) < 1.3);
    assert_true(place_at_random(40) < 1.3);
    assert_true(place_at_random(600) < 3);
}

static size_t run_with_room(const jf_graph *graph, size_t foldable_bytes, jf_tensor **outputs) {
    jf_session *session;
    jf_error err;
    assert_ok(jf_session_create(graph, NULL, &session, &err), err);
    session->program->foldable_bytes = foldable_bytes;
    assert_ok(model_run(graph, session, 2, outputs, &err), err);
    model_free_tensors(outputs);
    assert_ok(model_run(graph, session, 3, outputs, &err), err);
    const size_t steps = session->threaded.runner->stages[0].cache->plans[1].schedule.task_count;
    jf_session_free(session);
    return steps;
}

TEST(what_there_is_no_room_to_fold_is_computed_in_each_run) {
    jf_graph *graph = model_load("input x n,4; weights w 4,4; a = Neg w; b = Abs a; c = Add a,b;"
                                 "y = MatMul x,c; output y;");
    jf_tensor *want[MODEL_MOST_PORTS], *got[MODEL_MOST_PORTS];
    const size_t node_bytes = 16 * sizeof(float);
    assert_int_equal(run_with_room(graph, 3 * node_bytes, want), 1);
    for (size_t folded = 0; folded < 3; folded++) {
        assert_int_equal(run_with_room(graph, folded * node_bytes, got), 4 - folded);
        assert_memory_equal(got[0]->data, want[0]->data, jf_tensor_bytes(want[0]));
        model_free_tensors(got);
    }
    model_free_tensors(want);
    jf_graph_free(graph);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(values_share_memory_only_if_their_lives_are_apart),
        cmocka_unit_test(what_there_is_no_room_to_fold_is_computed_in_each_run),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
