/* The joules of a whole node, in memory that does not grow however long the map is. */
#ifndef JF_MAP_NODE_METER_H
#define JF_MAP_NODE_METER_H

#include "live/machine.h"

/* The calls do nothing to a zeroed one that was not started. */
typedef struct {
    jf_live_machine machine;
    bool has_started, has_failed;
    int64_t period_ns, next_reading_ns;
} jf_node_meter;

typedef struct {
    double joules; /* NaN with no figure. */
    bool estimated;
    int node_count; /* 1, or 0 from a meter that was not started. */
} jf_node_energy;

void jf_node_meter_start(jf_node_meter *meter);

/* Call it often, so that no wrap of a counter is missed. */
void jf_node_meter_poll(jf_node_meter *meter);

/* Also releases it. */
jf_node_energy jf_node_meter_stop(jf_node_meter *meter);

#endif
