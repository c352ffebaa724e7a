#include "analysis/findings/data_waits.h"

#include <stdlib.h>
#include <strings.h>

#include "base/size.h"
#include "record/marks.h"

typedef struct {
    enum { NEITHER, LOADS, WORKS } role;
    double waited_s;
} label_use;

static bool is_one_of(const char *word, size_t length, const char *const *words) {
    for (; *words; words++)
        if (strlen(*words) == length && strncasecmp(word, *words, length) == 0)
            return true;
    return false;
}

/* "data", "load_batch" and "read images" do; "load_model" and "batch_norm" do not. */
static bool names_loading(const char *name) {
    static const char *const verbs[] = {"load", "loading", "loader", "read", "fetch",
                                        "next", "get",     "wait",   "for",  NULL};
    static const char *const nouns[] = {"data",    "dataset", "dataloader", "batch",  "batches",
                                        "samples", "images",  "input",      "inputs", NULL};
    static const char *const enough[] = {"data", "dataloader", "load", "loading", "loader", NULL};
    if (strcasestr(name, "dataloader") && strcasestr(name, "next"))
        return true;
    bool has_verb = false, has_noun = false;
    for (const char *word = name; *word; word += strspn(word, " _.-")) {
        const size_t length = strcspn(word, " _.-");
        const bool is_verb = is_one_of(word, length, verbs);
        if (!is_verb && !is_one_of(word, length, nouns))
            return false;
        has_verb |= is_verb;
        has_noun |= !is_verb;
        word += length;
    }
    return (has_verb && has_noun) || is_one_of(name, strlen(name), enough);
}

/* Where the job has a phase for data, its calls are not asked. Returns whether anything loads. */
static bool give_roles(const jf_recording *recording, bool to_phases, label_use *uses) {
    bool any_loads = false;
    for (size_t i = 0; i < recording->labels.count; i++) {
        const jf_recorded_label *label = &recording->labels.items[i];
        const jf_mark_kind kind = jf_mark_kind_of(label);
        const bool is_phase = kind == JF_MARK_PHASE || kind == JF_MARK_INFERRED_PHASE;
        uses[i].role = (to_phases ? !is_phase : kind != JF_MARK_NONE) ? NEITHER
                       : names_loading(label->name)                   ? LOADS
                                                                      : WORKS;
        any_loads |= uses[i].role == LOADS;
    }
    return any_loads;
}

/* A loader's worker only loads. It is not waited for while it reads ahead. */
static bool loads_and_works(const jf_recorded_thread *thread, const label_use *uses) {
    bool loads = false, works = false;
    int64_t loading_until_ns = INT64_MIN;
    for (size_t i = 0; !(loads && works) && i < thread->spans.count; i++) {
        const jf_recorded_span span = thread->spans.items[i];
        if (uses[span.label].role == LOADS) {
            loads = true;
            loading_until_ns = JF_MAX(loading_until_ns, span.end_ns);
        }
        works |= uses[span.label].role == WORKS && span.end_ns > loading_until_ns;
    }
    return loads && works;
}

static bool add_thread(const jf_inspection *run, const jf_recorded_thread *thread, label_use *uses,
                       jf_data_waits *waits) {
    for (size_t i = 0; i < thread->spans.count; i++) {
        const jf_recorded_span span = thread->spans.items[i];
        if (uses[span.label].role != LOADS)
            continue;
        uses[span.label].waited_s += jf_seconds(span.end_ns - span.start_ns);
        if (!jf_add_stretch(run, &waits->stretches, span.start_ns, span.end_ns))
            return false;
    }
    return true;
}

static bool collect(const jf_inspection *run, label_use *uses, jf_data_waits *waits) {
    const jf_recorded_threads *threads = &run->recording->threads;
    bool any_does_both = false;
    for (size_t t = 0; !any_does_both && t < threads->count; t++)
        any_does_both = loads_and_works(&threads->items[t], uses);
    for (size_t t = 0; t < threads->count; t++)
        if ((!any_does_both || loads_and_works(&threads->items[t], uses)) &&
            !add_thread(run, &threads->items[t], uses, waits))
            return false;
    return true;
}

bool jf_find_data_waits(const jf_inspection *run, jf_data_waits *waits) {
    const jf_recording *recording = run->recording;
    *waits = (jf_data_waits){.name = ""};
    label_use *uses = calloc(recording->labels.count + 1, sizeof *uses);
    if (!uses)
        return false;
    bool ok = !give_roles(recording, true, uses) || collect(run, uses, waits);
    if (ok && waits->stretches.count == 0 && give_roles(recording, false, uses))
        ok = collect(run, uses, waits);
    double longest_s = 0;
    for (size_t i = 0; i < recording->labels.count; i++) {
        if (uses[i].waited_s > longest_s) {
            longest_s = uses[i].waited_s;
            waits->name = recording->labels.items[i].name;
        }
    }
    waits->seconds = jf_join_stretches(&waits->stretches);
    free(uses);
    return ok;
}
