/* The engine's main paths, with each allocation failing in turn. */
#include <glob.h>

#include "base/size.h"
#include "graph/graph.h"
#include "jouleflow/jouleflow.h"
#include "support/folder.h"
#include "support/model_text.h"
#include "support/scarce_memory.h"
#include "support/test.h"

/* The fuzzer's seeds have subgraphs, functions, sequences, strings and all the kinds of fusion. */
static const char *const MODELS[] = {"loop_and_branch", "scan",         "functions",
                                     "sequences",       "convolutions", "transformer",
                                     "quantized",       "microsoft",    "own_operators"};

typedef struct {
    char path[4096];
    jf_graph *graph;
    jf_fingerprint fingerprint;
    jf_feed feeds[MODEL_MOST_PORTS];
    jf_tensor *wanted[MODEL_MOST_PORTS];
    jf_session_options options;
} model;

static jf_tensor *make_input(const jf_port *port) {
    jf_shape shape = port->shape;
    for (int axis = 0; axis < shape.rank; axis++)
        shape.dims[axis] = shape.dims[axis] == JF_FREE ? 1 : shape.dims[axis];
    jf_tensor *tensor;
    jf_error err;
    assert_ok(jf_tensor_create(port->type, shape.rank, shape.dims, &tensor, &err), err);
    for (size_t i = 0; port->type == JF_FLOAT32 && i < jf_shape_count(&shape); i++)
        ((float *)tensor->data)[i] = (float)(i % 5) - 1;
    if (port->type == JF_STRING)
        assert_ok(jf_tensor_set_string(tensor, 0, "b,a,b", 5, &err), err);
    return tensor;
}

static void open_model(model *m, const char *name, jf_precision precision) {
    jf_session *session;
    jf_error err;
    *m = (model){.options = {sizeof m->options, .threads = 1, .precision = precision}};
    snprintf(m->path, sizeof m->path, "%s/%s.onnx", MODELS_FOLDER, name);
    assert_ok(jf_graph_load_onnx(m->path, &m->graph, &err), err);
    assert_ok(jf_graph_fingerprint(m->graph, &m->fingerprint, &err), err);
    const size_t count = m->graph->inputs.count;
    for (size_t i = 0; i < count; i++)
        m->feeds[i] =
            (jf_feed){m->graph->inputs.items[i].name, make_input(&m->graph->inputs.items[i])};
    assert_ok(jf_session_create(m->graph, &m->options, &session, &err), err);
    assert_ok(jf_session_run(session, m->feeds, count, m->wanted, &err), err);
    jf_session_free(session);
}

static void close_model(model *m) {
    for (size_t i = 0; i < MODEL_MOST_PORTS; i++)
        jf_tensor_free((jf_tensor *)m->feeds[i].tensor);
    model_free_tensors(m->wanted);
    jf_graph_free(m->graph);
}

static void check_and_free(const model *m, jf_status status, jf_tensor **outputs) {
    for (size_t i = 0; i < m->graph->outputs.count; i++) {
        const jf_tensor *got = outputs[i], *want = m->wanted[i];
        require(status != JF_OK ? !got
                                : jf_shape_equal(&got->shape, &want->shape) &&
                                      jf_elements_equal(want->type, got->data, want->data,
                                                        jf_shape_count(&want->shape)),
                "output %zu of %s is wrong", i, m->path);
    }
    model_free_tensors(outputs);
}

static jf_status load(void *context, jf_error *err) {
    const model *m = context;
    jf_graph *graph;
    jf_fingerprint fingerprint;
    JF_TRY(jf_graph_load_onnx(m->path, &graph, err));
    const jf_status status = jf_graph_fingerprint(graph, &fingerprint, err);
    jf_graph_free(graph);
    JF_TRY(status);
    assert_string_equal(fingerprint.text, m->fingerprint.text);
    return JF_OK;
}

/* A session that has failed a run still gives the right result in the next. */
static jf_status run(void *context, jf_error *err) {
    const model *m = context;
    jf_session *session;
    jf_tensor *outputs[MODEL_MOST_PORTS] = {0};
    JF_TRY(jf_session_create(m->graph, &m->options, &session, err));
    jf_status status = JF_NO_MEMORY;
    for (int tries = 0; tries < 2 && status != JF_OK; tries++) {
        status = jf_session_run(session, m->feeds, m->graph->inputs.count, outputs, err);
        check_and_free(m, status, outputs);
    }
    jf_session_free(session);
    return status;
}

TEST(loading_and_running) {
    for (size_t i = 0; i < JF_COUNT_OF(MODELS); i++) {
        model m;
        open_model(&m, MODELS[i], JF_PRECISION_FP32);
        fail_each_allocation(load, &m);
        fail_each_allocation(run, &m);
        close_model(&m);
    }
}

TEST(running_with_checks_against_fp32) {
    model m;
    open_model(&m, "transformer", JF_PRECISION_INT16);
    m.options.check_share = 1;
    fail_each_allocation(run, &m);
    close_model(&m);
}

static jf_status map(void *context, jf_error *err) {
    const model *m = context;
    jf_session *session;
    jf_tensor *outputs[2][MODEL_MOST_PORTS] = {0};
    jf_map_item items[2];
    for (size_t i = 0; i < 2; i++)
        items[i] = (jf_map_item){m->feeds, m->graph->inputs.count, .outputs = outputs[i]};
    JF_TRY(jf_session_create(m->graph, &m->options, &session, err));
    const jf_status status = jf_session_map(session, items, 2, 2, err);
    for (size_t i = 0; i < 2; i++) {
        check_and_free(m, items[i].status, outputs[i]);
        jf_text_free(items[i].message);
    }
    jf_session_free(session);
    return status;
}

TEST(mapping) {
    model m;
    open_model(&m, "scan", JF_PRECISION_FP32);
    fail_each_allocation(map, &m);
    close_model(&m);
}

/* The model of a loop and a branch, on its input times a variable and plus a constant. */
static jf_status add_parts(jf_graph *graph, const model *m, jf_error *err) {
    const jf_value_spec rows = {JF_FLOAT32, 2, (int64_t[]){JF_FREE, 2},
                                (const char *[]){"n", NULL}};
    jf_value_id operands[2], outputs[2];
    const jf_node_spec multiply = {.type = "Mul", .inputs = operands, .input_count = 2},
                       add = {.type = "Add", .inputs = operands, .input_count = 2};
    JF_TRY(jf_graph_add_placeholder(graph, "x", &rows, &operands[0], err));
    JF_TRY(jf_graph_add_variable(graph, "v", m->feeds[0].tensor, &operands[1], err));
    JF_TRY(jf_graph_add_node(graph, &multiply, &operands[0], err));
    JF_TRY(jf_graph_add_constant(graph, NULL, m->feeds[0].tensor, &operands[1], err));
    JF_TRY(jf_graph_add_node(graph, &add, &operands[0], err));
    JF_TRY(jf_graph_add_output(graph, "sum", operands[0], err));
    assert_string_equal(jf_port_format(jf_graph_output(graph, 0)).text, "float32[n, 2]");
    JF_TRY(
        jf_graph_include(graph, m->graph, NULL, &(jf_binding){"x", operands[0]}, 1, outputs, err));
    return jf_graph_add_output(graph, "y", outputs[0], err);
}

static jf_status build(void *context, jf_error *err) {
    jf_graph *graph, *copy = NULL;
    char *picture = NULL;
    JF_TRY(jf_graph_create(&graph, err));
    jf_status status = add_parts(graph, context, err);
    if (status == JF_OK)
        status = jf_graph_copy(graph, &copy, err);
    if (status == JF_OK)
        status = jf_graph_format_dot(copy, &picture, err);
    if (status == JF_OK)
        assert_contains(picture, "Loop");
    jf_text_free(picture);
    jf_graph_free(graph);
    jf_graph_free(copy);
    return status;
}

TEST(building) {
    model m;
    open_model(&m, "loop_and_branch", JF_PRECISION_FP32);
    fail_each_allocation(build, &m);
    close_model(&m);
}

static jf_status save(void *context, jf_error *err) {
    const model *m = context;
    jf_tensor *array;
    JF_TRY(jf_graph_save_onnx(m->graph, m->path, err));
    JF_TRY(load(context, err));
    JF_TRY(jf_tensor_save_npy(m->wanted[0], "array.npy", err));
    JF_TRY(jf_tensor_load_npy("array.npy", &array, err));
    assert_memory_equal(array->data, m->wanted[0]->data, jf_tensor_bytes(m->wanted[0]));
    jf_tensor_free(array);
    return JF_OK;
}

TEST(saving) {
    model m;
    open_model(&m, "loop_and_branch", JF_PRECISION_FP32);
    strcpy(m.path, "saved.onnx");
    fail_each_allocation(save, &m);
    glob_t drafts;
    assert_int_equal(glob(".*.part", 0, NULL, &drafts), GLOB_NOMATCH);
    close_model(&m);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(loading_and_running), cmocka_unit_test(running_with_checks_against_fp32),
        cmocka_unit_test(mapping), cmocka_unit_test(building), test_in_folder(saving)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
