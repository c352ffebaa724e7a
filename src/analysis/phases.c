#include "analysis/phases.h"

#include <stdlib.h>

#include "base/clock.h"
#include "base/size.h"
#include "record/marks.h"

/* Between its phases, a framework's loop counts and draws its progress bar. A longer pause is work
 * of its own, such as logging or a user's callback. */
static const int64_t LONGEST_FILLED_PAUSE_NS = 5 * JF_NS_PER_MS;

/* Time in which a process has a mark open. */
typedef struct {
    int64_t process_id, start_ns, end_ns;
} cover;

typedef struct {
    jf_recording *recording;
    bool by_epoch;
    bool has[JF_MARK_KINDS];
    jf_mark_kind *kinds; /* For each label. */
    uint32_t unmarked_label;
    int64_t summed_phases_end_ns; /* Of the last interval that has any; or INT64_MIN. */
    jf_recorded_thread *chosen;   /* For each thread. */
    JF_ARRAY(cover) covers;
    JF_ARRAY(jf_recorded_span) open;
} chooser;

static void keep_spans(jf_recorded_threads *threads, const jf_recorded_label *labels,
                       bool of_marks) {
    for (size_t t = 0; t < threads->count; t++) {
        jf_recorded_thread *thread = &threads->items[t];
        size_t kept = 0;
        for (size_t i = 0; i < thread->spans.count; i++)
            if ((jf_mark_kind_of(&labels[thread->spans.items[i].label]) != JF_MARK_NONE) ==
                of_marks)
                thread->spans.items[kept++] = thread->spans.items[i];
        thread->spans.count = kept;
    }
}

void jf_drop_marks(jf_recorded_threads *threads, const jf_recorded_label *labels) {
    keep_spans(threads, labels, false);
}

void jf_drop_calls(jf_recorded_threads *threads, const jf_recorded_label *labels) {
    keep_spans(threads, labels, true);
}

/* What the user counts is not also inferred. False with no memory. */
static bool drop_overruled_counts(const chooser *c) {
    jf_recording *recording = c->recording;
    const jf_recorded_label *labels = recording->labels.items;
    jf_recorded_count *counts = recording->counts.items;
    jf_text_set own_names = {0};
    uint32_t number;
    bool ok = true;
    for (size_t i = 0; ok && i < recording->counts.count; i++) {
        const char *name = labels[counts[i].label].name;
        ok = c->kinds[counts[i].label] == JF_MARK_INFERRED_COUNT ||
             jf_text_set_add(&own_names, name, strlen(name), &number);
    }
    size_t kept = 0;
    for (size_t i = 0; i < recording->counts.count; i++) {
        const char *name = labels[counts[i].label].name;
        if (c->kinds[counts[i].label] != JF_MARK_INFERRED_COUNT ||
            !jf_text_set_find(&own_names, name, strlen(name), &number))
            counts[kept++] = counts[i];
    }
    recording->counts.count = kept;
    jf_text_set_free(&own_names);
    return ok;
}

/* An adapter may learn only afterwards that a stretch was one forward pass. The parts that it had
 * marked in it, such as a teacher's call without gradients, are then no phases of their own. */
static bool is_part_of(const chooser *c, jf_recorded_span inner, jf_recorded_span outer) {
    const char *name = c->recording->labels.items[inner.label].name;
    const char *outer_name = c->recording->labels.items[outer.label].name;
    return c->kinds[inner.label] == JF_MARK_INFERRED_PHASE && inner.end_ns <= outer.end_ns &&
           (strcmp(name, outer_name) == 0 ||
            (strcmp(name, "evaluation") == 0 && strcmp(outer_name, "forward") == 0));
}

static void fill_pause(const chooser *c, jf_recorded_span *before, int64_t until_ns,
                       jf_recorded_span loop) {
    if (c->kinds[before->label] == JF_MARK_INFERRED_PHASE && loop.start_ns <= before->start_ns &&
        until_ns <= loop.end_ns && until_ns - before->end_ns < LONGEST_FILLED_PAUSE_NS)
        before->end_ns = until_ns;
}

/* The tasks that it may have been in are dropped with the calls. */
static jf_recorded_span alone(jf_recorded_span span) {
    return (jf_recorded_span){span.start_ns, span.end_ns, .label = span.label};
}

static bool choose_phases(chooser *c, const jf_recorded_thread *from, jf_recorded_thread *to) {
    int64_t users_until_ns = INT64_MIN;
    jf_recorded_span loop = {INT64_MAX, .end_ns = INT64_MIN};
    size_t outermost = 0;
    c->open.count = 0;
    for (size_t i = 0; i < from->spans.count; i++) {
        jf_recorded_span span = alone(from->spans.items[i]);
        const jf_mark_kind kind = c->kinds[span.label];
        loop = kind == JF_MARK_LOOP ? span : loop;
        if (kind == JF_MARK_PHASE)
            users_until_ns = JF_MAX(users_until_ns, span.end_ns);
        else if (kind != JF_MARK_INFERRED_PHASE || span.end_ns <= users_until_ns)
            continue;
        else
            span.start_ns = JF_MAX(span.start_ns, users_until_ns);
        while (c->open.count > 0 && c->open.items[c->open.count - 1].end_ns <= span.start_ns)
            c->open.count--;
        if (c->open.count > 0 && is_part_of(c, span, c->open.items[c->open.count - 1]))
            continue;
        if (c->open.count == 0 && to->spans.count > 0)
            fill_pause(c, &to->spans.items[outermost], span.start_ns, loop);
        outermost = c->open.count == 0 ? to->spans.count : outermost;
        if (!jf_array_push(&c->open, span) || !jf_array_push(&to->spans, span))
            return false;
    }
    return true;
}

static int64_t last_phase_end_ns(const chooser *c, const jf_recorded_thread *thread,
                                 int64_t before_ns) {
    int64_t last_ns = INT64_MIN;
    for (size_t i = 0; i < thread->spans.count; i++) {
        const jf_recorded_span span = thread->spans.items[i];
        const jf_mark_kind kind = c->kinds[span.label];
        if ((kind == JF_MARK_PHASE || kind == JF_MARK_INFERRED_PHASE) && span.start_ns < before_ns)
            last_ns = JF_MAX(last_ns, span.end_ns);
    }
    return last_ns;
}

/* A plain loop never says that its training is over. */
static void end_with_last_phase(const chooser *c, const jf_recorded_thread *from,
                                jf_recorded_thread *epochs) {
    jf_recorded_span *epoch = &epochs->spans.items[epochs->spans.count - 1];
    const int64_t last_ns =
        JF_MAX(last_phase_end_ns(c, from, epoch->end_ns), c->summed_phases_end_ns);
    if (from->resumes && epoch->start_ns == from->resumed_ns && last_ns > INT64_MIN &&
        last_ns <= epoch->start_ns && --epochs->spans.count > 0)
        epoch--;
    if (last_ns > epoch->start_ns)
        epoch->end_ns = JF_MIN(epoch->end_ns, last_ns);
}

static bool choose_epochs(const chooser *c, const jf_recorded_thread *from,
                          jf_recorded_thread *to) {
    const bool are_inferred = !c->has[JF_MARK_EPOCH];
    for (size_t i = 0; i < from->spans.count; i++) {
        const jf_recorded_span span = alone(from->spans.items[i]);
        if (c->kinds[span.label] != (are_inferred ? JF_MARK_INFERRED_EPOCH : JF_MARK_EPOCH))
            continue;
        if (are_inferred && to->spans.count > 0) {
            jf_recorded_span *before = &to->spans.items[to->spans.count - 1];
            before->end_ns = JF_MIN(before->end_ns, span.start_ns);
        }
        if (!jf_array_push(&to->spans, span))
            return false;
    }
    if (are_inferred && to->spans.count > 0 && !c->recording->run.ends_early)
        end_with_last_phase(c, from, to);
    return true;
}

/* An epoch holds for the whole job, and a phase for the threads of its process that have none. */
static int64_t scope_of(const chooser *c, const jf_recorded_thread *thread) {
    return c->by_epoch ? 0 : thread->process_id;
}

static int compare_covers(const void *left, const void *right) {
    const cover *a = left, *b = right;
    if (a->process_id != b->process_id)
        return a->process_id < b->process_id ? -1 : 1;
    return (a->start_ns > b->start_ns) - (a->start_ns < b->start_ns);
}

static bool find_covers(chooser *c) {
    for (size_t t = 0; t < c->recording->threads.count; t++) {
        const int64_t scope = scope_of(c, &c->recording->threads.items[t]);
        for (size_t i = 0; i < c->chosen[t].spans.count; i++) {
            const jf_recorded_span span = c->chosen[t].spans.items[i];
            if (!jf_array_push(&c->covers, (cover){scope, span.start_ns, span.end_ns}))
                return false;
        }
    }
    if (c->covers.count == 0)
        return true;
    qsort(c->covers.items, c->covers.count, sizeof(cover), compare_covers);
    cover *last = c->covers.items;
    for (const cover *next = last + 1; next < c->covers.items + c->covers.count; next++) {
        if (next->process_id == last->process_id && next->start_ns <= last->end_ns)
            last->end_ns = JF_MAX(last->end_ns, next->end_ns);
        else
            *++last = *next;
    }
    c->covers.count = (size_t)(last - c->covers.items) + 1;
    return true;
}

static size_t first_cover_after(const chooser *c, int64_t scope, int64_t time_ns) {
    size_t low = 0, high = c->covers.count;
    while (low < high) {
        const size_t middle = low + (high - low) / 2;
        const cover *at = &c->covers.items[middle];
        if (at->process_id > scope || (at->process_id == scope && at->end_ns > time_ns))
            high = middle;
        else
            low = middle + 1;
    }
    return low;
}

static bool add_uncovered(const chooser *c, int64_t scope, int64_t start_ns, int64_t end_ns,
                          jf_recorded_thread *to) {
    for (size_t i = first_cover_after(c, scope, start_ns); start_ns < end_ns; i++) {
        const bool is_cut = i < c->covers.count && c->covers.items[i].process_id == scope;
        const int64_t until_ns = is_cut ? JF_MIN(c->covers.items[i].start_ns, end_ns) : end_ns;
        if (start_ns < until_ns &&
            !jf_array_push(&to->spans,
                           (jf_recorded_span){start_ns, until_ns, .label = c->unmarked_label}))
            return false;
        start_ns = is_cut ? c->covers.items[i].end_ns : end_ns;
    }
    return true;
}

/* Without these, calls outside the marks could pass for idle time, and the totals would change. */
static bool add_unmarked_calls(const chooser *c, const jf_recorded_thread *from,
                               jf_recorded_thread *to) {
    int64_t done_ns = INT64_MIN;
    for (size_t i = 0; i < from->spans.count; i++) {
        const jf_recorded_span call = from->spans.items[i];
        if (c->kinds[call.label] || call.end_ns <= done_ns)
            continue;
        if (!add_uncovered(c, scope_of(c, from), JF_MAX(call.start_ns, done_ns), call.end_ns, to))
            return false;
        done_ns = call.end_ns;
    }
    return true;
}

static bool replace_spans(chooser *c) {
    jf_recording *recording = c->recording;
    jf_recorded_thread *threads = recording->threads.items;
    const size_t count = recording->threads.count;
    const jf_recorded_label unmarked = {c->by_epoch ? "(no epoch)" : "(no phase)", "", ""};
    c->unmarked_label = (uint32_t)recording->labels.count;
    recording->unmarked_label = c->unmarked_label + 1;
    c->chosen = calloc(count + 1, sizeof *c->chosen);
    bool ok = c->chosen && jf_array_push(&recording->labels, unmarked);
    for (size_t t = 0; ok && t < count; t++)
        ok = c->by_epoch ? choose_epochs(c, &threads[t], &c->chosen[t])
                         : choose_phases(c, &threads[t], &c->chosen[t]);
    ok = ok && find_covers(c);
    for (size_t t = 0; c->chosen && t < count; t++) {
        ok = ok && add_unmarked_calls(c, &threads[t], &c->chosen[t]);
        free(threads[t].spans.items);
        threads[t].spans = c->chosen[t].spans;
        ok = ok && jf_thread_sort_spans(&threads[t]);
    }
    free(c->chosen);
    free(c->covers.items);
    free(c->open.items);
    return ok;
}

static void unmark(const jf_span_sums *calls) {
    for (jf_summed_node *node = calls->nodes; node < calls->nodes + calls->node_count; node++) {
        if (node->kind == JF_SUMMED_LABEL) {
            node->kind = JF_SUMMED_UNMARKED;
            node->label = 0;
        }
    }
}

static bool has_own_epochs(const chooser *c, const jf_span_sums *sums) {
    for (size_t i = 0; i < sums->node_count; i++)
        if (sums->nodes[i].kind == JF_SUMMED_LABEL &&
            c->kinds[sums->nodes[i].label] == JF_MARK_EPOCH)
            return true;
    return false;
}

/* Leaves one view of each interval. One that lacks the view had no such marks. */
static void choose_view(const chooser *c, jf_span_view view, int64_t training_end_ns,
                        jf_summed_stretch *stretch) {
    jf_span_sums *intervals = stretch->intervals.items;
    size_t kept = 0;
    for (size_t i = 0; i < stretch->intervals.count; i++) {
        const jf_span_sums sums = intervals[i];
        const bool is_over =
            view == JF_VIEW_EPOCHS && sums.start_ns >= training_end_ns && !has_own_epochs(c, &sums);
        kept += sums.view == JF_VIEW_CALLS;
        if (sums.view == JF_VIEW_CALLS || (sums.view == view && !is_over))
            intervals[kept - 1] = sums;
    }
    stretch->intervals.count = kept;
    for (size_t i = 0; i < kept; i++)
        if (intervals[i].view != view)
            unmark(&intervals[i]);
}

static void choose_views(chooser *c, jf_report *report) {
    const jf_recording *recording = c->recording;
    c->summed_phases_end_ns = INT64_MIN;
    for (size_t s = 0; s < recording->summed.count; s++) {
        for (size_t i = 0; i < recording->summed.items[s].intervals.count; i++) {
            const jf_span_sums *sums = &recording->summed.items[s].intervals.items[i];
            report->has_epochs |= sums->view == JF_VIEW_EPOCHS;
            report->has_phases |= sums->view == JF_VIEW_PHASES;
            if (sums->view == JF_VIEW_PHASES)
                c->summed_phases_end_ns = JF_MAX(c->summed_phases_end_ns, sums->end_ns);
        }
    }
    int64_t training_end_ns = c->summed_phases_end_ns;
    for (size_t t = 0; c->by_epoch && recording->summed.count > 0 && t < recording->threads.count;
         t++)
        training_end_ns =
            JF_MAX(training_end_ns, last_phase_end_ns(c, &recording->threads.items[t], INT64_MAX));
    if (!report->has_phases || recording->run.ends_early)
        training_end_ns = INT64_MAX;
    for (size_t s = 0; s < recording->summed.count; s++)
        choose_view(c, jf_view_of(report->key), training_end_ns, &recording->summed.items[s]);
}

bool jf_choose_spans(jf_recording *recording, jf_report *report) {
    chooser c = {.recording = recording, .by_epoch = report->key == JF_BY_EPOCH};
    c.kinds = calloc(recording->labels.count + 1, sizeof *c.kinds);
    if (!c.kinds)
        return false;
    bool has_marks = false;
    for (size_t i = 0; i < recording->labels.count; i++)
        has_marks |= (c.kinds[i] = jf_mark_kind_of(&recording->labels.items[i])) != JF_MARK_NONE;
    for (size_t t = 0; has_marks && t < recording->threads.count; t++)
        for (size_t i = 0; i < recording->threads.items[t].spans.count; i++)
            c.has[c.kinds[recording->threads.items[t].spans.items[i].label]] = true;
    report->has_phases = c.has[JF_MARK_PHASE] || c.has[JF_MARK_INFERRED_PHASE];
    report->has_epochs = c.has[JF_MARK_EPOCH] || c.has[JF_MARK_INFERRED_EPOCH];
    choose_views(&c, report);

    bool ok = drop_overruled_counts(&c);
    if (ok && jf_is_by_mark(report->key)) {
        const char *mark = jf_mark_name_or(report->key, "");
        if (!(c.by_epoch ? report->has_epochs : report->has_phases))
            jf_report_warn(report, "No %s was recorded. `with jf.%s(...)` marks one.", mark, mark);
        ok = replace_spans(&c);
    } else if (has_marks) {
        jf_drop_marks(&recording->threads, recording->labels.items);
    }
    free(c.kinds);
    return ok;
}
