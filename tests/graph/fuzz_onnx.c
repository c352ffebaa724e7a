/* Loads a model, runs it, and then draws it, saves it and builds it again inside another graph.
 * onnx_seeds.py writes seeds for most operators. */
#include <errno.h>

#include "base/hash.h"
#include "graph/graph.h"
#include "jouleflow/jouleflow.h"
#include "ops/numbers.h"
#include "support/fuzz.h"

enum { MOST_PORTS = 16, MOST_INPUT_ELEMENTS = 4096, MOST_TENSOR_BYTES = 1 << 20 };

/* Large tensors only slow the search down. The linker's --wrap sends their allocations here. */
// NOLINTBEGIN(bugprone-reserved-identifier)
int __real_posix_memalign(void **memory, size_t alignment, size_t bytes);
int __wrap_posix_memalign(void **memory, size_t alignment, size_t bytes);
int __wrap_posix_memalign(void **memory, size_t alignment, size_t bytes) {
    return bytes > MOST_TENSOR_BYTES ? ENOMEM : __real_posix_memalign(memory, alignment, bytes);
}
// NOLINTEND(bugprone-reserved-identifier)

/* NULL if it would be large. */
static jf_tensor *make_input(const jf_port *port, int64_t free_size) {
    jf_shape shape = {.rank = port->shape.rank == JF_FREE ? 1 : port->shape.rank};
    for (int axis = 0; axis < shape.rank; axis++)
        shape.dims[axis] = jf_port_dim(port, axis) == JF_FREE ? free_size : port->shape.dims[axis];
    jf_tensor *tensor;
    if (jf_shape_check(&shape, NULL) != JF_OK || jf_shape_count(&shape) > MOST_INPUT_ELEMENTS)
        return NULL;
    fuzz_require(jf_tensor_create(port->type, shape.rank, shape.dims, &tensor, NULL) == JF_OK);
    const size_t count = jf_shape_count(&shape);
    int64_t numbers[MOST_INPUT_ELEMENTS];
    for (size_t i = 0; i < count; i++) {
        numbers[i] = (int64_t)(i + 1) % 3;
        if (port->type == JF_STRING)
            ((jf_string *)tensor->data)[i] = (jf_string){"a, b", (size_t)numbers[i] * 2};
    }
    if (port->type != JF_STRING)
        jf_convert(JF_INT64, numbers, count, port->type, tensor->data);
    return tensor;
}

static void run(const jf_graph *graph, jf_session *session, int64_t free_size) {
    jf_feed feeds[MOST_PORTS];
    jf_tensor *outputs[MOST_PORTS];
    jf_error err;
    for (size_t i = 0; i < graph->inputs.count; i++)
        feeds[i] =
            (jf_feed){graph->inputs.items[i].name, make_input(&graph->inputs.items[i], free_size)};
    fuzz_checked(jf_session_run(session, feeds, graph->inputs.count, outputs, &err), &err);
    for (size_t i = 0; i < graph->outputs.count; i++)
        jf_tensor_free(outputs[i]);
    for (size_t i = 0; i < graph->inputs.count; i++)
        jf_tensor_free((jf_tensor *)feeds[i].tensor);
}

/* The bits of chance pick the options, so an input always takes the same path. */
static void run_twice(const jf_graph *graph, uint64_t chance) {
    const jf_session_options options = {.size = sizeof options,
                                        .threads = 1,
                                        .no_fusion = chance % 4 == 0,
                                        .precision = (jf_precision)(chance / 4 % 4 % 3),
                                        .no_monitor = chance / 16 % 4 != 0,
                                        .check_share = 1,
                                        .max_rounds = 20};
    jf_session *session;
    jf_error err;
    if (fuzz_checked(jf_session_create(graph, &options, &session, &err), &err) != JF_OK)
        return;
    run(graph, session, 2);
    run(graph, session, (int64_t)(chance / 64 % 4));
    jf_session_free(session);
}

static void write_out(const jf_graph *graph) {
    jf_error err;
    jf_graph *again = NULL;
    jf_fingerprint fingerprint;
    char *text;
    size_t size;
    fuzz_checked(jf_graph_fingerprint(graph, &fingerprint, &err), &err);
    fuzz_checked(jf_graph_format_dot(graph, &text, &err), &err);
    free(text);
    if (fuzz_checked(jf_graph_encode_onnx(graph, &text, &size, &err), &err) == JF_OK)
        fuzz_checked(jf_graph_decode_onnx(text, size, &again, &err), &err);
    jf_graph_free(again);
    free(text);
}

static void include(const jf_graph *model) {
    jf_graph *graph;
    jf_binding bindings[MOST_PORTS];
    jf_value_id outputs[MOST_PORTS];
    jf_error err;
    jf_status status = jf_graph_create(&graph, &err);
    for (size_t i = 0; status == JF_OK && i < model->inputs.count; i++) {
        const jf_port *port = &model->inputs.items[i];
        const jf_value_spec spec = {port->type, port->shape.rank, port->shape.dims,
                                    port->dim_names};
        bindings[i].name = port->name;
        status = jf_graph_add_placeholder(graph, port->name, &spec, &bindings[i].value, &err);
    }
    if (status == JF_OK)
        status = jf_graph_include(graph, model, NULL, bindings, model->inputs.count, outputs, &err);
    if (fuzz_checked(status, &err) == JF_OK &&
        jf_graph_add_output(graph, "result", outputs[0], &err) == JF_OK)
        write_out(graph);
    jf_graph_free(graph);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static int has_external_data;
    if (!has_external_data++)
        fuzz_file("weights", (float[64]){1, 2, 3}, sizeof(float[64]));
    jf_graph *graph;
    jf_error err;
    const fuzz_path path = fuzz_file("model.onnx", data, size);
    if (fuzz_checked(jf_graph_load_onnx(path.text, &graph, &err), &err) != JF_OK)
        return 0;
    if (graph->inputs.count <= MOST_PORTS && graph->outputs.count <= MOST_PORTS) {
        run_twice(graph, jf_hash_bytes(data, size));
        write_out(graph);
        include(graph);
    }
    jf_graph_free(graph);
    return 0;
}
