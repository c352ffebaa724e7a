/* MPI belongs to the process, and so does the state here. */
#include "mpi/plugin.h"

#include <limits.h>
#include <mpi.h>
#include <stdlib.h>

#define TRY_MPI(call)                                                                              \
    do {                                                                                           \
        const int code_ = (call);                                                                  \
        if (code_ != MPI_SUCCESS)                                                                  \
            return explain(code_);                                                                 \
    } while (0)

typedef struct transfer {
    struct transfer *next;
    MPI_Request request;
    jf_packet packet;
} transfer;

static transfer *outgoing;
static transfer incoming = {.packet.peer = -1};

static const char *explain(int code) {
    static char text[MPI_MAX_ERROR_STRING];
    int length;
    return MPI_Error_string(code, text, &length) == MPI_SUCCESS ? text : "an unknown error";
}

static const char *open_world(int *rank, int *rank_count) {
    int has_started, thread_level;
    TRY_MPI(MPI_Initialized(&has_started));
    if (has_started)
        return "this process has already started MPI";
    TRY_MPI(MPI_Init_thread(NULL, NULL, MPI_THREAD_FUNNELED, &thread_level));
    TRY_MPI(MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN));
    TRY_MPI(MPI_Comm_rank(MPI_COMM_WORLD, rank));
    TRY_MPI(MPI_Comm_size(MPI_COMM_WORLD, rank_count));
    return NULL;
}

static const char *gather(const void *own, int size, void *all) {
    TRY_MPI(MPI_Allgather(own, size, MPI_BYTE, all, size, MPI_BYTE, MPI_COMM_WORLD));
    return NULL;
}

// NOLINTBEGIN(clang-analyzer-optin.mpi.MPI-Checker): MPI_Test completes these requests.
static const char *send_packet(jf_packet packet) {
    transfer *sent = packet.size <= INT_MAX ? malloc(sizeof *sent) : NULL;
    if (!sent) {
        free(packet.bytes);
        return packet.size <= INT_MAX ? "out of memory"
                                      : "a chunk is over 2 GB; lower --batch or --threads";
    }
    *sent = (transfer){outgoing, MPI_REQUEST_NULL, packet};
    outgoing = sent;
    TRY_MPI(MPI_Isend(packet.bytes, (int)packet.size, MPI_BYTE, packet.peer, packet.tag,
                      MPI_COMM_WORLD, &sent->request));
    return NULL;
}

static const char *release_sent(void) {
    for (transfer **link = &outgoing, *sent; (sent = *link);) {
        int is_done;
        TRY_MPI(MPI_Test(&sent->request, &is_done, MPI_STATUS_IGNORE));
        if (is_done) {
            *link = sent->next;
            free(sent->packet.bytes);
            free(sent);
        } else {
            link = &sent->next;
        }
    }
    return NULL;
}

static const char *begin_receiving(void) {
    int has_arrived = 0, size;
    MPI_Message message;
    MPI_Status status;
    /* A probe reads the network only after it has found nothing, so it takes two to see news. */
    for (int probe = 0; probe < 2 && !has_arrived; probe++)
        TRY_MPI(MPI_Improbe(MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD, &has_arrived, &message,
                            &status));
    if (!has_arrived)
        return NULL;
    TRY_MPI(MPI_Get_count(&status, MPI_BYTE, &size));
    char *bytes = malloc((size_t)size + 1);
    if (!bytes)
        return "out of memory";
    incoming.packet = (jf_packet){status.MPI_SOURCE, status.MPI_TAG, bytes, (size_t)size};
    TRY_MPI(MPI_Imrecv(bytes, size, MPI_BYTE, &message, &incoming.request));
    return NULL;
}

static const char *poll_packets(jf_packet *packet) {
    *packet = (jf_packet){.peer = -1};
    const char *failure = release_sent();
    if (!failure && incoming.packet.peer < 0)
        failure = begin_receiving();
    if (failure || incoming.packet.peer < 0)
        return failure;
    int is_done;
    TRY_MPI(MPI_Test(&incoming.request, &is_done, MPI_STATUS_IGNORE));
    if (is_done) {
        *packet = incoming.packet;
        incoming.packet = (jf_packet){.peer = -1};
    }
    return NULL;
}

static bool is_busy(void) {
    return outgoing || incoming.packet.peer >= 0;
}

static void close_world(void) {
    for (transfer *sent = outgoing; sent; sent = sent->next)
        MPI_Wait(&sent->request, MPI_STATUS_IGNORE);
    release_sent();
    MPI_Finalize();
}
// NOLINTEND(clang-analyzer-optin.mpi.MPI-Checker)

const jf_mpi_plugin *jf_mpi_plugin_table(void) {
    static const jf_mpi_plugin table = {JF_MPI_PLUGIN_VERSION, open_world, gather,     send_packet,
                                        poll_packets,          is_busy,    close_world};
    return &table;
}
