#include <glob.h>

#include "cli/model_job.h"
#include "graph/tensor.h"
#include "support/folder.h"
#include "support/model_text.h"
#include "support/test.h"

static const char MODEL[] = "indices ids batch,seq; indices mask batch,seq; input x batch,3;"
                            "weights table 1,4; e = Gather table,ids; m = Identity mask;"
                            "y = Neg x; output e; output m; output y;";

static jf_status run_job(const char *model, const char *input, const char *dim, jf_error *err) {
    const model_job_options options = {.path = model_write(model),
                                       .inputs = &input,
                                       .input_count = input != NULL,
                                       .dims = &dim,
                                       .dim_count = dim != NULL,
                                       .outputs_folder = "out/deep"};
    model_job *job;
    jf_status status = model_job_prepare(&options, &job, err);
    if (status == JF_OK)
        status = model_job_repeat(job, 1, 0, err);
    model_job_free(job);
    return status;
}

static jf_tensor *load_saved(const char *path, const char *shape) {
    jf_tensor *tensor;
    jf_error err;
    assert_ok(jf_tensor_load_npy(path, &tensor, &err), err);
    assert_string_equal(jf_shape_format(&tensor->shape).text, shape);
    return tensor;
}

static void save_x(void) {
    float values[] = {1, 2, 3, 4, 5, 6};
    jf_tensor *x;
    jf_error err;
    assert_ok(jf_tensor_wrap(JF_FLOAT32, 2, (int64_t[]){2, 3}, values, &x, &err), err);
    assert_ok(jf_tensor_save_npy(x, "x.npy", &err), err);
    jf_tensor_free(x);
}

TEST(made_up_inputs_are_valid_indices_and_full_masks) {
    jf_error err;
    assert_ok(run_job(MODEL, NULL, NULL, &err), err);
    jf_tensor *mask = load_saved("out/deep/m.npy", "[1, 128]");
    for (size_t i = 0; i < 128; i++)
        assert_int_equal(((const int64_t *)mask->data)[i], 1);
    jf_tensor_free(mask);
}

TEST(free_dimensions_come_from_files_and_settings) {
    jf_error err;
    save_x();
    assert_ok(run_job(MODEL, "x=x.npy", "seq=5", &err), err);
    jf_tensor_free(load_saved("out/deep/e.npy", "[2, 5, 4]"));
    jf_tensor *y = load_saved("out/deep/y.npy", "[2, 3]");
    assert_near(((const float *)y->data)[5], -6, 0);
    jf_tensor_free(y);
}

TEST(made_up_shapes_suit_the_model) {
    static const char *const cases[][2] = {
        {"input x n,n; y = MatMul x,x; output y;", "[128, 128]"},
        {"input x N,C,H,W; y = Neg x; output y;", "[1, 3, 224, 224]"},
        {"input x ?,?,?,?; y = Neg x; output y;", "[1, 3, 224, 224]"},
        {"input x N,H,W,3; y = Neg x; output y;", "[1, 224, 224, 3]"},
        {"input x N,H,W,channels; y = Neg x; output y;", "[1, 224, 224, 3]"},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        jf_error err;
        assert_ok(run_job(cases[i][0], NULL, NULL, &err), err);
        jf_tensor_free(load_saved("out/deep/y.npy", cases[i][1]));
    }
}

TEST(wrong_settings_are_explained) {
    static const char *const cases[][3] = {
        {"z=x.npy", NULL, "inputs are: ids, mask, x"},
        {"x", NULL, "expected NAME=FILE.npy"},
        {"x=absent.npy", NULL, "cannot open absent.npy"},
        {"ids=x.npy", NULL, "input \"ids\" is float32, but the model takes int64"},
        {NULL, "length=3", "free dimensions are: batch, seq"},
        {NULL, "seq=-1", "must be a whole number"},
        {NULL, "seq=12x", "must be a whole number"},
        {NULL, "seq=9000000000000000", "too large"},
        {"x=x.npy", "batch=3", "an --input file makes it 2"},
    };
    save_x();
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        jf_error err;
        assert_int_not_equal(run_job(MODEL, cases[i][0], cases[i][1], &err), JF_OK);
        assert_contains(err.message, cases[i][2]);
    }
}

TEST(output_names_neither_escape_nor_collide) {
    jf_error err;
    assert_ok(run_job("input x 1; ../a = Neg x; ..%2Fa = Abs x; .. = Exp x;"
                      "output ../a; output ..%2Fa; output ..;",
                      NULL, NULL, &err),
              err);
    glob_t found;
    assert_int_equal(glob("out/deep/*.npy", GLOB_PERIOD, NULL, &found), 0);
    assert_int_equal(found.gl_pathc, 3);
    globfree(&found);
    jf_tensor_free(load_saved("out/deep/..%2Fa.npy", "[1]"));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        test_in_folder(made_up_inputs_are_valid_indices_and_full_masks),
        test_in_folder(free_dimensions_come_from_files_and_settings),
        test_in_folder(made_up_shapes_suit_the_model),
        test_in_folder(wrong_settings_are_explained),
        test_in_folder(output_names_neither_escape_nor_collide),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
