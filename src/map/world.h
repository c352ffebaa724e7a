/* The ranks of a map. A process that no launcher started is the only one, and needs no MPI. */
#ifndef JF_MAP_WORLD_H
#define JF_MAP_WORLD_H

#include <stdint.h>

#include "jouleflow/status.h"
#include "mpi/plugin.h"

typedef struct {
    const jf_mpi_plugin *mpi; /* NULL if one rank is known to be all. */
    int rank, rank_count;
    bool leads_node; /* It is the first rank there, and reads the sensors for all. */
    int cpu_share;   /* Its part of the CPUs that it may use. At least 1. */
    bool is_cut_off; /* MPI has failed, so rank 0 cannot be told. */
} jf_world;

/* Close it even if this fails. */
jf_status jf_world_open(jf_world *world, jf_error *err);

/* Takes the packet. */
jf_status jf_world_send(jf_world *world, jf_packet packet, jf_error *err);

/* The packet's peer is -1 if none has come. */
jf_status jf_world_poll(jf_world *world, jf_packet *packet, jf_error *err);

/* How long the caller may sleep before it polls again. */
int64_t jf_world_pause_ns(const jf_world *world);

void jf_world_close(jf_world *world);

#endif
