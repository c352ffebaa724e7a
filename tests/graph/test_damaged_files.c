/* Damaged models and arrays give a result or an error, and never a crash. */
#include "base/size.h"
#include "graph/file.h"
#include "graph/graph.h"
#include "support/model_text.h"
#include "support/test.h"

/* Few weights, so that most damage falls on the structure. */
static const char *const MODELS[] = {
    "input x 1,2,5,5; weights w 2,1,2,2; positive b 2; c = Conv x,w,b group=2 pads=1,0,1,0 "
    "strides=1,2 dilations=1,1;"
    "n = BatchNormalization c,b,b,b,b; p = AveragePool n kernel_shape=2,2 ceil_mode=1 "
    "count_include_pad=1;"
    "m = MaxPool p kernel_shape=1,2 auto_pad=SAME_UPPER; f = Flatten m axis=2; y = Gemm f,f,b "
    "transB=1; output y;",
    "indices i 2,3; weights t 2,2; ints a 1; ints b -1; ints r 0,-1,1; g = Gather t,i axis=0;"
    "s = Slice g,b,a,a,b; u = Reshape s,r; v = Squeeze u,b; w = Unsqueeze v,a; h = Shape w start=1;"
    "e = Expand w,h; c = Concat e,w axis=1; p,q = Split c axis=2; k = Transpose p perm=0,2,1;"
    "m = MatMul q,k; o = Softmax m axis=-1; y = MatMul o,q; z = ReduceSum y,a keepdims=0;"
    "l = LayerNormalization z,z axis=0; d = Cast l to=10; output d;",
};

typedef struct {
    uint8_t bytes[2048];
    size_t size;
} content;

static content read_file(const char *path) {
    jf_bytes file;
    jf_error err;
    assert_ok(jf_file_map(path, &file, &err), err);
    content copy = {.size = file.size};
    require(file.size <= sizeof copy.bytes, "the file is too large");
    memcpy(copy.bytes, file.data, file.size);
    jf_file_unmap(file);
    return copy;
}

static bool has_small_inputs(const jf_graph *graph) {
    for (size_t i = 0; i < graph->inputs.count; i++)
        for (int axis = 0; axis < graph->inputs.items[i].shape.rank; axis++)
            if (graph->inputs.items[i].shape.dims[axis] > 200)
                return false;
    return true;
}

static jf_status load_and_run(const char *path, jf_error *err) {
    jf_graph *graph;
    jf_session *session = NULL;
    jf_tensor *outputs[MODEL_MOST_PORTS] = {0};
    jf_status status = jf_graph_load_onnx(path, &graph, err);
    if (status == JF_OK)
        status = jf_session_create(
            graph, &(jf_session_options){.size = sizeof(jf_session_options), .threads = 1},
            &session, err);
    if (status == JF_OK && has_small_inputs(graph))
        status = model_run(graph, session, 2, outputs, err);
    model_free_tensors(outputs);
    jf_session_free(session);
    jf_graph_free(graph);
    return status;
}

static jf_status load_array(const char *path, jf_error *err) {
    jf_tensor *tensor;
    const jf_status status = jf_tensor_load_npy(path, &tensor, err);
    jf_tensor_free(tensor);
    return status;
}

static void check_damage(const char *path, jf_status (*use)(const char *, jf_error *)) {
    jf_error err;
    assert_ok(use(path, &err), err);
    const content whole = read_file(path);
    for (size_t size = 0; size < whole.size; size++)
        assert_int_equal(use(model_write_bytes(whole.bytes, size), &err), JF_BAD_FILE);
    static const uint8_t flips[] = {1, 2, 3, 4, 7, 8, 16, 64, 128, 255};
    for (size_t i = 0; i < whole.size * JF_COUNT_OF(flips); i++) {
        content damaged = whole;
        damaged.bytes[i % whole.size] ^= flips[i / whole.size];
        err.message[0] = '\0';
        if (use(model_write_bytes(damaged.bytes, damaged.size), &err) != JF_OK)
            assert_true(err.message[0] && !strchr(err.message, '\n'));
    }
}

TEST(models) {
    for (size_t i = 0; i < JF_COUNT_OF(MODELS); i++)
        check_damage(model_write(MODELS[i]), load_and_run);
}

TEST(arrays) {
    jf_tensor *tensor;
    jf_error err;
    const char *path = model_write_bytes("", 0);
    assert_ok(jf_tensor_create(JF_INT16, 3, (int64_t[]){2, 3, 4}, &tensor, &err), err);
    assert_ok(jf_tensor_save_npy(tensor, path, &err), err);
    jf_tensor_free(tensor);
    check_damage(path, load_array);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(models), cmocka_unit_test(arrays)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
