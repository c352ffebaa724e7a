#include "base/size.h"
#include "graph/graph.h"
#include "runtime/tuned_plan.h"
#include "support/folder.h"
#include "support/model_text.h"
#include "support/test.h"

static const char MODEL[] = "input x 1,16; weights w 16,16; y = MatMul x,w; output y;";

static const jf_choice choices[] = {{"y", JF_PRECISION_INT8, JF_KERNEL_AUTO},
                                    {"\xff\"\n", JF_PRECISION_FP32, JF_KERNEL_WINOGRAD}};
static const jf_tuned_plan settings = {.model_name = "caf\xe9.onnx",
                                       .goal = JF_GOAL_LATENCY,
                                       .max_error = 0.05,
                                       .error = 1.0 / 3,
                                       .service_error = INFINITY,
                                       .threads = 2,
                                       .batch = 8,
                                       .choices = choices,
                                       .choice_count = 2};

static jf_tuned_plan *plan_for(const jf_graph *graph) {
    jf_tuned_plan *plan;
    jf_error err;
    assert_ok(jf_tuned_plan_create(&settings, graph, &plan, &err), err);
    return plan;
}

TEST(a_saved_plan_comes_back_the_same) {
    jf_graph *graph = model_load(MODEL);
    jf_tuned_plan *plan = plan_for(graph), *read;
    jf_error err;
    assert_ok(jf_tuned_plan_save(plan, "plan.json", &err), err);
    jf_tuned_plan_free(plan);
    assert_ok(jf_tuned_plan_load("plan.json", &read, &err), err);
    assert_string_equal(read->model_name, "caf?.onnx");
    assert_string_equal(read->gpu, "");
    assert_true(read->goal == JF_GOAL_LATENCY && read->threads == 2 && read->batch == 8);
    assert_true(read->max_error == 0.05 && read->error == 1.0 / 3 && isinf(read->service_error));
    assert_int_equal(read->choice_count, 2);
    assert_string_equal(read->choices[1].node, choices[1].node);
    assert_int_equal(read->choices[1].kernel, JF_KERNEL_WINOGRAD);
    jf_line warning = "stale";
    assert_ok(jf_tuned_plan_check(read, graph, "", warning, &err), err);
    assert_string_equal(warning, "");
    jf_tuned_plan_free(read);
    jf_graph_free(graph);
}

TEST(another_model_is_refused_and_other_hardware_gets_a_warning) {
    jf_graph *graph = model_load(MODEL);
    jf_graph *other = model_load("input x 1,16; positive w 16,16; y = MatMul x,w; output y;");
    jf_tuned_plan *plan = plan_for(graph);
    jf_error err;
    jf_line warning;
    assert_int_equal(jf_tuned_plan_check(plan, other, "", warning, &err), JF_BAD_ARGUMENT);
    assert_contains(err.message, "the plan is for another model: \"caf?.onnx\"");
    assert_ok(jf_tuned_plan_check(plan, graph, "H100", warning, &err), err);
    assert_contains(warning, "and the GPU H100, so");
    plan->cpu = "Z\n80";
    plan->cpu_count = 1;
    assert_ok(jf_tuned_plan_check(plan, graph, "", warning, &err), err);
    assert_contains(warning, "The plan was tuned on 1 CPU (Z?80) but runs on ");
    jf_tuned_plan_free(plan);
    jf_graph_free(other);
    jf_graph_free(graph);
}

TEST(a_damaged_plan_is_refused_or_read) {
    jf_graph *graph = model_load(MODEL);
    jf_tuned_plan *plan = plan_for(graph), *read;
    jf_error err;
    char *text;
    assert_ok(jf_tuned_plan_encode(plan, &text, &err), err);
    const size_t size = strlen(text);
    for (size_t i = 0; i + 1 < size; i++) {
        assert_int_equal(jf_tuned_plan_decode(text, i, &read, NULL), JF_BAD_FILE);
        const char kept = text[i];
        text[i] = '0';
        const jf_status status = jf_tuned_plan_decode(text, size, &read, NULL);
        assert_int_equal(status == JF_OK, read != NULL);
        jf_tuned_plan_free(read);
        text[i] = kept;
    }
    free(text);
    plan->batch = 0;
    assert_int_not_equal(jf_tuned_plan_save(plan, "plan.json", &err), JF_OK);
    assert_contains(err.message, "\"batch\" must be");
    assert_int_not_equal(access("plan.json", F_OK), 0);
    jf_tuned_plan_free(plan);
    jf_graph_free(graph);
}

/* Models from text have none, and the writer needs them. */
static void give_attributes_kinds(jf_node *node) {
    for (size_t i = 0; i < node->attribute_count; i++) {
        jf_attribute *a = &node->attributes[i];
        a->kind = a->integer_count > 1 ? JF_ATTRIBUTE_INTEGERS
                  : a->real != 0       ? JF_ATTRIBUTE_REAL
                                       : JF_ATTRIBUTE_INTEGER;
    }
}

/* The Python tests judge the results. This runs the same forms, and wrong ones, under ASan. */
TEST(any_model_is_exported) {
    static const char *const nodes[] = {
        "c = Conv x,w,b pads=1,1,1,1; y = BatchNormalization c,b,b,b,b;",
        "c = Conv x,w; y = BatchNormalization c,b,b,w,b;",
        "y = Conv x,w strides=2;",
        "y = Conv x,w dilations=0,0 group=0;",
        "y = Conv x,m;",
        "t = Transpose w; y = MatMul x,t;",
        "t = Transpose m; y = Gemm x,t,b transA=1 beta=2.0;",
        "y = MatMul x,b;",
        "y = MatMul x;",
    };
    for (size_t i = 0; i < 4 * JF_COUNT_OF(nodes); i++) {
        jf_line text = "";
        jf_line_append(text, "opset %d; input x 1,32,4,4; weights w 64,32,3,3; positive b 64; ",
                       i % 2 ? 9 : 20);
        jf_line_append(text, "weights m 256,256; %s output y;", nodes[i / 4]);
        jf_graph *graph = model_load(text), *exported;
        give_attributes_kinds(&graph->nodes.items[0]);
        give_attributes_kinds(&graph->nodes.items[graph->nodes.count - 1]);
        jf_tuned_plan *plan = plan_for(graph);
        plan->choice_count = 0;
        plan->precision = i % 4 < 2 ? JF_PRECISION_INT8 : JF_PRECISION_FP16;
        char *note;
        jf_error err;
        assert_ok(jf_tuned_plan_export(plan, graph, "tuned.onnx", &note, &err), err);
        assert_ok(jf_graph_load_onnx("tuned.onnx", &exported, &err), err);
        assert_true(i >= 4 || (!note && exported->nodes.count > graph->nodes.count));
        free(note);
        jf_graph_free(exported);
        jf_tuned_plan_free(plan);
        jf_graph_free(graph);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        test_in_folder(a_saved_plan_comes_back_the_same),
        test_in_folder(another_model_is_refused_and_other_hardware_gets_a_warning),
        test_in_folder(a_damaged_plan_is_refused_or_read),
        test_in_folder(any_model_is_exported),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
