#include "analysis/fit/direct_baseline.h"

#include <math.h>
#include <stdlib.h>

#include "analysis/statistics.h"
#include "base/size.h"

/* FECoM tests this much of its wait for steadiness. Before that, a GPU is often still in a tail. */
static const int64_t WAIT_NS = 10 * JF_NS_PER_S;
static const int64_t BLOCK_NS = 2 * JF_NS_PER_S;
enum { MOST_BLOCKS_PER_STRETCH = 1 << 16 };

/* A block with this much more power than the lower quartile holds a tail, or other work. */
static const double MOST_IDLE_FACTOR = 1.15;

/* Assumed where a single block shows no spread. */
static const double USUAL_SPREAD = 0.03;

typedef JF_ARRAY(double) block_watts;
typedef JF_ARRAY(int64_t) times;

static bool add_blocks(const jf_energy_curve *curve, int64_t start_ns, int64_t end_ns,
                       block_watts *blocks) {
    if (start_ns >= end_ns)
        return true;
    const int64_t count =
        JF_MIN(JF_MAX((end_ns - start_ns) / BLOCK_NS, 1), MOST_BLOCKS_PER_STRETCH);
    const int64_t block_ns = (end_ns - start_ns) / count;
    for (int64_t i = 0; i < count; i++) {
        const int64_t from_ns = start_ns + i * block_ns;
        const jf_integral block = jf_curve_between(curve, from_ns, from_ns + block_ns);
        if (block.covered_ns > 0 &&
            !jf_array_push(blocks, block.joules / jf_seconds(block.covered_ns)))
            return false;
    }
    return true;
}

static int compare_times(const void *left, const void *right) {
    const int64_t a = *(const int64_t *)left, b = *(const int64_t *)right;
    return (a > b) - (a < b);
}

/* A call that encloses others holds their waits, so a wait reaches back to any start or end. */
static bool add_waits(const jf_recording *recording, const jf_energy_curve *curve, bool *has_calls,
                      block_watts *blocks) {
    times events = {0}; /* Twice the time, plus one for a start. */
    bool ok = true;
    for (size_t i = 0; i < recording->threads.count; i++) {
        const jf_recorded_thread *thread = &recording->threads.items[i];
        for (size_t span = 0; ok && span < thread->spans.count; span++)
            ok = jf_array_push(&events, 2 * thread->spans.items[span].start_ns + 1) &&
                 jf_array_push(&events, 2 * thread->spans.items[span].end_ns);
    }
    *has_calls = events.count > 0;
    if (*has_calls)
        qsort(events.items, events.count, sizeof *events.items, compare_times);
    const int64_t margin_ns = (int64_t)(fmin(curve->resolution_s, 1e6) * 1e9);
    for (size_t i = 0; ok && i < events.count; i++) {
        const int64_t call_ns = events.items[i] / 2;
        const int64_t free_ns = i > 0 ? events.items[i - 1] / 2 + margin_ns : INT64_MIN;
        if (events.items[i] % 2 != 0)
            ok = add_blocks(curve, JF_MAX(call_ns - WAIT_NS, free_ns), call_ns - margin_ns, blocks);
    }
    free(events.items);
    return ok;
}

/* Idle power drifts from call to call, so more blocks do not make it better known for any one of
 * them. The error is their spread. */
static void average_idle_blocks(block_watts *blocks, jf_baseline *baseline) {
    const double most_watts = MOST_IDLE_FACTOR * jf_quantile(blocks->items, blocks->count, 0.25);
    size_t count = 1;
    double sum = blocks->items[0], squares = 0;
    for (; count < blocks->count && blocks->items[count] <= most_watts; count++)
        sum += blocks->items[count];
    baseline->watts = sum / (double)count;
    for (size_t i = 0; i < count; i++)
        squares += jf_square(blocks->items[i] - baseline->watts);
    baseline->error_watts =
        count > 1 ? sqrt(squares / (double)(count - 1)) : USUAL_SPREAD * baseline->watts;
}

bool jf_direct_baseline_find(const jf_recording *recording, const jf_energy_curve *curve,
                             jf_baseline *baseline) {
    block_watts blocks = {0};
    bool has_calls;
    bool ok = add_waits(recording, curve, &has_calls, &blocks);
    *baseline = (jf_baseline){.measured = blocks.count > 0 || !has_calls};
    if (ok && blocks.count == 0)
        ok = add_blocks(curve, curve->pieces.items[0].start_ns,
                        curve->pieces.items[curve->pieces.count - 1].end_ns, &blocks);
    if (ok && blocks.count > 0)
        average_idle_blocks(&blocks, baseline);
    /* Then all that is known is that it lies below the quietest work. */
    if (!baseline->measured)
        baseline->error_watts = baseline->watts / 2;
    free(blocks.items);
    return ok;
}
