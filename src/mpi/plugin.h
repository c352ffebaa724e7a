/* What the library asks of MPI. Only the thread that opened it may call the rest. */
#ifndef JF_MPI_PLUGIN_H
#define JF_MPI_PLUGIN_H

#include <stdbool.h>
#include <stddef.h>

enum { JF_MPI_PLUGIN_VERSION = 1 };

/* Whoever holds a packet frees its bytes. */
typedef struct {
    int peer, tag;
    char *bytes;
    size_t size;
} jf_packet;

/* A function that returns text gives NULL, or the cause of its failure. After a failure, the
 * process should exit, so that the launcher ends the other ranks. */
typedef struct {
    int version;
    const char *(*open)(int *rank, int *rank_count);

    /* Waits for every rank's bytes, and gives all of them to each. */
    const char *(*gather)(const void *own, int size, void *all);

    /* Takes the packet, and does not wait. Those to one peer arrive in order. */
    const char *(*send)(jf_packet packet);

    /* Moves transfers on without waiting, since MPI's own waits spin. The packet's peer is -1 if
     * none has arrived. */
    const char *(*poll)(jf_packet *packet);

    /* Whether a transfer is under way, and so needs frequent polls. */
    bool (*is_busy)(void);

    void (*close)(void);
} jf_mpi_plugin;

__attribute__((visibility("default"))) const jf_mpi_plugin *jf_mpi_plugin_table(void);

#endif
