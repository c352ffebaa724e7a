/* Each allocation fails in turn, for a plan's file, its export, and a search. */
#include "analysis/summary.h"
#include "base/clock.h"
#include "base/size.h"
#include "graph/tensor.h"
#include "jouleflow/meter.h"
#include "jouleflow/tune.h"
#include "runtime/tuned_plan.h"
#include "support/folder.h"
#include "support/model_text.h"
#include "support/scarce_memory.h"
#include "support/test.h"

static const jf_tuned_plan settings = {
    .model_name = "a model with a long name",
    .batch = 4,
    .choices = (jf_choice[]){{"y", JF_PRECISION_INT8, JF_KERNEL_AUTO},
                             {"\xff", JF_PRECISION_FP32, JF_KERNEL_WINOGRAD}},
    .choice_count = 2,
    .results = &(jf_tune_result){"before", .batch = 1, .joules = 0.25},
    .result_count = 1};

static jf_status save_and_load(void *graph, jf_error *err) {
    jf_tuned_plan *plan, *read = NULL;
    jf_status status = jf_tuned_plan_create(&settings, graph, &plan, err);
    if (status == JF_OK)
        status = jf_tuned_plan_save(plan, "plan.json", err);
    if (status == JF_OK)
        status = jf_tuned_plan_load("plan.json", &read, err);
    if (status == JF_OK) {
        assert_string_equal(read->model_name, settings.model_name);
        assert_string_equal(read->choices[0].node, "y");
        assert_int_equal(read->choices[1].kernel, JF_KERNEL_WINOGRAD);
        assert_true(read->result_count == 1 && read->results[0].joules == 0.25);
    }
    jf_tuned_plan_free(read);
    jf_tuned_plan_free(plan);
    return status;
}

static jf_status export_in_int8(void *graph, jf_error *err) {
    jf_tuned_plan *plan, in_int8 = {.batch = 1, .precision = JF_PRECISION_INT8};
    char *note = NULL;
    jf_status status = jf_tuned_plan_create(&in_int8, graph, &plan, err);
    if (status == JF_OK)
        status = jf_tuned_plan_export(plan, graph, "tuned.onnx", &note, err);
    require(!note, "%s", note);
    jf_tuned_plan_free(plan);
    return status;
}

TEST(a_plan_is_saved_loaded_and_exported_whole_or_not_at_all) {
    jf_graph *graph =
        model_load("input x 1,32,4,4; weights w 64,32,2,2; y = Conv x,w pads=1,1,1,1; output y;");
    fail_each_allocation(save_and_load, graph);
    fail_each_allocation(export_in_int8, graph);
    jf_graph_free(graph);
}

/* So that each search is quick and takes the same course, time passes only as the clock is read,
 * and the meter, which has a test of its own, finds nothing. */
static int64_t clock_ns;

// NOLINTBEGIN(bugprone-reserved-identifier,bugprone-macro-parentheses): the linker's names
#define STAND_IN(result, name, parameters)                                                         \
    result __wrap_##name parameters;                                                               \
    result __wrap_##name parameters

STAND_IN(int, clock_gettime, (clockid_t clock, struct timespec *now)) {
    (void)clock;
    *now = jf_ns_timespec(clock_ns += 100 * JF_NS_PER_MS);
    return 0;
}

STAND_IN(jf_status, jf_meter_start,
         (const char *path, const jf_meter_options *options, jf_meter **meter, jf_error *err)) {
    (void)path, (void)options, (void)err;
    *meter = NULL;
    return JF_OK;
}

STAND_IN(jf_status, jf_meter_stop, (jf_meter * meter, jf_report **report, jf_error *err)) {
    (void)meter;
    *report = calloc(1, sizeof **report);
    return *report ? JF_OK : jf_fail_memory(err);
}
// NOLINTEND(bugprone-reserved-identifier,bugprone-macro-parentheses)

static jf_status search(void *graph, jf_error *err) {
    static float rows[4 * 32];
    for (size_t i = 0; i < JF_COUNT_OF(rows); i++)
        rows[i] = sinf((float)(i * i));
    const jf_tensor x = {JF_FLOAT32, {2, {4, 32}}, .data = rows};
    const jf_tune_options options = {sizeof options, JF_GOAL_THROUGHPUT, .time_limit_s = 200,
                                     .devices = 1U << JF_DEVICE_CPU, .threads = 1};
    jf_tuning *tuning;
    char *text = NULL;
    jf_status status = jf_tune(graph, &(jf_feed){"x", &x}, 1, &options, &tuning, err);
    if (status == JF_OK)
        status = jf_tuning_format(tuning, NULL, &text, err);
    if (status == JF_OK)
        require(strstr(text, "2 held-out samples") && !strstr(text, "no time to try the operators"),
                "%s", text);
    jf_text_free(text);
    jf_tuning_free(tuning);
    return status;
}

TEST(a_search_ends_with_a_plan_or_says_that_memory_ran_out) {
    jf_graph *graph = model_load("input x n,32; weights w 32,32; y = MatMul x,w; output y;");
    setenv("JOULEFLOW_ISA", "avx2", 1);
    fail_each_allocation(search, graph);
    jf_graph_free(graph);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        test_in_folder(a_plan_is_saved_loaded_and_exported_whole_or_not_at_all),
        cmocka_unit_test(a_search_ends_with_a_plan_or_says_that_memory_ran_out),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
