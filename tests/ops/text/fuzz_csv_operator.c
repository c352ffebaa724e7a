/* An input is three bytes that choose the attributes, and then a file for the operators that read
 * one. */
#include "ops/text/lone_node.h"
#include "support/fuzz.h"

enum { CHOICE_BYTES = 3 };

static void read_table(jf_string path, const uint8_t choices[CHOICE_BYTES]) {
    static const jf_type types[] = {JF_FLOAT32, JF_FLOAT64, JF_INT64, JF_STRING};
    static const char *const delimiters[] = {"", "", ",", ";", "\t", " ", "|", "."};
    static const char *const marks[] = {"", "", ".", ","};
    const jf_attribute *columns = (jf_attribute[]){
        {0},
        {0},
        {"columns", JF_ATTRIBUTE_INTEGERS, .integers = (int64_t[]){-1, 1}, .integer_count = 2},
        {"column_names", JF_ATTRIBUTE_TEXTS, .texts = &(jf_string){"b", 1}, .text_count = 1}};
    jf_attribute *attributes =
        (jf_attribute[]){integer_attribute("to", types[choices[0] & 3]),
                         integer_attribute("header", choices[0] >> 2 & 1),
                         integer_attribute("empty_as_nan", choices[0] >> 3 & 1),
                         text_attribute("delimiter", delimiters[choices[1] & 7]),
                         text_attribute("decimal", marks[choices[1] >> 3 & 3]),
                         integer_attribute("skip_lines", choices[2] >> 2 & 3),
                         columns[choices[2] & 3],
                         {0}};
    node_outputs outputs;
    jf_error err;
    if (fuzz_checked(run_lone_node("jouleflow.ReadCsv", attributes, &path, 1, &outputs, &err),
                     &err) == JF_OK)
        fuzz_require(outputs.items[0]->shape.rank == 2 && outputs.items[0]->shape.dims[1] > 0);
    free_outputs(&outputs);
}

/* Two ways to count the words of a file must agree. */
static void count_words(jf_string path) {
    jf_attribute none = {0};
    node_outputs text, words = {0}, counts = {0};
    jf_error err;
    if (fuzz_checked(run_lone_node("jouleflow.ReadFile", &none, &path, 1, &text, &err), &err) ==
        JF_OK) {
        fuzz_require(
            run_lone_node("jouleflow.Split", &none, text.items[0]->data, 1, &words, &err) == JF_OK);
        fuzz_require(run_lone_node("jouleflow.FileHistogram", &none, &path, 1, &counts, &err) ==
                     JF_OK);
        int64_t total = 0;
        for (size_t i = 0; i < jf_tensor_element_count(counts.items[1]); i++)
            total += ((const int64_t *)counts.items[1]->data)[i];
        fuzz_require(total == words.items[0]->shape.dims[0]);
    }
    free_outputs(&text);
    free_outputs(&words);
    free_outputs(&counts);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    if (size < CHOICE_BYTES)
        return 0;
    const fuzz_path path = fuzz_file("table.csv", data + CHOICE_BYTES, size - CHOICE_BYTES);
    read_table(string_of(path.text), data);
    count_words(string_of(path.text));
    return 0;
}
