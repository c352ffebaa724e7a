/* Which runs to time and to check, so that both stay cheap, and what to note of a whole run. */
#include "runtime/monitor/watch.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/hash.h"
#include "jouleflow/series.h"
#include "ops/difference.h"
#include "plan/plan.h"

/* Timing may take one part in this many of the time that passes, and save up or owe this much. */
enum { SKIPPED_RUNS = 7, TIME_OVER_TIMING = 500, MOST_CREDIT_NS = 2 * 1000 * 1000 };

/* The runs between two checks take this many times as long as a check, and are at least so many. */
enum {
    RUNS_OVER_CHECKING = 200,
    FEWEST_RUNS_PER_CHECK = 200,
    LEAST_CHECK_GAP_NS = 50 * 1000 * 1000
};

static int64_t coarse_now_ns(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
    return jf_timespec_ns(now);
}

static bool has_credit(jf_run_watch *watch) {
    if (watch->credit_ns > 0)
        return true;
    /* Runs that outpace the clock's ticks do not each read it. */
    if (watch->runs_to_skip) {
        watch->runs_to_skip--;
        return false;
    }
    const int64_t now_ns = coarse_now_ns();
    if (now_ns == watch->credited_at_ns) {
        watch->runs_to_skip = SKIPPED_RUNS;
        return false;
    }
    const int64_t earned_ns = watch->credited_at_ns
                                  ? (now_ns - watch->credited_at_ns) / TIME_OVER_TIMING
                                  : MOST_CREDIT_NS;
    watch->credit_ns = JF_MIN(watch->credit_ns + earned_ns, MOST_CREDIT_NS);
    watch->credited_at_ns = now_ns;
    return watch->credit_ns > 0;
}

/* Of the replicas that find it due, one gets it. */
static bool claim(_Atomic uint64_t *next_run, uint64_t run) {
    uint64_t due = atomic_load_explicit(next_run, memory_order_relaxed);
    return run >= due &&
           atomic_compare_exchange_strong(next_run, &due, run + FEWEST_RUNS_PER_CHECK);
}

/* From 0 up to 1. A fixed stride could keep missing one kind of input. */
static double chance_of(uint64_t run) {
    return (double)(jf_hash_mix(run) >> 11) * 0x1p-53;
}

static bool check_is_due(jf_monitor *monitor, uint64_t run) {
    return monitor->check_share == 0 && coarse_now_ns() >= monitor->next_check_ns &&
           claim(&monitor->next_check_run, run);
}

static void check_next_run(const jf_run_watch *watch) {
    watch->monitor->next_check_run = watch->number + 1;
    watch->monitor->next_check_ns = 0;
}

/* A run that is timed overstates what a tiny graph usually takes, so the clock has a say too. */
static void put_off_checks(const jf_run_watch *watch, double run_s, int64_t cost_ns) {
    const double runs =
        fmax(RUNS_OVER_CHECKING * jf_seconds(cost_ns) / fmax(run_s, 1e-9), FEWEST_RUNS_PER_CHECK);
    watch->monitor->next_check_run =
        watch->number + (uint64_t)(runs * (1 + chance_of(watch->number) / 4));
    watch->monitor->next_check_ns =
        coarse_now_ns() + JF_MAX(RUNS_OVER_CHECKING * cost_ns, LEAST_CHECK_GAP_NS);
}

/* A locked addition would be most of what the monitor costs a tiny graph. */
static uint64_t count_run(const jf_run_watch *watch) {
    _Atomic uint64_t *runs = &watch->monitor->runs;
    if (!watch->runs_alone)
        return atomic_fetch_add_explicit(runs, 1, memory_order_relaxed) + 1;
    const uint64_t number = atomic_load_explicit(runs, memory_order_relaxed) + 1;
    atomic_store_explicit(runs, number, memory_order_relaxed);
    return number;
}

void jf_run_watch_begin(jf_run_watch *watch) {
    jf_monitor *monitor = watch->monitor;
    if (!monitor)
        return;
    watch->number = count_run(watch);
    const bool is_drawn =
        monitor->check_share > 0 && chance_of(watch->number) < monitor->check_share;
    watch->times = is_drawn || watch->is_trial || has_credit(watch);
    watch->checks = watch->inspects =
        is_drawn || (watch->times && check_is_due(monitor, watch->number));
    if (!watch->times)
        return;
    memset(watch->operations, 0, sizeof watch->operations);
    watch->bytes = 0;
    watch->own_ns = watch->check_ns = watch->planning_ns = 0;
    watch->is_reduced = false;
    if (!watch->is_trial)
        jf_recent_follow();
    watch->start_ns = jf_now_ns();
}

static jf_observation whole_run(const jf_run_watch *watch, int threads, int64_t end_ns) {
    jf_observation seen = {end_ns, (float)jf_seconds(end_ns - watch->start_ns - watch->check_ns),
                           .bytes = (float)watch->bytes, .threads = (uint16_t)threads};
    for (unsigned device = 0; device < JF_DEVICE_COUNT; device++) {
        for (unsigned precision = 0; precision < JF_PRECISION_COUNT; precision++) {
            seen.operations += (float)watch->operations[device][precision];
            if (watch->operations[device][precision] >
                watch->operations[seen.device][seen.precision]) {
                seen.device = device;
                seen.precision = precision;
            }
        }
    }
    return seen;
}

/* Returns the worst relative error of the outputs against those of the repeat; NaN if there is
 * none. */
static double repeat(jf_run_watch *watch, const jf_run_outcome *outcome, bool in_fp32) {
    const size_t count = watch->monitor->graph->outputs.count;
    jf_tensor **again = calloc(count + 1, sizeof(jf_tensor *));
    const jf_span span = jf_span_begin(jf_check_label());
    watch->is_repeat = true;
    watch->times = watch->checks = false;
    watch->inspects = !in_fp32;
    const bool ran = again && outcome->repeat(outcome->context, in_fp32, again) == JF_OK;
    double error = NAN;
    for (size_t i = 0; ran && i < count; i++) {
        error = fmax(error, jf_relative_error(jf_tensor_difference(outcome->outputs[i], again[i])));
        jf_tensor_free(again[i]);
    }
    watch->is_repeat = false;
    jf_span_end(span);
    free(again);
    return error;
}

/* Returns whether the next run should be checked too. */
static bool check_outputs(jf_run_watch *watch, const jf_run_outcome *outcome, jf_observation seen) {
    jf_monitor *monitor = watch->monitor;
    const double error = repeat(watch, outcome, true);
    if (isnan(error))
        return false;
    seen.value = (float)error;
    jf_fork_lock_take(&monitor->lock);
    jf_monitor_observe(monitor, monitor->whole, JF_RING_ERROR, seen);
    jf_fork_lock_give(&monitor->lock);
    return jf_monitor_judge(monitor, watch->number, error);
}

static void end_timed_run(jf_run_watch *watch, const jf_run_outcome *outcome) {
    jf_monitor *monitor = watch->monitor;
    const jf_graph *graph = monitor->graph;
    const int64_t end_ns = jf_now_ns();
    const jf_observation seen = whole_run(watch, outcome->threads, end_ns);
    const unsigned faults =
        jf_faults_between(monitor->level->kernels, outcome->inputs, graph->inputs.count,
                          outcome->outputs, graph->outputs.count);
    jf_fork_lock_take(&monitor->lock);
    jf_monitor_observe(monitor, monitor->whole, JF_RING_LATENCY, seen);
    jf_subject_count_faults(monitor->whole, faults);
    jf_fork_lock_give(&monitor->lock);
    const int64_t noted_ns = jf_now_ns(), planning_ns = watch->planning_ns;
    /* A thread that was descheduled meanwhile must not put off timing for long. */
    const int64_t spent_ns = watch->own_ns - watch->check_ns + noted_ns - end_ns;
    watch->credit_ns = JF_MAX(watch->credit_ns - spent_ns, -MOST_CREDIT_NS);

    if (watch->is_trial)
        return;
    if (watch->checks) {
        const bool again =
            watch->is_reduced && outcome->repeat && check_outputs(watch, outcome, seen);
        const int64_t cost_ns =
            watch->check_ns + jf_now_ns() - noted_ns - (watch->planning_ns - planning_ns);
        if (again)
            check_next_run(watch);
        else
            put_off_checks(watch, seen.value - jf_seconds(planning_ns), cost_ns);
    } else if (faults & (JF_FAULT_NAN | JF_FAULT_OVERFLOW) &&
               claim(&monitor->next_replay_run, watch->number)) {
        /* Only an inspected run can tell which operator gave them. */
        if (outcome->repeat)
            repeat(watch, outcome, false);
        else
            check_next_run(watch);
    }
}

void jf_run_watch_end(jf_run_watch *watch, const jf_run_outcome *outcome) {
    jf_monitor *monitor = watch->monitor;
    if (!monitor || (outcome->status == JF_OK && !watch->times))
        return;
    if (outcome->status == JF_OK) {
        end_timed_run(watch, outcome);
    } else {
        jf_fork_lock_take(&monitor->lock);
        monitor->whole->state.failures++;
        jf_fork_lock_give(&monitor->lock);
        if (watch->checks)
            check_next_run(watch);
    }
    if (!watch->is_trial)
        jf_monitor_meet_meter(monitor, jf_now_ns());
}
