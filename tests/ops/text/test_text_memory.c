/* Each allocation of each text operator fails in turn. */
#include "ops/text/lone_node.h"
#include "support/folder.h"
#include "support/scarce_memory.h"
#include "support/test.h"

static const char TOKENIZER[] =
    "{\"model\": {\"unk_token\": \"?\", \"continuing_subword_prefix\": \"##\","
    "  \"max_input_chars_per_word\": 9, \"vocab\": {\"?\": 0, \"a\": 1, \"##b\": 2}},"
    " \"pre_tokenizer\": {\"type\": \"BertPreTokenizer\"},"
    " \"added_tokens\": [{\"id\": 3, \"content\": \"<s>\"}],"
    " \"post_processor\": {\"type\": \"BertProcessing\", \"cls\": [\"\", 4], \"sep\": [\"\", 5]}}";

typedef struct {
    const char *type;
    jf_attribute attributes[3];
    node_outputs wanted;
} trial;

static jf_status run_trial(trial *t, node_outputs *outputs, jf_error *err) {
    const jf_string texts[] = {string_of("Ab ab <s> a-word-of-more-than-16-bytes"),
                               string_of("É ab")},
                    path = string_of("table.csv");
    return jf_op_find(t->type)->reads_files
               ? run_lone_node(t->type, t->attributes, &path, 1, outputs, err)
               : run_lone_node(t->type, t->attributes, texts, 2, outputs, err);
}

static jf_status attempt(void *context, jf_error *err) {
    trial *t = context;
    node_outputs outputs;
    const jf_status status = run_trial(t, &outputs, err);
    for (size_t i = 0; status == JF_OK && t->wanted.items[i]; i++) {
        const jf_tensor *got = outputs.items[i], *wanted = t->wanted.items[i];
        require(
            jf_shape_equal(&got->shape, &wanted->shape) &&
                jf_elements_equal(got->type, got->data, wanted->data, jf_shape_count(&got->shape)),
            "%s gave another result", t->type);
    }
    free_outputs(&outputs);
    return status;
}

TEST(an_operator_gives_its_result_or_says_that_memory_ran_out) {
    FILE *file = fopen("table.csv", "w");
    require(file && fputs("a;b\r\n1,5;\"2\"\r\n3;4\r\n", file) >= 0 && fclose(file) == 0,
            "cannot write");
    const jf_attribute pattern = text_attribute("pattern", "(\\w)(\\w+)"),
                       header = integer_attribute("header", 1),
                       ignore_case = integer_attribute("ignore_case", 1),
                       upper = text_attribute("case_change_action", "UPPER"),
                       stop_words = {"stopwords", JF_ATTRIBUTE_TEXTS,
                                     .texts = &(jf_string){"é ab", 5}, .text_count = 1};
    trial trials[] = {
        {"jouleflow.WordPiece", .attributes = {text_attribute("tokenizer", TOKENIZER)}},
        {"jouleflow.ReadCsv", .attributes = {header}},
        {"jouleflow.ReadCsv", .attributes = {header, integer_attribute("to", JF_STRING)}},
        {.type = "jouleflow.ReadFile"},
        {.type = "jouleflow.FileHistogram"},
        {"jouleflow.FileHistogram", .attributes = {pattern, ignore_case}},
        {"jouleflow.Histogram", .attributes = {ignore_case}},
        {"jouleflow.Histogram", .attributes = {text_attribute("delimiter", " ")}},
        {"jouleflow.FindAll", .attributes = {pattern}},
        {"RegexFullMatch", .attributes = {pattern}},
        {"jouleflow.Normalize", .attributes = {upper}},
        {.type = "jouleflow.Split"},
        {.type = "jouleflow.Substrings"},
        {.type = "StringConcat"},
        {.type = "StringSplit"},
        {"StringNormalizer", .attributes = {stop_words, upper}},
    };
    for (trial *t = trials; t < trials + JF_COUNT_OF(trials); t++) {
        jf_error err;
        assert_ok(run_trial(t, &t->wanted, &err), err);
        fail_each_allocation(attempt, t);
        free_outputs(&t->wanted);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        test_in_folder(an_operator_gives_its_result_or_says_that_memory_ran_out),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
