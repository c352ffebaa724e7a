#include "analysis/metrics.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "analysis/statistics.h"
#include "base/size.h"
#include "record/metric_values.h"

static bool ends_in_word(const char *name, const char *const *words, size_t count) {
    const char *last = strchr(name, '\0');
    while (last > name && !strchr(" _-/.", last[-1]))
        last--;
    for (size_t i = 0; i < count; i++)
        if (strcasecmp(last, words[i]) == 0)
            return true;
    return false;
}

/* Only the last word tells: "val_accuracy" should be high, and "accuracy_drop" should not. */
static jf_better better_by_name(const char *name) {
    static const char *const higher[] = {"accuracy", "acc", "f1", "auc", "recall", "bleu", "iou"};
    static const char *const lower[] = {"loss", "error", "perplexity", "ppl",
                                        "mse",  "rmse",  "mae",        "wer"};
    static const char *const negated[] = {"neg_", "negative"}; /* As scikit-learn's scores are. */
    for (size_t i = 0; i < JF_COUNT_OF(negated); i++)
        if (strcasestr(name, negated[i]))
            return JF_BETTER_UNKNOWN;
    return ends_in_word(name, higher, JF_COUNT_OF(higher)) ? JF_BETTER_HIGHER
           : ends_in_word(name, lower, JF_COUNT_OF(lower)) ? JF_BETTER_LOWER
                                                           : JF_BETTER_UNKNOWN;
}

static jf_better better_as_stated(const char *type) {
    return strcmp(type, JF_METRIC_HIGHER) == 0  ? JF_BETTER_HIGHER
           : strcmp(type, JF_METRIC_LOWER) == 0 ? JF_BETTER_LOWER
                                                : JF_BETTER_UNKNOWN;
}

bool jf_list_metrics(const jf_recording *recording, jf_report *summary) {
    jf_text_set names = {0};
    JF_ARRAY(int64_t) latest_ns = {0};
    bool ok = true;
    for (size_t i = 0; ok && i < recording->values.count; i++) {
        const jf_recorded_value *value = &recording->values.items[i];
        const jf_recorded_label *quantity = &recording->labels.items[value->quantity];
        const bool is_finite = strcmp(quantity->name, JF_METRIC_QUANTITY) == 0;
        if (!is_finite && strcmp(quantity->name, JF_METRIC_NOT_FINITE) != 0)
            continue;
        const char *name = recording->labels.items[value->subject].name;
        uint32_t number;
        ok = jf_text_set_add(&names, name, strlen(name), &number) &&
             (number < latest_ns.count ||
              (jf_array_push(&latest_ns, INT64_MIN) &&
               jf_array_push(&summary->metrics, (jf_metric_mean){.name = name})));
        if (!ok)
            break;
        jf_metric_mean *metric = &summary->metrics.items[number];
        if (*quantity->type)
            metric->better = better_as_stated(quantity->type);
        if (value->time_ns >= latest_ns.items[number]) {
            latest_ns.items[number] = value->time_ns;
            metric->mean = is_finite ? value->value : NAN;
        }
    }
    free(latest_ns.items);
    jf_text_set_free(&names);
    return ok;
}

typedef struct {
    const char *name;
    jf_moments values;
    unsigned stated; /* Bits 1 << jf_better. */
} metric_sum;

/* One run that diverged leaves the mean unknown, since the others alone would flatter it. */
static jf_metric_mean mean_of(const metric_sum *sum) {
    const bool higher = sum->stated >> JF_BETTER_HIGHER & 1,
               lower = sum->stated >> JF_BETTER_LOWER & 1;
    return (jf_metric_mean){.name = sum->name,
                            .runs = (int)sum->values.count,
                            .mean = sum->values.mean,
                            .deviation = jf_moments_deviation(&sum->values),
                            .better = higher && lower ? JF_BETTER_UNKNOWN
                                      : higher        ? JF_BETTER_HIGHER
                                      : lower         ? JF_BETTER_LOWER
                                                      : better_by_name(sum->name)};
}

bool jf_average_metrics(const jf_source *runs, size_t run_count, jf_arena *arena,
                        jf_metric_mean **means, size_t *count) {
    jf_text_set names = {0};
    JF_ARRAY(metric_sum) sums = {0};
    bool ok = true;
    for (const jf_source *run = runs; run < runs + run_count; run++) {
        for (size_t i = 0; ok && i < run->summary->metrics.count; i++) {
            const jf_metric_mean *last = &run->summary->metrics.items[i];
            uint32_t number;
            ok = jf_text_set_add(&names, last->name, strlen(last->name), &number) &&
                 (number < sums.count || jf_array_push(&sums, (metric_sum){.name = last->name}));
            if (!ok)
                break;
            jf_moments_add(&sums.items[number].values, last->mean);
            sums.items[number].stated |= 1U << last->better;
        }
    }
    ok = ok && JF_ARENA_FILL(arena, *means, sums.count);
    for (*count = 0; ok && *count < sums.count; ++*count)
        (*means)[*count] = mean_of(&sums.items[*count]);
    free(sums.items);
    jf_text_set_free(&names);
    return ok;
}

const jf_metric_mean *jf_find_metric(const jf_metric_mean *metrics, size_t count, const char *name,
                                     size_t likely_index) {
    for (size_t tried = 0; tried < count; tried++) {
        const jf_metric_mean *metric =
            &metrics[(JF_MIN(likely_index, count - 1) + count - tried) % count];
        if (strcmp(metric->name, name) == 0)
            return metric;
    }
    return NULL;
}
