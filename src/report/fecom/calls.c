#include "report/fecom/calls.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "analysis/grouping.h"

typedef struct {
    const jf_recorded_span *longest;
    double argument_calls, argument_bytes;
} label_facts;

typedef struct {
    uint64_t rank;
    const jf_recorded_span *span;
    int64_t thread_id;
} candidate;

typedef JF_ARRAY(candidate) candidates;

static int64_t length_ns(const jf_recorded_span *span) {
    return span->end_ns - span->start_ns;
}

static void study_labels(const jf_recording *recording, label_facts *labels) {
    for (size_t i = 0; i < recording->threads.count; i++) {
        const jf_recorded_thread *thread = &recording->threads.items[i];
        for (size_t s = 0; s < thread->spans.count; s++) {
            const jf_recorded_span *span = &thread->spans.items[s];
            label_facts *label = &labels[span->label];
            if (!label->longest || length_ns(span) > length_ns(label->longest))
                label->longest = span;
        }
    }
    for (size_t i = 0; i < recording->arguments.count; i++) {
        const jf_recorded_arguments *arguments = &recording->arguments.items[i];
        labels[arguments->label].argument_calls += arguments->calls;
        labels[arguments->label].argument_bytes += arguments->bytes;
    }
}

static int compare_ranks(const void *left, const void *right) {
    const uint64_t a = ((const candidate *)left)->rank, b = ((const candidate *)right)->rank;
    return (a < b) - (a > b);
}

/* Returns the rank that a later call must beat. */
static uint64_t keep_best(candidates *best, size_t most_calls) {
    if (best->count <= most_calls)
        return 0;
    qsort(best->items, best->count, sizeof *best->items, compare_ranks);
    best->count = most_calls;
    return best->items[most_calls - 1].rank;
}

static bool find_best(const jf_recording *recording, const label_facts *labels, size_t most_calls,
                      candidates *best, size_t *call_count) {
    uint64_t rank_to_beat = 0;
    for (size_t i = 0; i < recording->threads.count; i++) {
        const jf_recorded_thread *thread = &recording->threads.items[i];
        for (size_t s = 0; s < thread->spans.count; s++) {
            const jf_recorded_span *span = &thread->spans.items[s];
            if (!jf_names_a_call(recording->labels.items[span->label].name))
                continue;
            ++*call_count;
            const uint64_t is_longest = labels[span->label].longest == span;
            const candidate call = {is_longest << 63 | ((uint64_t)length_ns(span) + 1), span,
                                    thread->id};
            if (call.rank > rank_to_beat && !jf_array_push(best, call))
                return false;
            if (best->count == 2 * most_calls)
                rank_to_beat = keep_best(best, most_calls);
        }
    }
    keep_best(best, most_calls);
    return true;
}

static int compare_ends(const void *left, const void *right) {
    const jf_fecom_call *a = &((const jf_fecom_chosen_call *)left)->call;
    const jf_fecom_call *b = &((const jf_fecom_chosen_call *)right)->call;
    if (a->end_ns != b->end_ns)
        return a->end_ns < b->end_ns ? -1 : 1;
    return (a->start_ns < b->start_ns) - (a->start_ns > b->start_ns);
}

static jf_fecom_chosen_call describe(const jf_recording *recording, const label_facts *labels,
                                     const candidate *chosen) {
    const jf_recorded_span *span = chosen->span;
    const jf_recorded_label *label = &recording->labels.items[span->label];
    const label_facts *facts = &labels[span->label];
    /* FECoM numbers the calls of a data-size series itself. */
    const bool is_numbered = recording->run.direct && *label->type;
    const int64_t bytes = facts->argument_calls > 0
                              ? llround(fmin(facts->argument_bytes / facts->argument_calls, 0x1p53))
                              : -1;
    return (jf_fecom_chosen_call){{is_numbered ? label->type : label->name, span->start_ns,
                                   span->end_ns, chosen->thread_id, bytes, -1, -1},
                                  is_numbered ? label->name : NULL};
}

bool jf_fecom_choose_calls(const jf_recording *recording, size_t most_calls,
                           jf_fecom_choice *choice) {
    *choice = (jf_fecom_choice){0};
    label_facts *labels = calloc(recording->labels.count + 1, sizeof *labels);
    if (!labels)
        return false;
    study_labels(recording, labels);
    candidates best = {0};
    size_t call_count = 0;
    bool ok = find_best(recording, labels, most_calls, &best, &call_count);
    for (size_t i = 0; ok && i < best.count; i++)
        ok = jf_array_push(&choice->calls, describe(recording, labels, &best.items[i]));
    choice->left_out = call_count - best.count;
    const jf_run_info *run = &recording->run;
    const jf_fecom_call whole = {"project-level", run->start_ns, run->end_ns, 0, -1, -1, -1};
    if (ok && call_count == 0)
        ok = jf_array_push(&choice->calls, (jf_fecom_chosen_call){whole, NULL});
    else if (ok && choice->calls.count > 0)
        qsort(choice->calls.items, choice->calls.count, sizeof *choice->calls.items, compare_ends);
    free(best.items);
    free(labels);
    return ok;
}
