/* The inside of a monitor. Its lock guards all that is not atomic or constant. */
#ifndef JF_RUNTIME_MONITOR_MONITOR_H
#define JF_RUNTIME_MONITOR_MONITOR_H

#include "base/fork_lock.h"
#include "jouleflow/monitor.h"
#include "jouleflow/session.h"
#include "jouleflow/span.h"
#include "ops/work.h"
#include "runtime/monitor/drift.h"

enum { JF_PRECISION_COUNT = JF_PRECISION_FP16 + 1, JF_DEVICE_COUNT = JF_DEVICE_CUDA + 1 };

/* Seconds, joules or an error, and what they are of. */
typedef struct {
    int64_t time_ns;
    float value, operations, bytes;
    uint16_t threads;
    unsigned precision : 4, device : 2, estimated : 1, unresolved : 1;
} jf_observation;

typedef struct {
    jf_observation *items;
    size_t capacity;
    uint64_t added, recorded; /* How many ever, and how many of those the recording has had. */
} jf_ring;

/* Throughput, bandwidth and the share of the peak all follow from the first. */
typedef enum { JF_RING_LATENCY, JF_RING_ENERGY, JF_RING_ERROR, JF_RING_COUNT } jf_ring_kind;

/* Unlike work has unlike costs, so each kind of it is held to a baseline of its own. */
typedef struct {
    uint32_t kind; /* 0 while unused. */
    uint64_t last_used;
    jf_drift drift;
} jf_baseline;

struct jf_subject {
    jf_subject *_Atomic next, *_Atomic next_in_bucket;
    jf_subject_state state;
    const char *result; /* The name of the edge that its first output is. */
    jf_label label;
    bool is_winograd; /* In its latest run. */
    jf_ring rings[JF_RING_COUNT];
    jf_baseline *baselines;
    double operations_since_energy, bytes_since_energy, runs_since_energy;
    uint64_t checked_in_run; /* Which run found its latest error, */
    double error_baseline;   /* and what that was held against; 0 before it is known. */
    uint64_t recorded_faults;
};

enum { JF_QUEUED_ALERTS = 256 };

struct jf_monitor {
    const jf_graph *graph;
    const char *site;
    const jf_level *level;
    jf_backend *backend;
    jf_choices *choices;
    size_t history_length, baseline_count;
    double check_share, drift_factor, max_error;
    bool widens;

    jf_fork_lock lock;
    jf_subject *whole, *last, *_Atomic *buckets;
    size_t bucket_count;
    _Atomic uint64_t runs, next_check_run, next_replay_run;
    _Atomic int64_t next_check_ns;
    bool is_over_budget;
    _Atomic double peaks[JF_DEVICE_COUNT][JF_PRECISION_COUNT]; /* For a thread; 0 until needed. */

    jf_alert alerts[JF_QUEUED_ALERTS]; /* They have no messages yet. */
    _Atomic uint64_t alerts_raised, alerts_delivered;
    jf_alert_handler handler;
    void *handler_context;

    /* The link with the meter. */
    _Atomic int64_t record_after_ns, record_cost_ns;
    _Atomic uint64_t analysis, refreshed_at_run;
    atomic_bool was_measured;

    jf_tuned_plan *plan; /* NULL unless it has a trade-off. */
    uint64_t plan_hash;
    _Atomic uint64_t plan_recorded_at_run;
};

/* The graph and what the context points to must outlive it. */
jf_status jf_monitor_create(const jf_graph *graph, const jf_session_options *options,
                            const jf_context *context, jf_choices *choices, jf_monitor **made,
                            jf_error *err);

/* Accepts NULL. */
void jf_monitor_free(jf_monitor *monitor);

jf_subject *jf_monitor_look_up(const jf_monitor *monitor, const char *name);

/* The caller holds the lock for these. The first adds the operator if it is new, and gives NULL
 * with no memory, which the next two ignore. */
jf_subject *jf_monitor_subject(jf_monitor *monitor, const char *name, const char *type,
                               const char *result);
void jf_monitor_observe(jf_monitor *monitor, jf_subject *subject, jf_ring_kind kind,
                        jf_observation seen);
void jf_subject_count_faults(jf_subject *subject, unsigned faults);
void jf_monitor_raise(jf_monitor *monitor, jf_alert alert);

/* With an age of 0, the newest. */
static inline jf_observation *jf_ring_at(const jf_ring *ring, size_t age) {
    return &ring->items[(ring->added - 1 - age) % ring->capacity];
}

static inline size_t jf_ring_count(const jf_ring *ring) {
    return JF_MIN(ring->added, ring->capacity);
}

/* The rest take the lock themselves. */

/* Hands the queued alerts to the handler. Accepts NULL. */
void jf_monitor_deliver(jf_monitor *monitor);

/* NaN where it is not known. */
double jf_monitor_figure(jf_monitor *monitor, const jf_observation *seen, jf_history_kind kind);

/* Takes in the meter's latest joules; with waits, those of every run so far. */
void jf_monitor_fetch_energy(jf_monitor *monitor, bool waits);

/* Exchanges figures with the meter, if it is time to. */
void jf_monitor_meet_meter(jf_monitor *monitor, int64_t now_ns);

/* Copies a plan, which may be NULL, if it has a trade-off. */
jf_status jf_monitor_keep_plan(jf_monitor *monitor, const jf_tuned_plan *plan, jf_error *err);

/* Gives that to the meter, unless nothing has run since the last time. */
void jf_monitor_record_trade_off(jf_monitor *monitor);

/* Holds a run's error against the budget. Returns whether operators were widened. */
bool jf_monitor_judge(jf_monitor *monitor, uint64_t run, double error);

/* Operations a second on one thread, with the operands in its first cache. NaN with no memory. */
double jf_multiplier_peak(const jf_multiplier *multiplier);

#endif
