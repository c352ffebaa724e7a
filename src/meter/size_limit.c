#include "meter/size_limit.h"

#include <stdlib.h>
#include <string.h>

#include "analysis/summing.h"
#include "base/size.h"
#include "record/reader.h"

/* Shares of the limit. The latest time has what the start and the sums leave, and the last tenth is
 * for the next commit and the summary. */
static const double START_SHARE = 0.35, SUMS_SHARE = 0.125, FULL_SHARE = 0.9;

/* An interval is in memory while it is summed, at about twenty times its bytes, and holds up the
 * commits. But each has to be looked for in the whole file. */
enum { INTERVALS_IN_LIMIT = 32, MOST_INTERVAL_BYTES = 16 << 20 };

enum { MOST_INTERVALS = 1024 };

#define REMOVE_AT(array, index)                                                                    \
    memmove((array)->items + (index), (array)->items + (index) + 1,                                \
            (--(array)->count - (index)) * sizeof *(array)->items)

static jf_status sum_view(const jf_size_limit *limit, jf_window window, jf_span_view view,
                          jf_recording *interval, jf_recording *owner, jf_summed_stretch *summed,
                          bool *has_view, jf_error *err) {
    JF_TRY(jf_recording_load(limit->path, jf_writer_run_number(limit->writer), &window, interval,
                             err));
    jf_span_sums sums;
    return jf_sum_spans(interval, view, &owner->arena, &sums, has_view) &&
                   jf_array_push(&summed->intervals, sums)
               ? JF_OK
               : jf_fail_memory(err);
}

/* Summing uses a recording up, so each view loads its own. The first keeps the samples. */
static jf_status sum_interval(const jf_size_limit *limit, jf_window window, jf_recording *first,
                              jf_summed_stretch *summed, jf_error *err) {
    bool has_view[JF_VIEW_COUNT];
    JF_TRY(sum_view(limit, window, JF_VIEW_CALLS, first, first, summed, has_view, err));
    jf_status status = JF_OK;
    for (jf_span_view view = JF_VIEW_PHASES; status == JF_OK && view < JF_VIEW_COUNT; view++) {
        jf_recording other = {0};
        if (has_view[view])
            status = sum_view(limit, window, view, &other, first, summed, has_view, err);
        jf_recording_free(&other);
    }
    return status;
}

/* The interval is either all single, or made of whole intervals that are summed. */
static jf_status fold(const jf_size_limit *limit, jf_folded *interval, jf_error *err) {
    jf_recording loaded = {0};
    jf_summed_stretch summed = {interval->start_ns, .end_ns = interval->end_ns};
    jf_status status = sum_interval(limit, (jf_window){interval->start_ns, interval->end_ns},
                                    &loaded, &summed, err);
    if (status == JF_OK && interval->has_samples && !jf_sum_samples(&loaded))
        status = jf_fail_memory(err);
    for (size_t i = 0; !interval->has_samples && i < loaded.series.count; i++)
        loaded.series.items[i].sums.count = 0;
    jf_recording sums = loaded;
    sums.summed.items = &summed;
    sums.summed.count = 1;
    if (status == JF_OK)
        status = jf_writer_fold(limit->writer,
                                &(jf_fold){&sums, limit->singles_until_ns, interval->has_samples},
                                &interval->bytes, err);
    free(summed.intervals.items);
    jf_recording_free(&loaded);
    return status;
}

/* The readings around an interval's end have to be in the file. */
static bool can_sum_samples(const jf_size_limit *limit, size_t index, int64_t end_ns,
                            const jf_run_info *run) {
    return end_ns <= run->end_ns - JF_WINDOW_MARGIN_NS &&
           (index == 0 || limit->folded.items[index - 1].has_samples);
}

static jf_status catch_up_on_samples(jf_size_limit *limit, const jf_run_info *run, jf_error *err) {
    for (size_t i = 0; i < limit->folded.count; i++) {
        jf_folded interval = limit->folded.items[i];
        if (interval.has_samples || !can_sum_samples(limit, i, interval.end_ns, run))
            continue;
        interval.has_samples = true;
        JF_TRY(fold(limit, &interval, err));
        limit->folded.items[i] = interval;
    }
    return JF_OK;
}

static bool has_too_many_sums(const jf_size_limit *limit) {
    int64_t bytes = 0;
    for (size_t i = 0; i < limit->folded.count; i++)
        bytes += limit->folded.items[i].bytes;
    return limit->folded.count > MOST_INTERVALS ||
           (limit->folded.count > 1 && (double)bytes > SUMS_SHARE * (double)limit->most_bytes);
}

/* Joining the shortest neighbours keeps all the intervals about equally long. */
static jf_status join_shortest(jf_size_limit *limit, jf_error *err) {
    jf_folded *folded = limit->folded.items;
    size_t best = 0;
    for (size_t i = 1; i + 1 < limit->folded.count; i++)
        if (folded[i + 1].end_ns - folded[i].start_ns <
            folded[best + 1].end_ns - folded[best].start_ns)
            best = i;
    jf_folded joined = folded[best + 1];
    joined.start_ns = folded[best].start_ns;
    JF_TRY(fold(limit, &joined, err));
    folded[best] = joined;
    REMOVE_AT(&limit->folded, best + 1);
    return JF_OK;
}

/* Empty if nothing more can be summed yet. */
static jf_folded next_interval(const jf_size_limit *limit, const jf_run_info *run) {
    const size_t count = limit->folded.count;
    jf_folded next = {count ? limit->folded.items[count - 1].end_ns : limit->singles_until_ns,
                      .end_ns = run->end_ns - (run->finished ? 0 : limit->late_ns)};
    if (limit->marks_ns.count > 0)
        next.end_ns = JF_MIN(next.end_ns, limit->marks_ns.items[0]);
    next.has_samples = can_sum_samples(limit, count, next.end_ns, run);
    return next;
}

static jf_status add_interval(jf_size_limit *limit, jf_folded next, const jf_run_info *run,
                              jf_error *err) {
    if (!jf_array_reserve(&limit->folded, limit->folded.count + 1))
        return jf_fail_memory(err);
    JF_TRY(fold(limit, &next, err));
    limit->folded.items[limit->folded.count++] = next;
    while (limit->marks_ns.count > 0 && limit->marks_ns.items[0] <= next.end_ns)
        REMOVE_AT(&limit->marks_ns, 0);
    JF_TRY(catch_up_on_samples(limit, run, err));
    while (has_too_many_sums(limit))
        JF_TRY(join_shortest(limit, err));
    return JF_OK;
}

static jf_status measure(jf_size_limit *limit, int64_t *file_bytes, jf_error *err) {
    jf_file_size size;
    JF_TRY(jf_writer_measure(limit->writer, &size, err));
    limit->used_bytes = size.used_bytes - limit->earlier_bytes;
    *file_bytes = size.bytes - limit->earlier_bytes;
    return JF_OK;
}

jf_status jf_size_limit_begin(jf_size_limit *limit, jf_error *err) {
    jf_file_size size;
    JF_TRY(jf_writer_measure(limit->writer, &size, err));
    limit->earlier_bytes = jf_writer_run_number(limit->writer) > 1 ? size.used_bytes : 0;
    limit->singles_until_ns = -JF_TIME_LIMIT_NS;
    return JF_OK;
}

static bool mark_growth(jf_size_limit *limit, int64_t grown_bytes, int64_t time_ns) {
    const size_t count = limit->marks_ns.count, folded_count = limit->folded.count;
    const int64_t latest_ns = count          ? limit->marks_ns.items[count - 1]
                              : folded_count ? limit->folded.items[folded_count - 1].end_ns
                                             : limit->singles_until_ns;
    limit->unmarked_bytes += grown_bytes;
    if (time_ns <= latest_ns ||
        limit->unmarked_bytes < JF_MIN(limit->most_bytes / INTERVALS_IN_LIMIT, MOST_INTERVAL_BYTES))
        return true;
    limit->unmarked_bytes = 0;
    return jf_array_push(&limit->marks_ns, time_ns);
}

jf_status jf_size_limit_keep(jf_size_limit *limit, const jf_run_info *run, jf_error *err) {
    const double most_bytes = (double)limit->most_bytes;
    const int64_t bytes_before = limit->used_bytes;
    int64_t file_bytes;
    JF_TRY(measure(limit, &file_bytes, err));
    limit->is_past_start |=
        run->start_ns < run->end_ns && (double)limit->used_bytes > START_SHARE * most_bytes;
    limit->singles_until_ns =
        limit->is_past_start ? JF_MAX(limit->singles_until_ns, run->start_ns) : run->end_ns;
    if (!limit->is_past_start)
        return JF_OK;
    const int64_t grown_bytes = limit->used_bytes - bytes_before;
    if (!mark_growth(limit, grown_bytes, run->end_ns))
        return jf_fail_memory(err);
    const double next_bytes = run->finished ? 0 : (double)grown_bytes;
    while ((double)limit->used_bytes + next_bytes > FULL_SHARE * most_bytes) {
        const jf_folded next = next_interval(limit, run);
        if (next.start_ns >= next.end_ns)
            break;
        JF_TRY(add_interval(limit, next, run, err));
        JF_TRY(measure(limit, &file_bytes, err));
    }
    return file_bytes > limit->most_bytes && file_bytes > limit->used_bytes
               ? jf_writer_shrink(limit->writer, err)
               : JF_OK;
}

void jf_size_limit_free(jf_size_limit *limit) {
    free(limit->marks_ns.items);
    free(limit->folded.items);
}
