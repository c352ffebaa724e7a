#include "meter/rank_finder.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/size.h"
#include "sensor/process_tree.h"

static const int64_t LOOK_PERIOD_NS = 20 * JF_NS_PER_MS;

/* A process becomes a rank when it calls exec, which it seldom does later than this. */
static const int64_t WATCH_NS = 30 * JF_NS_PER_S;

static bool note_presence(jf_rank_finder *finder, pid_t id, int64_t now_ns) {
    for (size_t i = 0; i < finder->processes.count; i++)
        if (finder->processes.items[i].id == id)
            return finder->processes.items[i].is_present = true;
    return jf_array_push(&finder->processes,
                         (jf_watched_process){id, .is_present = true, .found_ns = now_ns});
}

/* The tree is slow to learn of a new process, and the lanes lack those that make no span. */
static bool list_processes(jf_rank_finder *finder, const jf_sensors *sensors,
                           const jf_channel *channel, int64_t now_ns) {
    bool ok = true;
    pid_t id;
    for (size_t i = 0; (id = jf_process_tree_id(sensors->job, i)); i++)
        ok &= note_presence(finder, id, now_ns);
    for (size_t i = 0; i < JF_MIN(channel->lanes_used, JF_LANE_COUNT); i++)
        if (channel->lanes[i].state == JF_LANE_OPEN)
            ok &= note_presence(finder, channel->lanes[i].process_id, now_ns);
    size_t kept = 0;
    for (size_t i = 0; i < finder->processes.count; i++) {
        jf_watched_process process = finder->processes.items[i];
        if (!process.is_present)
            continue;
        process.is_present = false;
        finder->processes.items[kept++] = process;
    }
    finder->processes.count = kept;
    return ok;
}

static bool is_inner_rank(const jf_rank_info *place, const jf_rank_info *own) {
    return place->launcher &&
           (!own->launcher || place->rank != own->rank || place->rank_count != own->rank_count);
}

static void adopt_launcher(jf_rank_finder *finder, const jf_launch *inner, jf_sensors *sensors,
                           jf_run_info *run) {
    run->launcher = inner->place.launcher;
    run->rank_count = JF_MAX(finder->has_found_any ? run->rank_count : 0, inner->place.rank_count);
    /* Where this recording holds all ranks, its random id is as good as any. */
    if (!finder->has_found_any && !*finder->own.job_id &&
        inner->place.local_count != inner->place.rank_count) {
        run->job_id = jf_sensors_text(sensors, "%s%s", inner->job_id, finder->id_suffix);
        run->job_id_recurs = inner->job_id_recurs;
    }
    finder->has_found_any = true;
}

bool jf_rank_finder_look(jf_rank_finder *finder, jf_sensors *sensors, const jf_channel *channel,
                         jf_run_info *run, jf_recording *part) {
    const int64_t now_ns = jf_now_ns();
    if (now_ns < finder->due_ns)
        return true;
    finder->due_ns = now_ns + LOOK_PERIOD_NS;
    if (!list_processes(finder, sensors, channel, now_ns))
        return false;
    for (size_t i = 0; i < finder->processes.count; i++) {
        jf_watched_process *process = &finder->processes.items[i];
        if (process->is_rank || now_ns < process->due_ns || process->id == getpid())
            continue;
        const int64_t age_ns = now_ns - process->found_ns;
        process->due_ns = age_ns < WATCH_NS ? now_ns + age_ns : INT64_MAX;
        jf_launch launch;
        jf_launch_read_process(sensors->env.procfs_root, process->id, &launch);
        process->is_rank = is_inner_rank(&launch.place, &finder->own.place);
        if (!process->is_rank)
            continue;
        adopt_launcher(finder, &launch, sensors, run);
        if (!jf_array_push(&part->process_ranks, (jf_process_rank){process->id, launch.place.rank}))
            return false;
    }
    return true;
}

void jf_rank_finder_free(jf_rank_finder *finder) {
    free(finder->processes.items);
}
