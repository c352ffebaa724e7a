/* A whole search, and one that is given up, under the sanitizers. */
#include "jouleflow/report.h"
#include "jouleflow/tune.h"
#include "support/model_text.h"
#include "support/test.h"

static bool count_down(void *context, const char *text, double elapsed_s, double limit_s) {
    assert_true(*text && elapsed_s >= 0 && limit_s > 0);
    return --*(int *)context > 0;
}

static jf_status tune(const jf_graph *graph, int calls_left, jf_tuning **tuning, jf_error *err) {
    jf_tensor *x;
    assert_ok(jf_tensor_create(JF_FLOAT32, 4, (int64_t[]){6, 32, 8, 8}, &x, err), *err);
    for (size_t i = 0; i < jf_tensor_element_count(x); i++)
        ((float *)jf_tensor_data(x))[i] = sinf((float)(i * i));
    const jf_tune_options options = {sizeof options,         .max_error = 2e-3,
                                     .time_limit_s = 3,      .devices = 1U << JF_DEVICE_CPU,
                                     .progress = count_down, .progress_context = &calls_left};
    const jf_status status = jf_tune(graph, &(jf_feed){"x", x}, 1, &options, tuning, err);
    jf_tensor_free(x);
    return status;
}

static const char MODEL[] = "input x n,32,8,8; weights w 32,32,3,3; weights t 32,48; c = Conv x,w;"
                            "p = GlobalMaxPool c; f = Flatten p; y = MatMul f,t; output y;";

TEST(the_chosen_result_is_the_plan_and_a_session_takes_it) {
    jf_graph *graph = model_load(MODEL);
    jf_tuning *tuning;
    jf_error err;
    assert_ok(tune(graph, 1000, &tuning, &err), err);
    const jf_tuned_plan *plan = jf_tuning_plan(tuning);
    size_t chosen_count = 0;
    const jf_tune_result *result;
    for (size_t i = 0; (result = jf_tuning_result(tuning, i)); i++) {
        chosen_count += result->is_chosen;
        if (result->is_chosen)
            assert_true(result->is_within_budget && result->threads == plan->threads &&
                        result->error <= 2e-3);
    }
    assert_int_equal(chosen_count, 1);
    char *text;
    assert_ok(jf_tuning_format(tuning, NULL, &text, &err), err);
    assert_contains(text, "3 held-out samples");
    jf_text_free(text);

    jf_session *session;
    jf_tensor *outputs[MODEL_MOST_PORTS];
    const jf_session_options options = {sizeof options, .plan = plan};
    assert_ok(jf_session_create(graph, &options, &session, &err), err);
    assert_int_equal(jf_session_threads(session), plan->threads);
    jf_tuning_free(tuning);
    assert_null(jf_session_warning(session));
    assert_ok(model_run(graph, session, 2, outputs, &err), err);
    model_free_tensors(outputs);
    jf_session_free(session);
    jf_graph_free(graph);
}

TEST(a_search_can_be_given_up) {
    jf_graph *graph = model_load(MODEL);
    for (int calls = 1; calls <= 2; calls++) {
        jf_tuning *tuning;
        jf_error err;
        assert_int_equal(tune(graph, calls, &tuning, &err), JF_INTERRUPTED);
        assert_null(tuning);
    }
    jf_graph_free(graph);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_chosen_result_is_the_plan_and_a_session_takes_it),
        cmocka_unit_test(a_search_can_be_given_up),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
