#include "support/test.h"

#include "jouleflow/jouleflow.h"

static jf_error err;

/* y = LeakyRelu(x * w), for x of shape [batch, 2] and a variable w. */
static jf_graph *build(void) {
    jf_graph *graph;
    jf_tensor *weights;
    float elements[] = {2, -4};
    jf_value_id factors[2], product, y;
    const jf_value_spec rows = {JF_FLOAT32, 2, (int64_t[]){JF_FREE, 2},
                                (const char *[]){"batch", NULL}};
    const jf_attribute_spec alpha = {"alpha", JF_ATTRIBUTE_REAL, &(float){0.5F}, 1};
    const jf_node_spec multiply = {.type = "Mul", .inputs = factors, .input_count = 2};
    const jf_node_spec leak = {"LeakyRelu", "leak", &product, 1, &alpha, 1, 1, NULL};
    assert_ok(jf_graph_create(&graph, &err), err);
    assert_ok(jf_tensor_wrap(JF_FLOAT32, 1, (int64_t[]){2}, elements, &weights, &err), err);
    assert_ok(jf_graph_add_placeholder(graph, "x", &rows, &factors[0], &err), err);
    assert_ok(jf_graph_add_variable(graph, "w", weights, &factors[1], &err), err);
    assert_ok(jf_graph_add_node(graph, &multiply, &product, &err), err);
    assert_ok(jf_graph_add_node(graph, &leak, &y, &err), err);
    assert_ok(jf_graph_add_output(graph, "y", y, &err), err);
    jf_tensor_free(weights);
    return graph;
}

static void check_and_free(jf_graph *graph) {
    jf_session *session;
    jf_tensor *x, *y;
    float elements[] = {1, 3};
    assert_string_equal(jf_port_dim_name(jf_graph_output(graph, 0), 0), "batch");
    assert_ok(jf_session_create(graph, NULL, &session, &err), err);
    assert_ok(jf_tensor_wrap(JF_FLOAT32, 2, (int64_t[]){1, 2}, elements, &x, &err), err);
    assert_ok(jf_session_run(session, &(jf_feed){"x", x}, 1, &y, &err), err);
    assert_near(((float *)jf_tensor_data(y))[0], 2, 0);
    assert_near(((float *)jf_tensor_data(y))[1], -6, 0);
    jf_tensor_free(x);
    jf_tensor_free(y);
    jf_session_free(session);
    jf_graph_free(graph);
}

TEST(copies_and_encodings_outlive_their_graph) {
    jf_graph *graph = build(), *copy, *decoded;
    char *bytes;
    size_t size;
    assert_ok(jf_graph_copy(graph, &copy, &err), err);
    assert_ok(jf_graph_encode_onnx(graph, &bytes, &size, &err), err);
    jf_graph_truncate(graph, 1);
    assert_int_equal(jf_graph_output_count(graph), 0);
    assert_true(jf_graph_find_value(graph, "leak") == JF_NO_VALUE);
    jf_graph_free(graph);
    assert_ok(jf_graph_decode_onnx(bytes, size, &decoded, &err), err);
    jf_text_free(bytes);
    check_and_free(copy);
    check_and_free(decoded);
}

TEST(a_refused_node_changes_nothing) {
    jf_graph *graph = build();
    jf_value_id inputs[] = {0, 99}, out;
    const jf_node_spec both = {.type = "And", .name = "both", .inputs = inputs, .input_count = 2};
    assert_int_equal(jf_graph_add_node(graph, &both, &out, &err), JF_BAD_ARGUMENT);
    inputs[1] = 1;
    assert_int_equal(jf_graph_add_node(graph, &both, &out, &err), JF_BAD_MODEL);
    assert_contains(err.message, "node \"both\" (And) of float32[batch, 2], float32[2]");
    assert_int_equal(jf_graph_value_count(graph), 4);
    check_and_free(graph);
}

/* A graph with the input of build()'s, and nothing else. */
static jf_graph *start(jf_binding *x) {
    jf_graph *graph;
    const jf_value_spec rows = {JF_FLOAT32, 2, (int64_t[]){JF_FREE, 2},
                                (const char *[]){"batch", NULL}};
    x->name = "x";
    assert_ok(jf_graph_create(&graph, &err), err);
    assert_ok(jf_graph_add_placeholder(graph, "x", &rows, &x->value, &err), err);
    return graph;
}

TEST(an_included_model_may_be_freed) {
    jf_binding x[2];
    jf_value_id y;
    jf_graph *model = build(), *graph = start(x);
    x[1] = x[0];
    assert_int_equal(jf_graph_include(graph, model, NULL, x, 2, &y, &err), JF_BAD_ARGUMENT);
    assert_contains(err.message, "\"x\" is given twice");
    assert_ok(jf_graph_include(graph, model, NULL, x, 1, &y, &err), err);
    jf_graph_free(model);
    assert_int_equal(jf_graph_find_value(graph, "model/leak"), y);
    assert_ok(jf_graph_add_output(graph, "y", y, &err), err);
    check_and_free(graph);
}

TEST(a_branch_is_bound_to_values_around_it) {
    jf_binding bound[2] = {[1].name = "w"};
    jf_value_id condition, y;
    jf_tensor *yes, *weights;
    jf_graph *branch = build(), *graph = start(bound);
    uint8_t truth = 1;
    float elements[] = {2, -4};
    assert_ok(jf_tensor_wrap(JF_BOOL, 0, NULL, &truth, &yes, &err), err);
    assert_ok(jf_tensor_wrap(JF_FLOAT32, 1, (int64_t[]){2}, elements, &weights, &err), err);
    assert_ok(jf_graph_add_constant(graph, NULL, yes, &condition, &err), err);
    assert_ok(jf_graph_add_constant(graph, NULL, weights, &bound[1].value, &err), err);
    jf_body_spec body = {branch, bound, 1};
    const jf_attribute_spec branches[] = {{"then_branch", JF_ATTRIBUTE_GRAPH, &body, 1},
                                          {"else_branch", JF_ATTRIBUTE_GRAPH, &body, 1}};
    const jf_value_spec rows = {JF_FLOAT32, 2, (int64_t[]){JF_FREE, 2},
                                (const char *[]){"batch", NULL}};
    const jf_node_spec choice = {"If", NULL, &condition, 1, branches, 2, 1, &rows};
    assert_int_equal(jf_graph_add_node(graph, &choice, &y, &err), JF_UNSUPPORTED);
    body.binding_count = 2;
    assert_ok(jf_graph_add_node(graph, &choice, &y, &err), err);
    assert_ok(jf_graph_add_output(graph, "y", y, &err), err);
    jf_graph_free(branch);
    jf_tensor_free(yes);
    jf_tensor_free(weights);
    check_and_free(graph);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(copies_and_encodings_outlive_their_graph),
        cmocka_unit_test(a_refused_node_changes_nothing),
        cmocka_unit_test(an_included_model_may_be_freed),
        cmocka_unit_test(a_branch_is_bound_to_values_around_it),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
