#include "meter/keeper.h"

#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/size.h"

/* The first holds about two million spans. The rest holds an hour or two of samples. */
static const size_t ROOM_FOR_SPANS_BYTES = 64 << 20, ROOM_BYTES = 128 << 20;

#define BYTES_OF(array) ((array).capacity * sizeof(__typeof__(*(array).items)))

static size_t bytes_of(const jf_recording *part) {
    size_t bytes = sizeof *part + BYTES_OF(part->series) + BYTES_OF(part->threads) +
                   BYTES_OF(part->values) + BYTES_OF(part->counts) + BYTES_OF(part->arguments);
    for (size_t i = 0; i < part->series.count; i++)
        bytes += BYTES_OF(part->series.items[i].samples);
    for (size_t i = 0; i < part->threads.count; i++)
        bytes += BYTES_OF(part->threads.items[i].spans);
    for (size_t i = 0; i < part->gpu.queues.count; i++)
        bytes += BYTES_OF(part->gpu.queues.items[i].work);
    return bytes;
}

#define MOVE(to, from, field)                                                                      \
    ((to)->field = (from)->field, memset(&(from)->field, 0, sizeof(from)->field))

/* Later parts refer to the labels, and what is said only once must not be lost. */
static bool is_needed_later(const jf_recording *part) {
    return part->labels.count + part->warnings.count + part->scripts.count +
                   part->process_ranks.count + part->gpu_users.count >
               0 ||
           part->run.finished;
}

static void lighten(jf_keeper *keeper, jf_recording *part) {
    jf_recording lost = {0};
    MOVE(&lost, part, threads);
    MOVE(&lost, part, gpu);
    MOVE(&lost, part, values);
    MOVE(&lost, part, arguments);
    if (keeper->waiting_bytes > ROOM_BYTES) {
        MOVE(&lost, part, counts);
        MOVE(&lost, part, series);
    }
    jf_recording_free(&lost);
    if (keeper->lost_from_ns == keeper->lost_until_ns)
        keeper->lost_from_ns = keeper->waiting.items[keeper->waiting.count - 1].run.end_ns;
    keeper->lost_until_ns = part->run.end_ns;
}

/* It is said in the last part that waits, since earlier ones may end before the time that it names.
 */
static bool warn_about_loss(jf_keeper *keeper, jf_recording *part) {
    if (keeper->lost_from_ns == keeper->lost_until_ns)
        return true;
    const char *warning = jf_arena_printf(
        &part->arena,
        "The calls from %.1f s to %.1f s are missing, since they could not be written (%s). Their "
        "joules went to the rows around them.",
        jf_seconds(keeper->lost_from_ns - part->run.start_ns),
        jf_seconds(keeper->lost_until_ns - part->run.start_ns), keeper->failure.message);
    return warning && jf_array_push(&part->warnings, warning);
}

/* The recording goes on over its limit, rather than stop. */
static void keep_size(jf_keeper *keeper, const jf_run_info *run) {
    jf_error failure;
    if (jf_size_limit_keep(&keeper->limit, run, &failure) == JF_OK || keeper->has_warned_of_size)
        return;
    keeper->has_warned_of_size = true;
    keeper->warning = jf_arena_printf(
        &keeper->texts, "The recording may have outgrown its size limit (%s).", failure.message);
}

static jf_status write_part(jf_keeper *keeper, jf_recording *part, bool is_last, jf_error *err) {
    if (!keeper->has_begun)
        JF_TRY(jf_size_limit_begin(&keeper->limit, err));
    keeper->has_begun = true;
    const size_t own_warning_count = part->warnings.count;
    const jf_status status =
        (!is_last || warn_about_loss(keeper, part)) &&
                (!keeper->warning || jf_array_push(&part->warnings, keeper->warning))
            ? jf_writer_append(keeper->limit.writer, part, err)
            : jf_fail_memory(err);
    part->warnings.count = own_warning_count;
    JF_TRY(status);
    keeper->warning = NULL;
    keeper->written_until_ns = part->run.end_ns;
    if (is_last)
        keeper->lost_from_ns = keeper->lost_until_ns;
    if (keeper->when_written)
        keeper->when_written(keeper->context, part);
    keep_size(keeper, &part->run);
    return JF_OK;
}

static void write_waiting(jf_keeper *keeper) {
    jf_recording *parts = keeper->waiting.items;
    size_t written = 0;
    for (; written < keeper->waiting.count; written++) {
        const size_t bytes = bytes_of(&parts[written]);
        jf_error failure;
        if (write_part(keeper, &parts[written], written + 1 == keeper->waiting.count, &failure) !=
            JF_OK) {
            keeper->failure = failure;
            break;
        }
        keeper->waiting_bytes -= bytes;
        jf_recording_free(&parts[written]);
    }
    keeper->waiting.count -= written;
    memmove(parts, parts + written, keeper->waiting.count * sizeof *parts);
}

jf_status jf_keeper_add(jf_keeper *keeper, jf_recording *part, jf_error *err) {
    jf_recording taken = *part;
    *part = (jf_recording){0};
    if (keeper->waiting_bytes > ROOM_FOR_SPANS_BYTES)
        lighten(keeper, &taken);
    const bool is_kept = keeper->waiting_bytes <= ROOM_BYTES || is_needed_later(&taken);
    if (is_kept && !jf_array_push(&keeper->waiting, taken)) {
        jf_recording_free(&taken);
        return jf_fail_memory(err);
    }
    if (is_kept)
        keeper->waiting_bytes += bytes_of(&taken);
    else
        jf_recording_free(&taken);
    write_waiting(keeper);
    return JF_OK;
}

jf_status jf_keeper_check(const jf_keeper *keeper, const jf_run_info *run, jf_error *err) {
    if (keeper->waiting.count == 0)
        return JF_OK;
    const int64_t length_ns = run->end_ns - run->start_ns;
    const int64_t lost_ns = JF_MIN(run->end_ns - keeper->written_until_ns, length_ns);
    return jf_fail(err, keeper->failure.status, "%s; the recording lacks the last %.1f s of %.1f s",
                   keeper->failure.message, jf_seconds(lost_ns), jf_seconds(length_ns));
}

void jf_keeper_free(jf_keeper *keeper) {
    for (size_t i = 0; i < keeper->waiting.count; i++)
        jf_recording_free(&keeper->waiting.items[i]);
    free(keeper->waiting.items);
    jf_size_limit_free(&keeper->limit);
    jf_arena_free(&keeper->texts);
}
