/* An input is a tokenizer.json, and then the texts to tokenize, each after a null character. */
#include "ops/text/lone_node.h"
#include "ops/text/pieces.h"
#include "support/fuzz.h"

/* The three are alike in shape, and the mask is ones and then zeros. */
static void check_rows(const node_outputs *outputs, size_t row_count) {
    const jf_shape *shape = &outputs->items[0]->shape;
    fuzz_require(shape->rank == 2 && (size_t)shape->dims[0] == row_count);
    fuzz_require(jf_shape_equal(shape, &outputs->items[1]->shape) &&
                 jf_shape_equal(shape, &outputs->items[2]->shape));
    const int64_t *ids = outputs->items[0]->data, *mask = outputs->items[1]->data;
    for (size_t i = 0; i < jf_shape_count(shape); i++)
        fuzz_require(ids[i] >= 0 && (i % (size_t)shape->dims[1] == 0 || mask[i] <= mask[i - 1]));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    jf_pieces parts = {0};
    fuzz_require(jf_split((jf_string){(const char *)data, size}, (jf_string){"", 1}, 8, &parts));
    jf_attribute attributes[] = {{"tokenizer", JF_ATTRIBUTE_TEXT, .text = parts.items[0].bytes,
                                  .text_length = parts.items[0].length},
                                 {0}};
    node_outputs outputs;
    jf_error err;
    if (fuzz_checked(run_lone_node("jouleflow.WordPiece", attributes, parts.items + 1,
                                   parts.count - 1, &outputs, &err),
                     &err) == JF_OK)
        check_rows(&outputs, parts.count - 1);
    free_outputs(&outputs);
    free(parts.items);
    return 0;
}
