#include "record/identity.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/hash.h"
#include "sensor/sysfs.h"

static const char *node_id(jf_arena *arena) {
    const char *given = secure_getenv("JOULEFLOW_NODE");
    if (given && *given)
        return jf_arena_printf(arena, "%s", given);
    struct utsname host = {0};
    char boot_id[40] = "";
    uname(&host);
    jf_sysfs_text("/proc/sys/kernel/random", "boot_id", boot_id, sizeof boot_id);
    return jf_arena_printf(arena, "%s/%s", host.nodename, boot_id);
}

bool jf_run_identify(jf_run_info *run, jf_arena *arena) {
    uint64_t random = jf_hash_mix((uint64_t)jf_now_ns()) ^ (uint64_t)getpid();
    uint64_t entropy;
    if (getentropy(&entropy, sizeof entropy) == 0)
        random = entropy;
    run->job_id = jf_arena_printf(arena, "%016" PRIx64, random);
    run->node_id = node_id(arena);
    run->started_unix_s = time(NULL);
    return run->job_id && run->node_id;
}

bool jf_run_place(jf_run_info *run, const jf_launch *launch, const char *id_suffix,
                  jf_arena *arena) {
    if (*launch->job_id)
        run->job_id = jf_arena_printf(arena, "%s%s", launch->job_id, id_suffix);
    run->job_id_recurs = launch->job_id_recurs;
    run->launcher = launch->place.launcher;
    run->rank = launch->place.rank;
    run->rank_count = launch->place.rank_count;
    run->segment = launch->segment;
    run->allocation =
        jf_arena_printf(arena, "%s%s", launch->allocation, *launch->allocation ? id_suffix : "");
    return run->job_id && run->allocation;
}

const char *jf_recorder_tag(const jf_launch *launch, bool is_one_of_many_nodes, jf_arena *arena) {
    if (launch->place.launcher)
        return jf_arena_printf(arena, ".%" PRId64, launch->place.rank);
    const char *node = is_one_of_many_nodes ? node_id(arena) : "";
    return node && *node ? jf_arena_printf(arena, ".%.*s", (int)strcspn(node, "/"), node) : node;
}
