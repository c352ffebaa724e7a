#include "analysis/counts.h"

#include <math.h>
#include <string.h>

static bool add_count(jf_text_set *names, jf_counted count, jf_report *report) {
    uint32_t number;
    if (!jf_text_set_add(names, count.name, strlen(count.name), &number))
        return false;
    if (number == report->counts.count)
        return jf_array_push(&report->counts, count);
    report->counts.items[number].amount += count.amount;
    return true;
}

bool jf_list_counts(const jf_recording *recording, jf_report *summary) {
    jf_text_set names = {0};
    bool ok = true;
    for (size_t i = 0; ok && i < recording->counts.count; i++) {
        const jf_recorded_count *count = &recording->counts.items[i];
        ok = add_count(&names,
                       (jf_counted){recording->labels.items[count->label].name, count->amount},
                       summary);
    }
    jf_text_set_free(&names);
    return ok;
}

bool jf_sum_counts_of_sources(jf_report *report) {
    jf_text_set names = {0};
    bool ok = true;
    for (size_t i = 0; i < report->sources.count; i++) {
        const jf_report *source = report->sources.items[i].summary;
        for (size_t c = 0; ok && c < source->counts.count; c++)
            ok = add_count(&names, source->counts.items[c], report);
    }
    jf_text_set_free(&names);
    return ok;
}

double jf_counted_amount(const jf_report *report, const char *name) {
    for (size_t i = 0; i < report->counts.count; i++)
        if (strcmp(report->counts.items[i].name, name) == 0)
            return report->counts.items[i].amount;
    return NAN;
}
