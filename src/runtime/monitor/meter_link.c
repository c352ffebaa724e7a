/* Joules from the meter, and histories for its recording. */
#include <math.h>

#include "base/clock.h"
#include "jouleflow/series.h"
#include "runtime/monitor/monitor.h"

/* Points are evenly spaced, so that each stands for as much of the job as any other. */
static const int64_t INTERVAL_NS = JF_NS_PER_S / 4;
enum { INTERVAL_OVER_COST = 500, MOST_VALUES_PER_POINT = 15 };

void jf_monitor_fetch_energy(jf_monitor *monitor, bool waits) {
    const uint64_t runs = monitor->runs;
    /* A monitor that has seen no meter must not start one's analyses, or take their figures. */
    if (!monitor->record_after_ns)
        return;
    if (waits && jf_measuring() && atomic_exchange(&monitor->refreshed_at_run, runs) != runs)
        jf_recent_refresh();
    const uint64_t analysis = jf_recent_follow();
    if (atomic_exchange(&monitor->analysis, analysis) == analysis)
        return;
    jf_fork_lock_take(&monitor->lock);
    for (jf_subject *subject = monitor->whole; subject; subject = subject->next) {
        jf_recent_joules recent;
        const double calls = subject->runs_since_energy;
        if (calls == 0 || !jf_recent_get(subject->label, &recent) || isnan(recent.joules))
            continue;
        jf_observation seen = *jf_ring_at(&subject->rings[JF_RING_LATENCY], 0);
        seen.time_ns = recent.until_ns;
        seen.value = (float)recent.joules;
        seen.operations = (float)(subject->operations_since_energy / calls);
        seen.bytes = (float)(subject->bytes_since_energy / calls);
        seen.estimated = recent.estimated;
        seen.unresolved = !recent.resolved;
        subject->operations_since_energy = subject->bytes_since_energy =
            subject->runs_since_energy = 0;
        jf_monitor_observe(monitor, subject, JF_RING_ENERGY, seen);
    }
    jf_fork_lock_give(&monitor->lock);
}

/* Of those that the recording has not had, the one with the median value. False if there is none.
 */
static bool take_typical(jf_ring *ring, jf_observation *typical) {
    const size_t count =
        JF_MIN(JF_MIN(ring->added - ring->recorded, ring->capacity), MOST_VALUES_PER_POINT);
    ring->recorded = ring->added;
    if (!count)
        return false;
    float values[MOST_VALUES_PER_POINT];
    for (size_t age = 0; age < count; age++)
        values[age] = jf_ring_at(ring, age)->value;
    const float median = jf_median_of(values, count);
    size_t age = 0;
    while (age + 1 < count && jf_ring_at(ring, age)->value != median)
        age++;
    *typical = *jf_ring_at(ring, age);
    return true;
}

enum {
    LATENCY,
    OPERATIONS,
    BYTES,
    SHARE,
    JOULES,
    ESTIMATED,
    UNRESOLVED,
    ERROR,
    NANS,
    OVERFLOWS,
    FAILURES,
    DRIFTS,
    QUANTITY_COUNT
};
static const char *const QUANTITIES[QUANTITY_COUNT] = {
    "latency_s", "operations_per_s", "bytes_per_s",       "peak_share",
    "joules",    "estimated_joules", "unresolved_joules", "error",
    "nans",      "overflows",        "failures",          "drifts"};

static void record_subject(jf_monitor *monitor, jf_subject *subject, const jf_label *quantities) {
    jf_observation seen[JF_RING_COUNT];
    bool is_new[JF_RING_COUNT];
    jf_fork_lock_take(&monitor->lock);
    for (int ring = 0; ring < JF_RING_COUNT; ring++)
        is_new[ring] = take_typical(&subject->rings[ring], &seen[ring]);
    const jf_subject_state state = subject->state;
    const uint64_t faults = state.nans + state.overflows + state.failures + state.drifts;
    const bool has_new_faults = faults != subject->recorded_faults;
    subject->recorded_faults = faults;
    jf_fork_lock_give(&monitor->lock);

    for (int kind = JF_HISTORY_LATENCY; is_new[JF_RING_LATENCY] && kind <= JF_HISTORY_PEAK_SHARE;
         kind++)
        jf_series_add(subject->label, quantities[LATENCY + kind],
                      jf_monitor_figure(monitor, &seen[JF_RING_LATENCY], (jf_history_kind)kind));
    const jf_observation *energy = &seen[JF_RING_ENERGY];
    if (is_new[JF_RING_ENERGY])
        jf_series_add(subject->label,
                      quantities[energy->estimated    ? ESTIMATED
                                 : energy->unresolved ? UNRESOLVED
                                                      : JOULES],
                      energy->value);
    if (is_new[JF_RING_ERROR])
        jf_series_add(subject->label, quantities[ERROR], seen[JF_RING_ERROR].value);
    const uint64_t totals[] = {state.nans, state.overflows, state.failures, state.drifts};
    for (size_t i = 0; has_new_faults && i < JF_COUNT_OF(totals); i++)
        if (totals[i])
            jf_series_add(subject->label, quantities[NANS + i], (double)totals[i]);
}

static void record_histories(jf_monitor *monitor) {
    jf_label quantities[QUANTITY_COUNT];
    for (size_t i = 0; i < QUANTITY_COUNT; i++)
        quantities[i] = jf_label_get(QUANTITIES[i], NULL, NULL);
    jf_monitor_fetch_energy(monitor, false);
    for (jf_subject *subject = monitor->whole; subject; subject = subject->next)
        record_subject(monitor, subject, quantities);
}

/* A meter can follow or join another unnoticed, so the trade-off is recorded at the end too. */
void jf_monitor_flush(jf_monitor *monitor) {
    if (!jf_measuring() || !monitor->record_after_ns)
        return;
    record_histories(monitor);
    jf_monitor_record_trade_off(monitor);
}

/* Latencies from before the meter started, or from an earlier meter, are not this recording's. */
static void leave_out_earlier_runs(jf_monitor *monitor) {
    jf_fork_lock_take(&monitor->lock);
    for (jf_subject *subject = monitor->whole; subject; subject = subject->next) {
        jf_ring *latencies = &subject->rings[JF_RING_LATENCY],
                *energies = &subject->rings[JF_RING_ENERGY];
        latencies->recorded = JF_MAX(latencies->recorded + 1, latencies->added) - 1;
        energies->recorded = energies->added;
        subject->recorded_faults = 0;
    }
    jf_fork_lock_give(&monitor->lock);
}

void jf_monitor_meet_meter(jf_monitor *monitor, int64_t now_ns) {
    const bool is_measured = jf_measuring();
    const bool is_new_meter = is_measured != monitor->was_measured &&
                              atomic_exchange(&monitor->was_measured, is_measured) != is_measured;
    int64_t due_ns = monitor->record_after_ns;
    if (!is_measured || (!is_new_meter && now_ns < due_ns) ||
        !atomic_compare_exchange_strong(&monitor->record_after_ns, &due_ns, now_ns + INTERVAL_NS))
        return;
    if (is_new_meter) {
        leave_out_earlier_runs(monitor);
        jf_monitor_record_trade_off(monitor);
        return;
    }
    record_histories(monitor);
    /* The lower of two leaves out a time that was slow for reasons of its own. */
    const int64_t cost_ns = jf_now_ns() - now_ns,
                  earlier_ns = atomic_exchange(&monitor->record_cost_ns, cost_ns);
    monitor->record_after_ns =
        now_ns + JF_MAX(INTERVAL_NS, JF_MIN(cost_ns, earlier_ns) * INTERVAL_OVER_COST);
}
