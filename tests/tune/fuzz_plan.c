/* A plan that is read can be written, and what is written reads back the same. */
#include "jouleflow/plan.h"
#include "jouleflow/report.h"
#include "support/fuzz.h"

static char *text_of(jf_tuned_plan *plan) {
    char *text;
    fuzz_require(jf_tuned_plan_encode(plan, &text, NULL) == JF_OK);
    jf_tuned_plan_free(plan);
    return text;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    jf_tuned_plan *plan;
    jf_error err;
    if (fuzz_checked(jf_tuned_plan_decode((const char *)data, size, &plan, &err), &err) != JF_OK)
        return 0;
    char *first = text_of(plan);
    fuzz_require(jf_tuned_plan_decode(first, strlen(first), &plan, &err) == JF_OK);
    char *second = text_of(plan);
    fuzz_require(strcmp(first, second) == 0);
    jf_text_free(first);
    jf_text_free(second);
    return 0;
}
