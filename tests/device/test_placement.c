/* Which steps go to a device, on a stand-in back end. */
#include <dlfcn.h>

#include "base/line.h"
#include "device/backend.h"
#include "runtime/session.h"
#include "support/model_text.h"
#include "support/test.h"

#define PLUGIN "JOULEFLOW_CUDA_PLUGIN"
#define PORTS "input x n,6; weights w 6,6; weights v 6,6; weights b 6; output y;"
#define CHAIN PORTS "p = MatMul x,w; r = Relu p; t = Add r,b; y = MatMul t,v;"

/* A stretch is in brackets, after and before the counts of what is copied to it and from it. */
static const struct placement_case {
    const char *text, *steps, *on_cpu;
} CASES[] = {
    {CHAIN, "1[MatMul+Relu Add MatMul]1", NULL},
    {PORTS "p = MatMul x,w; s = Sin p; y = MatMul s,v;", "1[MatMul]1 Sin 1[MatMul]1",
     "Sin (\"s\")"},
    /* The library has commands for these two, but the back end does not. */
    {PORTS "a = Softmax x; p = MatMul a,w; y = Mul p,x;", "Softmax 1[MatMul]1 Mul",
     "Softmax (\"a\"); Mul (\"y\")"},
    /* What the device does not wait for does not break its stretch. */
    {PORTS "p = MatMul x,w; s = Sin p; c = Cos x; q = MatMul p,v; y = Add q,c; output s;",
     "Cos 2[MatMul MatMul+Add]2 Sin", "Cos (\"c\"); Sin (\"s\")"},
    /* A sum alone is not worth the trip. */
    {PORTS "a = Add x,b; s = Sin a; p = MatMul s,w; c = Cos p; y = Add c,p;",
     "Add Sin 1[MatMul]1 Cos Add", "Add (\"a\", \"y\"); Sin (\"s\"); Cos (\"c\")"},
    {PORTS "a = Sin x; c = Sin a; d = Sin c; e = Sin d; y = Sin e;", "Sin Sin Sin Sin Sin",
     "Sin (\"a\", \"c\", \"d\" and 2 more)"},
    /* Views cost nothing on either side. */
    {PORTS "ints flat -1; ints rows -1,6; f = Reshape x,flat; r = Reshape f,rows; p = MatMul r,w;"
           "y = Reshape p,flat; output p; output r;",
     "1[MatMul]2", NULL},
    {PORTS "p = MatMul x,w; q = MatMul p,v; r = MatMul q,w; s = MatMul r,v; j = Concat p,s axis=0;"
           "y = Transpose j;",
     "1[MatMul MatMul MatMul MatMul Concat Transpose]1", NULL},
};

static jf_session *open_session(const jf_graph *graph, jf_session_options options) {
    jf_session *session;
    jf_error err;
    options.size = sizeof options;
    options.threads = 1;
    setenv(PLUGIN, STAND_IN, 1);
    assert_ok(jf_session_create(graph, &options, &session, &err), err);
    return session;
}

static void check_against_cpu(const jf_graph *graph, jf_session *session, const char *text,
                              int64_t rows) {
    jf_graph *fresh = model_load(text);
    jf_session *cpu = open_session(fresh, (jf_session_options){0});
    jf_tensor *got[MODEL_MOST_PORTS] = {0}, *want[MODEL_MOST_PORTS] = {0};
    jf_error err;
    assert_ok(model_run(graph, session, rows, got, &err), err);
    assert_ok(model_run(fresh, cpu, rows, want, &err), err);
    for (size_t i = 0; i < graph->outputs.count; i++)
        for (size_t j = 0; j < jf_tensor_element_count(want[i]); j++)
            assert_near(((float *)got[i]->data)[j], ((float *)want[i]->data)[j], 1e-4);
    model_free_tensors(got);
    model_free_tensors(want);
    jf_session_free(cpu);
    jf_graph_free(fresh);
}

static const jf_plan *first_plan(const jf_session *session) {
    return session->threaded.runner->stages[0].cache->plans[0].schedule.plan;
}

static void describe_steps(const jf_plan *plan, jf_line steps) {
    for (size_t s = 0; s < plan->steps.count; s++) {
        const jf_step *step = plan->steps.items[s];
        if (!jf_step_runs(step))
            continue;
        jf_line_append(steps, "%s%s", *steps ? " " : "", step->members ? "" : step->type);
        if (!step->members)
            continue;
        jf_line_append(steps, "%zu[", step->input_count);
        for (size_t m = 0; m < step->member_count; m++)
            jf_line_append(steps, "%s%s", m ? " " : "", step->members[m]->type);
        jf_line_append(steps, "]%zu", step->output_count);
    }
}

TEST(steps_go_where_they_should_and_the_rest_are_named) {
    for (const struct placement_case *c = CASES; c < CASES + JF_COUNT_OF(CASES); c++) {
        jf_graph *graph = model_load(c->text);
        jf_session *session = open_session(graph, (jf_session_options){.device = JF_DEVICE_CUDA});
        for (int64_t rows = 20; rows >= 0; rows -= 10)
            check_against_cpu(graph, session, c->text, rows);
        const jf_plan *plan = first_plan(session);
        jf_line steps = "", warning = "";
        describe_steps(plan, steps);
        assert_string_equal(steps, c->steps);
        if (c->on_cpu)
            jf_line_append(warning, "these operators ran on the CPU, not on a stand-in: %s",
                           c->on_cpu);
        assert_string_equal(plan->warning ? plan->warning : "", warning);
        jf_session_free(session);
        jf_graph_free(graph);
    }
}

TEST(each_member_has_its_own_precision_and_time) {
    jf_graph *graph = model_load(CHAIN);
    const jf_choice lacking = {.node = "y", .precision = JF_PRECISION_BF16};
    jf_session *session = open_session(graph, (jf_session_options){.device = JF_DEVICE_CUDA,
                                                                   .precision = JF_PRECISION_TF32,
                                                                   .choices = &lacking,
                                                                   .choice_count = 1});
    check_against_cpu(graph, session, CHAIN, 3);
    const jf_step *stretch = first_plan(session)->steps.items[0];
    assert_int_equal(stretch->members[0]->precision, JF_PRECISION_TF32);
    assert_int_equal(stretch->members[2]->precision, JF_PRECISION_FP32);
    float x[3 * 6] = {0}, y[3 * 6];
    stretch->inputs[0]->data = x;
    stretch->outputs[0]->data = y;
    memset(stretch->members_ns, 0, 3 * sizeof(int64_t));
    jf_error err;
    assert_ok(stretch->op->run(stretch, &(jf_context){.is_timed = true}, &err), err);
    assert_memory_equal(stretch->members_ns, ((int64_t[]){1, 2, 3}), 3 * sizeof(int64_t));
    assert_near(jf_backend_peak(session->backend, JF_PRECISION_TF32), 5e12, 0);
    assert_true(isnan(jf_backend_peak(session->backend, JF_PRECISION_FP32)));
    jf_session_free(session);
    jf_graph_free(graph);
}

TEST(plans_share_their_weights) {
    void *library = dlopen(STAND_IN, RTLD_NOW);
    require(library, "%s", dlerror());
    int *uploads = dlsym(library, "stand_in_uploads"),
        *releases = dlsym(library, "stand_in_releases");
    *uploads = *releases = 0;
    jf_graph *graph = model_load(CHAIN);
    jf_session *session = open_session(graph, (jf_session_options){.device = JF_DEVICE_CUDA});
    for (int64_t rows = 1; rows <= JF_CACHED_PLANS + 3; rows++)
        check_against_cpu(graph, session, CHAIN, rows);
    assert_int_equal(*uploads, 3);
    jf_session_free(session);
    assert_int_equal(*releases, 3);
    jf_graph_free(graph);
    dlclose(library);
}

/* With few rows the product is folded on the CPU, which packs its weights. With many it is not. */
TEST(weights_that_the_cpu_has_packed_are_still_there_for_the_device) {
    const char *text = "input x n,128; weights one 1; weights w 128,128; s = Shape x;"
                       "e = Expand one,s; p = MatMul e,w; y = Add p,x; output y;";
    jf_graph *graph = model_load(text);
    jf_session *session =
        open_session(graph, (jf_session_options){.device = JF_DEVICE_CUDA, .consumes_graph = true});
    check_against_cpu(graph, session, text, 2);
    check_against_cpu(graph, session, text, 520);
    jf_session_free(session);
    jf_graph_free(graph);
}

static void check_refusal(const char *path, const char *cause) {
    jf_backend *backend;
    jf_error err;
    setenv(PLUGIN, path, 1);
    assert_int_equal(jf_backend_open(JF_DEVICE_CUDA, &backend, &err), JF_UNAVAILABLE);
    assert_null(backend);
    assert_contains(err.message, cause);
}

TEST(it_says_what_is_wrong_with_a_plug_in) {
    check_refusal("", "the CUDA plug-in is missing");
    check_refusal("", "JF_CUDA=ON");
    check_refusal("absent.so", "names absent.so, which is missing");
    check_refusal(model_write(CHAIN), "cannot be loaded");
    setenv("STAND_IN_IS_NEWER", "1", 1);
    check_refusal(STAND_IN, "is not a plug-in for this release");
    unsetenv("STAND_IN_IS_NEWER");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(steps_go_where_they_should_and_the_rest_are_named),
        cmocka_unit_test(each_member_has_its_own_precision_and_time),
        cmocka_unit_test(plans_share_their_weights),
        cmocka_unit_test(weights_that_the_cpu_has_packed_are_still_there_for_the_device),
        cmocka_unit_test(it_says_what_is_wrong_with_a_plug_in),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
