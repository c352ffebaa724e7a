/* The spans file: labels, threads, and the checks that spans nest and lie where the samples do. */
#include <string.h>

#include "base/clock.h"
#include "base/size.h"
#include "record/csv/import.h"
#include "record/decimal.h"

enum { MOST_THREADS = 65536, MOST_LABELS = 1000000 };
enum { START, END, NAME, THREAD, TYPE };

/* Twice the error of a date in seconds that was computed as a double. */
static const int64_t DOUBLE_ERROR_NS = 1000;

static const jf_csv_column columns[] = {
    [START] = {"start_s", .unit = "s", .is_required = true},
    [END] = {"end_s", .unit = "s", .is_required = true},
    [NAME] = {"name", .is_required = true},
    [THREAD] = {.name = "thread"},
    [TYPE] = {.name = "type"},
};

typedef struct {
    uint32_t label, line;
} span_row;

typedef struct {
    jf_recording *recording;
    const char *path;
    jf_text_set *labels, threads;
    /* Until its thread is checked, a span's label is an index into the rows. */
    JF_ARRAY(span_row) rows;
    JF_ARRAY(jf_recorded_span *) open_spans;
    int64_t first_ns, last_ns;
    int64_t step_ns; /* The largest power of ten, up to a second, that divides every time. */
    size_t inside_count, touching_count; /* Of the spans, against the stretch that is sampled. */
    size_t instant_count, instant_line, repeat_count, repeat_line;
} span_reader;

static jf_status find_label(span_reader *reader, const jf_csv_table *table, uint32_t *number,
                            jf_error *err) {
    if (!*table->cells[NAME])
        return jf_csv_fail(table, NAME, err, "names no span; fill it in on every row");
    char key[2 * (JF_CSV_MOST_CELL_BYTES + 1)];
    char *type = stpcpy(key, table->cells[NAME]) + 1;
    const size_t length = (size_t)(stpcpy(type, table->cells[TYPE]) - key);
    if (!jf_text_set_add(reader->labels, key, length, number))
        return jf_fail_memory(err);
    jf_recording *recording = reader->recording;
    if (*number < recording->labels.count)
        return JF_OK;
    if (*number == MOST_LABELS)
        return jf_csv_fail(table, NAME, err,
                           "is past the limit of %d names; give calls of one kind one name",
                           MOST_LABELS);
    const char *kept = reader->labels->texts.items[*number].bytes;
    return jf_array_push(&recording->labels, (jf_recorded_label){kept, kept + (type - key), ""})
               ? JF_OK
               : jf_fail_memory(err);
}

static jf_status find_thread(span_reader *reader, const jf_csv_table *table, uint32_t *number,
                             jf_error *err) {
    const char *name = table->cells[THREAD];
    if (!jf_text_set_add(&reader->threads, name, strlen(name), number))
        return jf_fail_memory(err);
    if (*number == MOST_THREADS)
        return jf_csv_fail(
            table, THREAD, err,
            "is past the limit of %d threads; let spans that do not overlap share one",
            MOST_THREADS);
    const jf_recorded_thread thread = {.id = *number, .thread_id = *number};
    return *number < reader->recording->threads.count ||
                   jf_array_push(&reader->recording->threads, thread)
               ? JF_OK
               : jf_fail_memory(err);
}

static void tally_times(span_reader *reader, jf_recorded_span span, size_t line) {
    const jf_run_info *sampled = &reader->recording->run;
    reader->first_ns = JF_MIN(reader->first_ns, span.start_ns);
    reader->last_ns = JF_MAX(reader->last_ns, span.end_ns);
    while (reader->step_ns > 1 &&
           (span.start_ns % reader->step_ns || span.end_ns % reader->step_ns))
        reader->step_ns /= 10;
    reader->inside_count += sampled->start_ns <= span.start_ns && span.end_ns <= sampled->end_ns;
    reader->touching_count += sampled->start_ns < span.end_ns && span.start_ns < sampled->end_ns;
    if (span.start_ns == span.end_ns && reader->instant_count++ == 0)
        reader->instant_line = line;
}

static jf_status visit_row(void *context, jf_csv_table *table, jf_error *err) {
    span_reader *reader = context;
    if (table->line > UINT32_MAX)
        return jf_fail(err, JF_UNSUPPORTED, "%s has more than the limit of %u lines; split it",
                       reader->path, UINT32_MAX);
    jf_recorded_span span = {.label = (uint32_t)reader->rows.count};
    JF_TRY(jf_csv_time(table, START, &span.start_ns, err));
    JF_TRY(jf_csv_time(table, END, &span.end_ns, err));
    if (span.end_ns < span.start_ns)
        return jf_csv_fail(table, END, err,
                           "is before the start, %s; give the time of the end, not a duration",
                           table->cells[START]);
    /* Sums of times would stretch the job far past its end. */
    if (span.start_ns > reader->recording->run.end_ns &&
        jf_csv_is_word(table->cells[NAME], "total"))
        return jf_csv_fail(
            table, NAME, err,
            "starts after the last sample, so it looks like a row of sums; remove it");
    span_row row = {.line = (uint32_t)table->line};
    uint32_t thread;
    JF_TRY(find_label(reader, table, &row.label, err));
    JF_TRY(find_thread(reader, table, &thread, err));
    tally_times(reader, span, table->line);
    return jf_array_push(&reader->rows, row) &&
                   jf_array_push(&reader->recording->threads.items[thread].spans, span)
               ? JF_OK
               : jf_fail_memory(err);
}

static jf_status check_rounding(const span_reader *reader, jf_error *err) {
    const jf_seconds_text step_s = jf_number_seconds(reader->step_ns);
    if (reader->instant_count > reader->rows.count / 2)
        return jf_fail(err, JF_BAD_FILE,
                       "%s, line %zu, column end_s: it equals start_s, as in %zu of %zu spans; "
                       "the times look rounded, so save them with all their digits",
                       reader->path, reader->instant_line, reader->instant_count,
                       reader->rows.count);
    if (reader->instant_count == 0 || reader->step_ns <= DOUBLE_ERROR_NS)
        return JF_OK;
    return jf_import_warn(reader->recording, err,
                          "%zu of %zu spans have no length (first on line %zu), and get no joules. "
                          "Their times look rounded to %s s.",
                          reader->instant_count, reader->rows.count, reader->instant_line,
                          step_s.text);
}

static jf_status check_clocks(const span_reader *reader, jf_error *err) {
    const jf_run_info *sampled = &reader->recording->run;
    if (reader->inside_count == reader->rows.count)
        return JF_OK;
    char stretches[4 * JF_SECONDS_TEXT_BYTES + 64];
    snprintf(stretches, sizeof stretches, "spans run from %s to %s s, and samples from %s to %s s",
             jf_number_seconds(reader->first_ns).text, jf_number_seconds(reader->last_ns).text,
             jf_number_seconds(sampled->start_ns).text, jf_number_seconds(sampled->end_ns).text);
    if (reader->touching_count > 0)
        return jf_import_warn(
            reader->recording, err, "%zu of %zu spans reach outside the samples: %s.",
            reader->rows.count - reader->inside_count, reader->rows.count, stretches);
    const double span_ns = (double)(reader->last_ns - reader->first_ns);
    const double sample_ns = (double)(sampled->end_ns - sampled->start_ns);
    const bool differ_in_scale = span_ns > 100 * sample_ns || sample_ns > 100 * span_ns;
    return jf_fail(err, JF_BAD_FILE,
                   "%s: no span overlaps the samples: %s; their %s likely differ, so give both in "
                   "seconds on one clock",
                   reader->path, stretches, differ_in_scale ? "units or clocks" : "clocks");
}

/* Of two spans with the same times, the earlier row is the outer. */
static int compare_spans(const void *left, const void *right) {
    const jf_recorded_span *a = left, *b = right;
    if (a->start_ns != b->start_ns)
        return a->start_ns < b->start_ns ? -1 : 1;
    if (a->end_ns != b->end_ns)
        return a->end_ns > b->end_ns ? -1 : 1;
    return (a->label > b->label) - (a->label < b->label);
}

static jf_status refuse_crossing(const span_reader *reader, const jf_recorded_span *earlier,
                                 const jf_recorded_span *later, jf_error *err) {
    const span_row a = reader->rows.items[earlier->label], b = reader->rows.items[later->label];
    const jf_recorded_label *labels = reader->recording->labels.items;
    return jf_fail(
        err, JF_BAD_FILE,
        "%s, line %u, column end_s: \"%.80s\" starts inside \"%.80s\" (line %u) but ends "
        "after it, at %s and not by %s; give spans that run side by side different "
        "values in the column thread",
        reader->path, b.line, labels[b.label].name, labels[a.label].name, a.line,
        jf_number_seconds(later->end_ns).text, jf_number_seconds(earlier->end_ns).text);
}

/* An end that was computed from a start and a duration can be off by its last digit. A span that
 * crosses another by so little is trimmed. */
static jf_status nest_span(span_reader *reader, jf_recorded_span *span, jf_error *err) {
    const int64_t slack_ns = JF_MAX(DOUBLE_ERROR_NS, JF_MIN(reader->step_ns, JF_NS_PER_MS));
    for (; reader->open_spans.count > 0; reader->open_spans.count--) {
        jf_recorded_span *outer = reader->open_spans.items[reader->open_spans.count - 1];
        const int64_t shared_ns = outer->end_ns - span->start_ns;
        const int64_t beyond_ns = span->end_ns - outer->end_ns;
        if (shared_ns <= 0)
            continue;
        if (JF_MIN(shared_ns, beyond_ns) > slack_ns)
            return refuse_crossing(reader, outer, span, err);
        if (beyond_ns < shared_ns) {
            span->end_ns = JF_MIN(span->end_ns, outer->end_ns);
            break;
        }
        outer->end_ns = span->start_ns;
    }
    return jf_array_push(&reader->open_spans, span) ? JF_OK : jf_fail_memory(err);
}

static void count_repeat(span_reader *reader, const jf_recorded_span *a,
                         const jf_recorded_span *b) {
    const span_row *rows = reader->rows.items;
    if (a->start_ns == b->start_ns && a->end_ns == b->end_ns && a->start_ns < a->end_ns &&
        rows[a->label].label == rows[b->label].label && reader->repeat_count++ == 0)
        reader->repeat_line = rows[b->label].line;
}

static jf_status nest_thread(span_reader *reader, jf_recorded_thread *thread, jf_error *err) {
    jf_recorded_span *spans = thread->spans.items;
    const size_t count = thread->spans.count;
    size_t sorted_count = 1;
    while (sorted_count < count &&
           compare_spans(&spans[sorted_count - 1], &spans[sorted_count]) < 0)
        sorted_count++;
    if (sorted_count < count)
        qsort(spans, count, sizeof *spans, compare_spans);
    reader->open_spans.count = 0;
    for (size_t i = 0; i < count; i++) {
        if (i > 0)
            count_repeat(reader, &spans[i - 1], &spans[i]);
        JF_TRY(nest_span(reader, &spans[i], err));
    }
    for (size_t i = 0; i < count; i++)
        spans[i].label = reader->rows.items[spans[i].label].label;
    return JF_OK;
}

static jf_status check_spans(span_reader *reader, jf_error *err) {
    jf_recording *recording = reader->recording;
    JF_TRY(check_rounding(reader, err));
    JF_TRY(check_clocks(reader, err));
    for (size_t i = 0; i < recording->threads.count; i++)
        JF_TRY(nest_thread(reader, &recording->threads.items[i], err));
    recording->run.start_ns = JF_MIN(recording->run.start_ns, reader->first_ns);
    recording->run.end_ns = JF_MAX(recording->run.end_ns, reader->last_ns);
    if (reader->repeat_count == 0)
        return JF_OK;
    return jf_import_warn(
        recording, err,
        "%zu of %zu spans repeat another exactly (first on line %zu). Each counts "
        "as a call.",
        reader->repeat_count, reader->rows.count, reader->repeat_line);
}

jf_status jf_import_spans(jf_csv_import *import, jf_error *err) {
    static const jf_csv_layout layout = {columns, JF_COUNT_OF(columns), .visit_row = visit_row};
    span_reader reader = {.recording = import->recording,
                          .path = import->options.spans_path,
                          .labels = &import->label_texts,
                          .first_ns = INT64_MAX,
                          .last_ns = INT64_MIN,
                          .step_ns = JF_NS_PER_S};
    jf_status status = jf_import_table(import, reader.path, &layout, &reader, err);
    if (status == JF_OK)
        status = check_spans(&reader, err);
    jf_text_set_free(&reader.threads);
    free(reader.rows.items);
    free(reader.open_spans.items);
    return status;
}
