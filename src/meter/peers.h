/* The other ranks of a job on this node, each with a recorder of its own. They find each other
 * through their channels, so they need no file or socket. */
#ifndef JF_METER_PEERS_H
#define JF_METER_PEERS_H

#include "meter/channel.h"
#include "record/launch.h"
#include "record/recording.h"
#include "sensor/sensors.h"

typedef enum { JF_PEER_ARRIVED, JF_PEER_HAS_IDLED, JF_PEER_BEGUN, JF_PEER_ENDED } jf_peer_stage;

/* With a zeroed one, which has no peers, the calls below do nothing. */
typedef struct {
    uint64_t key;        /* The same for all who record one job on one node. */
    int64_t local_count; /* 0 if unknown. */
    int64_t found_count; /* With this one. */
    jf_channel *channel;
    jf_process_tree *tree;  /* Their processes; or NULL. */
    _Atomic int64_t cpu_ns; /* Of those, as of the last reading. */
    int64_t arrived_ns, arrived_cpu_ns;
} jf_peers;

/* Adds a probe of their CPU time. Call it before the sensors are first read. The peers must not
 * move afterwards. */
void jf_peers_open(jf_peers *peers, const jf_launch *launch, const jf_run_info *run,
                   jf_sensors *sensors);

/* Waits up to this long until all have started, so that none does during the idle stretch. */
void jf_peers_arrive(jf_peers *peers, jf_channel *channel, double wait_s);

/* Waits up to this long until all have their idle stretch. False if ours was not idle, since one of
 * them was at work. */
bool jf_peers_finish_idling(jf_peers *peers, double wait_s);

/* Says that this one has reached a stage, and waits up to this long for those before it. */
void jf_peers_reach(jf_peers *peers, jf_peer_stage stage, double wait_s);

#endif
