/* One process of a map. Rank 0 deals, and the others follow; all of them compute. */
#ifndef JF_MAP_RANK_H
#define JF_MAP_RANK_H

#include "map/computer.h"
#include "map/node_meter.h"
#include "map/world.h"

typedef struct {
    jf_world world;
    jf_map_model model;
    jf_work *work;
    jf_computer computer;
    jf_node_meter meter;
    jf_error outcome; /* The first failure. A rank that has one still takes part until the end. */
} jf_rank;

/* Each returns when all the ranks have stopped, and leaves the job's result in the outcome. */
void jf_rank_deal(jf_rank *self, jf_map_summary *summary);
void jf_rank_follow(jf_rank *self);

#endif
