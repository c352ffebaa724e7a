/* Sessions that threads share, and the threads of a map over files. */
#include "graph/tensor.h"
#include "jouleflow/builder.h"
#include "jouleflow/map.h"
#include "jouleflow/meter.h"
#include "support/folder.h"
#include "support/model_text.h"
#include "threads/crowd.h"

/* Its two branches may run side by side. */
static const char MODEL[] = "input x n,64; weights w 64,256; weights v 64,256; a = MatMul x,w;"
                            "b = MatMul x,v; s = Softmax a; y = Add s,b; output y;";

static jf_tensor *make_rows(int64_t count) {
    jf_tensor *x;
    jf_error err;
    assert_ok(jf_tensor_create(JF_FLOAT32, 2, (int64_t[]){count, 64}, &x, &err), err);
    for (size_t i = 0; i < jf_tensor_element_count(x); i++)
        ((float *)x->data)[i] = sinf((float)i);
    return x;
}

static jf_session *open_session(const jf_graph *graph) {
    jf_session *session;
    jf_error err;
    const jf_session_options options = {sizeof options, .threads = 3, .check_share = 0.5};
    assert_ok(jf_session_create(graph, &options, &session, &err), err);
    return session;
}

static jf_tensor *run_once(const jf_graph *graph, const jf_tensor *x) {
    jf_session *session = open_session(graph);
    jf_tensor *y;
    jf_error err;
    assert_ok(jf_session_run(session, &(jf_feed){"x", x}, 1, &y, &err), err);
    jf_session_free(session);
    return y;
}

/* Frees what it got. */
static bool is_like(jf_tensor *got, const jf_tensor *wanted) {
    bool is_same = got && jf_shape_equal(&got->shape, &wanted->shape);
    for (size_t i = 0; is_same && i < jf_tensor_element_count(got); i++)
        is_same = fabsf(((float *)got->data)[i] - ((float *)wanted->data)[i]) < 1e-3F;
    jf_tensor_free(got);
    return is_same;
}

typedef struct {
    const jf_graph *graph;
    jf_session *session;
    jf_feed feed;
    jf_tensor *wanted;
} shared_model;

static bool run_and_map(void *context) {
    const shared_model *m = context;
    jf_tensor *outputs[4] = {0};
    jf_map_item items[] = {{&m->feed, 1, .outputs = &outputs[0]},
                           {&m->feed, 1, .outputs = &outputs[1]}};
    jf_session_map(m->session, items, 2, 2, NULL);
    jf_session_run(m->session, &m->feed, 1, &outputs[2], NULL);
    jf_session *own;
    if (jf_session_create(m->graph, NULL, &own, NULL) == JF_OK)
        jf_session_run(own, &m->feed, 1, &outputs[3], NULL);
    jf_session_free(own);
    bool is_right = true;
    for (size_t i = 0; i < 4; i++)
        is_right &= is_like(outputs[i], m->wanted);
    return is_right;
}

TEST(threads_share_a_graph_and_a_session_while_a_meter_comes_and_goes) {
    jf_graph *graph = model_load(MODEL);
    jf_tensor *x = make_rows(48);
    shared_model m = {graph, open_session(graph), {"x", x}, run_once(graph, x)};
    jf_monitor *monitor = jf_session_monitor(m.session);
    crowd c = {run_and_map, .context = &m};
    crowd_start(&c);
    jf_meter *meter;
    jf_error err;
    assert_ok(jf_meter_start("run.jf", NULL, &meter, &err), err);
    crowd_await_rounds(&c, 12);
    jf_history_point points[4];
    for (jf_history_kind kind = 0; jf_history_kind_name(kind); kind++)
        jf_monitor_history(monitor, jf_monitor_whole(monitor), kind, points, 4);
    jf_monitor_reset_baselines(monitor);
    jf_monitor_flush(monitor);
    jf_meter_free(meter);
    crowd_await_rounds(&c, 4);
    crowd_stop(&c);
    jf_subject_state whole = {.size = sizeof whole};
    jf_monitor_state(monitor, jf_monitor_whole(monitor), &whole);
    assert_int_equal(whole.runs, 3 * c.rounds);
    jf_session_free(m.session);
    jf_tensor_free(m.wanted);
    jf_tensor_free(x);
    jf_graph_free(graph);
}

static jf_tensor *map_files(const char *model_path, const char *input) {
    const jf_map_options options = {sizeof options, model_path, &input, 1, "out", .threads = 3};
    jf_map_summary summary;
    jf_tensor *y;
    jf_error err;
    assert_ok(jf_map_files(&options, &summary, &err), err);
    assert_ok(jf_tensor_load_npy("out/y.npy", &y, &err), err);
    return y;
}

TEST(a_map_of_rows_gives_what_one_run_does) {
    jf_graph *graph = model_load(MODEL);
    jf_tensor *x = make_rows(300), *wanted = run_once(graph, x);
    jf_error err;
    assert_ok(jf_tensor_save_npy(x, "x.npy", &err), err);
    assert_true(is_like(map_files(model_write(MODEL), "x=x.npy"), wanted));
    jf_tensor_free(wanted);
    jf_tensor_free(x);
    jf_graph_free(graph);
}

static jf_graph *build_word_counter(void) {
    jf_graph *graph;
    jf_value_id path, outputs[2];
    const jf_attribute_spec pattern = {"pattern", JF_ATTRIBUTE_TEXT, "\\w+", 3};
    const jf_node_spec node = {"jouleflow.FileHistogram", "count", &path, 1, &pattern, 1,
                               .output_count = 2};
    jf_error err;
    assert_ok(jf_graph_create(&graph, &err), err);
    assert_ok(
        jf_graph_add_placeholder(graph, "x", &(jf_value_spec){.type = JF_STRING}, &path, &err),
        err);
    assert_ok(jf_graph_add_node(graph, &node, outputs, &err), err);
    assert_ok(jf_graph_add_output(graph, "y", outputs[1], &err), err);
    return graph;
}

TEST(threads_count_each_word_once) {
    enum { LINES = 20000 };
    FILE *file = fopen("log", "w");
    require(file, "cannot write");
    for (int i = 0; i < LINES; i++)
        fprintf(file, "%-20s %-20s\n", "every", i % 4 ? "" : "fourth");
    fclose(file);
    jf_graph *graph = build_word_counter();
    jf_error err;
    assert_ok(jf_graph_save_onnx(graph, "model.onnx", &err), err);
    jf_tensor *counts[] = {run_once(graph, &(jf_tensor){JF_STRING, .data = &(jf_string){"log", 3}}),
                           map_files("model.onnx", "x=log")};
    for (size_t i = 0; i < 2; i++) {
        assert_int_equal(jf_tensor_element_count(counts[i]), 2);
        assert_memory_equal(counts[i]->data, ((int64_t[]){LINES, LINES / 4}), 2 * sizeof(int64_t));
        jf_tensor_free(counts[i]);
    }
    jf_graph_free(graph);
}

int main(void) {
    setenv("JOULEFLOW_SYSFS", "absent", 1);
    setenv("JOULEFLOW_SKIP_SENSORS", "nvml,amdsmi", 1);
    const struct CMUnitTest tests[] = {
        test_in_folder(threads_share_a_graph_and_a_session_while_a_meter_comes_and_goes),
        test_in_folder(a_map_of_rows_gives_what_one_run_does),
        test_in_folder(threads_count_each_word_once),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
