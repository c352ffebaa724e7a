/* A .npy file reads the same whole and row by row, and what is saved of it reads the same again. */
#include "base/size.h"
#include "map/npy_rows.h"
#include "support/fuzz.h"

static void check_rows(const jf_npy_rows *file, const jf_tensor *whole) {
    enum { ROWS_AT_ONCE = 3 };
    const size_t rows = whole->shape.rank ? (size_t)whole->shape.dims[0] : 1;
    const size_t row_bytes = jf_row_bytes(whole->type, &whole->shape);
    for (size_t first = 0; row_bytes && first < rows; first += ROWS_AT_ONCE) {
        const size_t count = JF_MIN(rows - first, ROWS_AT_ONCE);
        char *room = malloc(count * row_bytes);
        fuzz_require(room && jf_npy_rows_read(file, first, count, room, NULL) == JF_OK);
        fuzz_require(memcmp(room, (char *)whole->data + first * row_bytes, count * row_bytes) == 0);
        free(room);
    }
}

static void check_saving(const jf_tensor *tensor, const char *path) {
    jf_tensor *again;
    fuzz_require(jf_tensor_save_npy(tensor, path, NULL) == JF_OK);
    fuzz_require(jf_tensor_load_npy(path, &again, NULL) == JF_OK);
    fuzz_require(again->type == tensor->type && jf_shape_equal(&again->shape, &tensor->shape));
    fuzz_require(memcmp(again->data, tensor->data, jf_tensor_bytes(tensor)) == 0);
    jf_tensor_free(again);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    const fuzz_path path = fuzz_file("array.npy", data, size);
    jf_error err;
    jf_tensor *tensor;
    jf_npy_rows file;
    const jf_status status = fuzz_checked(jf_tensor_load_npy(path.text, &tensor, &err), &err);
    fuzz_require(fuzz_checked(jf_npy_rows_open(&file, path.text, size, &err), &err) == status);
    if (status == JF_OK) {
        check_rows(&file, tensor);
        check_saving(tensor, path.text);
    }
    jf_npy_rows_close(&file);
    jf_tensor_free(tensor);
    return 0;
}
