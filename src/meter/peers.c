#include "meter/peers.h"

#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/hash.h"
#include "base/size.h"
#include "meter/watch.h"
#include "sensor/process_tree.h"

static const int64_t POLL_NS = 2 * JF_NS_PER_MS;
static const double READ_S = 0.1;

/* With no count to reach, a longer wait would always be in full. */
static const double UNCOUNTED_WAIT_S = 0.25;

/* More than this is not just the other recorders. */
static const double MOST_IDLE_CPUS = 0.3;

enum { DEEPEST_WRAPPING = 32 };

static bool read_cpu(void *state, int64_t *used_ns) {
    jf_peers *peers = state;
    *used_ns = jf_process_tree_update(peers->tree);
    peers->cpu_ns = *used_ns;
    return true;
}

/* The nearest ancestor that is not itself this rank, as a wrapper script is; or 0. */
static pid_t find_starter(const char *procfs_root, const jf_rank_info *place) {
    pid_t id = getppid();
    for (int depth = 0; id > 1 && depth < DEEPEST_WRAPPING; depth++) {
        jf_launch above;
        jf_process_status status;
        jf_launch_read_process(procfs_root, id, &above);
        if (!above.place.launcher || above.place.rank != place->rank ||
            above.place.rank_count != place->rank_count)
            return id;
        id = jf_process_read(procfs_root, id, &status) ? status.parent_id : 0;
    }
    return 0;
}

static void add_cpu_probe(jf_peers *peers, const jf_rank_info *place, jf_sensors *sensors) {
    const pid_t starter_id = find_starter(sensors->env.procfs_root, place);
    peers->tree = starter_id ? jf_process_tree_open_at(sensors, starter_id) : NULL;
    if (!peers->tree)
        return;
    sensors->other_ranks = peers->tree;
    const jf_sensor_info info = {"other ranks", "cpu-time",
                                 "CPU time of the job's other ranks on this node",
                                 .kind = JF_KIND_CPU};
    const jf_series series = {info, JF_OTHER_RANKS_CPU, .unit = 1e-9};
    jf_sensors_add(sensors, (jf_probe){series, read_cpu, peers, READ_S});
}

void jf_peers_open(jf_peers *peers, const jf_launch *launch, const jf_run_info *run,
                   jf_sensors *sensors) {
    /* A rank that is still in its last meter has not arrived at this one. */
    static _Atomic uint64_t meter_count;
    const jf_rank_info *place = &launch->place;
    if (!place->launcher || place->rank_count == 1 || place->local_count == 1 ||
        sensors->env.process_id)
        return;
    const uint64_t job = jf_hash_bytes(run->job_id, strlen(run->job_id)) + meter_count++;
    peers->key = (jf_hash_mix(job) ^ jf_hash_bytes(run->node_id, strlen(run->node_id))) | 1;
    peers->local_count = place->local_count;
    add_cpu_probe(peers, place, sensors);
}

typedef struct {
    uint64_t key;
    int64_t all, at[JF_PEER_ENDED + 1];
} census;

static void count_peer(void *context, jf_channel *channel) {
    census *found = context;
    if (channel->peer_key != found->key)
        return;
    const uint32_t stage = channel->peer_stage;
    found->all++;
    found->at[JF_MIN(stage, JF_PEER_ENDED)]++;
}

static census take_census(const jf_peers *peers) {
    census found = {.key = peers->key};
    jf_channel_visit_own(count_peer, &found);
    return found;
}

static bool has_any_begun(const census *found) {
    return found->at[JF_PEER_BEGUN] + found->at[JF_PEER_ENDED] > 0;
}

static bool pause_before(int64_t deadline_ns) {
    jf_sleep_until(JF_MIN(jf_now_ns() + POLL_NS, deadline_ns));
    return jf_now_ns() < deadline_ns;
}

void jf_peers_arrive(jf_peers *peers, jf_channel *channel, double wait_s) {
    if (!peers->key)
        return;
    peers->channel = channel;
    channel->peer_stage = JF_PEER_ARRIVED;
    channel->peer_key = peers->key;
    wait_s = peers->local_count ? wait_s : JF_MIN(wait_s, UNCOUNTED_WAIT_S);
    const int64_t deadline_ns = jf_now_ns() + (int64_t)(wait_s * 1e9);
    census found;
    do
        found = take_census(peers);
    while (found.all != peers->local_count && !has_any_begun(&found) && pause_before(deadline_ns));
    peers->found_count = found.all;
    peers->arrived_ns = jf_now_ns();
    if (peers->tree)
        read_cpu(peers, &peers->arrived_cpu_ns);
}

void jf_peers_reach(jf_peers *peers, jf_peer_stage stage, double wait_s) {
    if (!peers->channel)
        return;
    peers->channel->peer_stage = stage;
    const int64_t deadline_ns = jf_now_ns() + (int64_t)(wait_s * 1e9);
    while (wait_s > 0 && take_census(peers).at[stage - 1] > 0 && pause_before(deadline_ns))
        continue;
}

bool jf_peers_finish_idling(jf_peers *peers, double wait_s) {
    if (!peers->channel)
        return true;
    /* None that has seen us arrive begins before we have idled. */
    const census found = take_census(peers);
    const bool misses_some = peers->found_count < peers->local_count;
    const double used_ns = (double)(peers->cpu_ns - peers->arrived_cpu_ns);
    const bool were_busy = used_ns > MOST_IDLE_CPUS * (double)(jf_now_ns() - peers->arrived_ns);
    jf_peers_reach(peers, JF_PEER_HAS_IDLED, wait_s);
    return !has_any_begun(&found) && !(misses_some && were_busy);
}
