/* What a search found. */
#include <stdlib.h>

#include "tune/tuner.h"

const jf_tuned_plan *jf_tuning_plan(const jf_tuning *tuning) {
    return tuning->plan;
}

const jf_tune_result *jf_tuning_result(const jf_tuning *tuning, size_t index) {
    return index < tuning->results.count ? &tuning->results.items[index] : NULL;
}

const char *jf_tuning_warning(const jf_tuning *tuning, size_t index) {
    return index < tuning->warnings.count ? tuning->warnings.items[index] : NULL;
}

bool jf_tuning_is_estimated(const jf_tuning *tuning) {
    return tuning->is_estimated;
}

void jf_tuning_free(jf_tuning *tuning) {
    if (!tuning)
        return;
    jf_tuned_plan_free(tuning->plan);
    free(tuning->results.items);
    free(tuning->warnings.items);
    jf_arena_free(&tuning->arena);
    free(tuning);
}
