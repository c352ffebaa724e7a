#include "map/world.h"

#include <sched.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/cpus.h"
#include "base/hash.h"
#include "base/plugin_path.h"
#include "base/size.h"
#include "jouleflow/launcher.h"
#include "record/identity.h"

static const char VARIABLE[] = "JOULEFLOW_MPI_PLUGIN", FILE_NAME[] = "libjouleflow_mpi.so";

/* Each rank has its next chunk in hand, so news can wait. A transfer moves only while both ends
 * poll. */
static const int64_t ALONE_PAUSE_NS = 50 * JF_NS_PER_MS, QUIET_PAUSE_NS = 8 * JF_NS_PER_MS,
                     TRANSFER_PAUSE_NS = JF_NS_PER_MS / 5;

typedef struct {
    uint64_t node;
    cpu_set_t cpus;
} seat;

static jf_status check(jf_world *world, const char *failure, jf_error *err) {
    world->is_cut_off |= failure != NULL;
    return failure ? jf_fail(err, JF_SYSTEM, "MPI failed on rank %d: %s", world->rank, failure)
                   : JF_OK;
}

/* Global, since the components of an MPI library may look for its symbols. It is never unloaded. */
static jf_status load_plugin(jf_world *world, const jf_rank_info *launched, jf_error *err) {
    char path[PATH_MAX];
    jf_plugin_path(VARIABLE, FILE_NAME, path);
    void *library = dlopen(path, RTLD_NOW | RTLD_GLOBAL | RTLD_NODELETE);
    if (!library)
        return jf_fail(
            err, JF_UNAVAILABLE,
            "%s started map on several ranks, but this Jouleflow has no MPI support (%s); "
            "run `python -m jouleflow.build_mpi` where mpicc is found, or start one process, which "
            "uses threads",
            launched->launcher, dlerror());
    const jf_mpi_plugin *(*table)(void);
    *(void **)&table = dlsym(library, "jf_mpi_plugin_table");
    dlclose(library);
    if (!table || table()->version != JF_MPI_PLUGIN_VERSION)
        return jf_fail(
            err, JF_UNAVAILABLE,
            "%s is not an MPI plug-in for this release of Jouleflow; build the two together", path);
    world->mpi = table();
    return JF_OK;
}

/* Ranks that are bound to CPUs of their own keep them all. Those that overlap take equal parts. */
static void share_node(jf_world *world, const seat *seats) {
    const seat *own = &seats[world->rank];
    int neighbours = 0, sharers = 1, sharers_before = 0;
    for (int rank = 0; rank < world->rank_count; rank++) {
        if (rank == world->rank || seats[rank].node != own->node)
            continue;
        cpu_set_t common;
        CPU_AND(&common, &own->cpus, &seats[rank].cpus);
        neighbours++;
        sharers += CPU_COUNT(&common) > 0;
        sharers_before += CPU_COUNT(&common) > 0 && rank < world->rank;
        world->leads_node &= rank > world->rank;
    }
    const int cpus = world->cpu_share, share = cpus / sharers + (sharers_before < cpus % sharers);
    const int quota_share = jf_own_cpu_quota() / (neighbours + 1);
    world->cpu_share = JF_MAX(1, JF_MIN(share, quota_share));
}

static jf_status meet(jf_world *world, const jf_rank_info *launched, const char *node_id,
                      jf_error *err) {
    JF_TRY(check(world, world->mpi->open(&world->rank, &world->rank_count), err));
    if (world->rank_count < JF_MAX(launched->rank_count, launched->rank + 1))
        return jf_fail(err, JF_UNAVAILABLE,
                       "%s started map on several ranks, but MPI joined only %d; start it by the "
                       "mpirun of the MPI that it was built with, or by `srun --mpi=pmix`",
                       launched->launcher, world->rank_count);
    seat own = {.node = jf_hash_bytes(node_id, strlen(node_id))};
    if (sched_getaffinity(0, sizeof own.cpus, &own.cpus) != 0)
        memset(&own.cpus, 0xff, sizeof own.cpus);
    seat *seats = calloc((size_t)world->rank_count, sizeof *seats);
    const jf_status status =
        check(world, seats ? world->mpi->gather(&own, sizeof own, seats) : "out of memory", err);
    if (status == JF_OK && seats)
        share_node(world, seats);
    free(seats);
    return status;
}

/* Only MPI knows the count where the launcher does not announce it. */
jf_status jf_world_open(jf_world *world, jf_error *err) {
    *world = (jf_world){.rank_count = 1, .leads_node = true, .cpu_share = jf_cpus_available()};
    jf_rank_info launched;
    if (!jf_launcher_rank(&launched) || launched.rank_count == 1)
        return JF_OK;
    jf_arena arena = {0};
    jf_run_info run = {0};
    JF_TRY(load_plugin(world, &launched, err));
    const jf_status status = jf_run_identify(&run, &arena)
                                 ? meet(world, &launched, run.node_id, err)
                                 : check(world, "out of memory", err);
    jf_arena_free(&arena);
    return status;
}

jf_status jf_world_send(jf_world *world, jf_packet packet, jf_error *err) {
    return check(world, world->mpi->send(packet), err);
}

jf_status jf_world_poll(jf_world *world, jf_packet *packet, jf_error *err) {
    *packet = (jf_packet){.peer = -1};
    return world->mpi ? check(world, world->mpi->poll(packet), err) : JF_OK;
}

int64_t jf_world_pause_ns(const jf_world *world) {
    return !world->mpi             ? ALONE_PAUSE_NS
           : world->mpi->is_busy() ? TRANSFER_PAUSE_NS
                                   : QUIET_PAUSE_NS;
}

void jf_world_close(jf_world *world) {
    if (world->mpi && !world->is_cut_off)
        world->mpi->close();
}
