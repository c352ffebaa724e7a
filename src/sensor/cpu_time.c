/* The CPU time of the job's process tree, from which the CPU's energy is estimated where no sensor
 * can be read. It is recorded beside real sensors too, in case they turn out to be dead. */
#include <dirent.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/size.h"
#include "sensor/sysfs.h"

/* Listing all of /proc is slow, so new processes are looked for among the ids that were handed out
 * since the last reading. A full listing now and then catches any that this misses. */
enum { MOST_IDS_TRIED = 512 };
static const int64_t LISTING_PERIOD_NS = 5 * JF_NS_PER_S;

typedef struct {
    pid_t id, parent_id;
    clockid_t clock;
    int64_t own_ns;
    int64_t reaped_ns;           /* Of its ended children, as the kernel last reported. */
    int64_t children_counted_ns; /* Of its ended children, as far as we have counted it. */
} process;

typedef struct {
    jf_sensors *sensors;
    jf_sysfs_file *loadavg;
    JF_ARRAY(process) processes; /* This process comes first. */
    long newest_id;
    int64_t listed_ns, counted_ns, reported_ns;
} process_tree;

/* The number at a position of /proc/PID/stat, counted from 1 as in proc(5). */
static int64_t stat_field(const char *stat, int position) {
    const char *next = strrchr(stat, ')');
    for (int passed = 2; next && passed < position; passed++)
        next = strchr(next + 1, ' ');
    return next ? strtoll(next, NULL, 10) : 0;
}

static bool read_family(const process_tree *tree, pid_t id, pid_t *parent_id, int64_t *reaped_ns) {
    char name[32], stat[512];
    snprintf(name, sizeof name, "%d/stat", id);
    if (!jf_sysfs_text(tree->sensors->env.procfs_root, name, stat, sizeof stat))
        return false;
    *parent_id = (pid_t)stat_field(stat, 4);
    *reaped_ns =
        (stat_field(stat, 16) + stat_field(stat, 17)) * (JF_NS_PER_S / sysconf(_SC_CLK_TCK));
    return true;
}

static process *find_process(process_tree *tree, pid_t id) {
    for (size_t i = 0; i < tree->processes.count; i++)
        if (tree->processes.items[i].id == id)
            return &tree->processes.items[i];
    return NULL;
}

static void adopt_if_descendant(process_tree *tree, pid_t id) {
    process found = {.id = id};
    int64_t reaped_ns;
    /* The id of a thread has no process clock. */
    if (id > 0 && !find_process(tree, id) && clock_getcpuclockid(id, &found.clock) == 0 &&
        read_family(tree, id, &found.parent_id, &reaped_ns) && find_process(tree, found.parent_id))
        (void)jf_array_push(&tree->processes, found);
}

static void list_all_processes(process_tree *tree) {
    DIR *folder = opendir(tree->sensors->env.procfs_root);
    if (!folder)
        return;
    for (const struct dirent *entry; (entry = readdir(folder));)
        adopt_if_descendant(tree, (pid_t)strtol(entry->d_name, NULL, 10));
    closedir(folder);
}

/* Returns whether a process may have begun since the last call. */
static bool find_new_processes(process_tree *tree) {
    char text[128];
    const char *last_word = tree->loadavg && jf_sysfs_read_text(tree->loadavg, text, sizeof text)
                                ? strrchr(text, ' ')
                                : NULL;
    const long earlier_id = tree->newest_id;
    tree->newest_id = last_word ? strtol(last_word, NULL, 10) : 0;
    const long new_ids = tree->newest_id - earlier_id;
    const int64_t now_ns = jf_now_ns();
    if (new_ids < 0 || new_ids > MOST_IDS_TRIED || now_ns - tree->listed_ns > LISTING_PERIOD_NS) {
        tree->listed_ns = now_ns;
        list_all_processes(tree);
        return true;
    }
    for (long id = earlier_id + 1; id <= tree->newest_id; id++)
        adopt_if_descendant(tree, (pid_t)id);
    return new_ids > 0;
}

/* Returns whether a process has ended. */
static bool count_own_time(process_tree *tree) {
    bool any_ended = false;
    for (size_t i = tree->sensors->env.job_is_children; i < tree->processes.count;) {
        process *p = &tree->processes.items[i];
        struct timespec used;
        if (clock_gettime(p->clock, &used) == 0) {
            tree->counted_ns += JF_MAX(jf_timespec_ns(used) - p->own_ns, 0);
            p->own_ns = jf_timespec_ns(used);
            i++;
            continue;
        }
        process *parent = find_process(tree, p->parent_id);
        if (parent)
            parent->children_counted_ns += p->own_ns + p->children_counted_ns;
        *p = tree->processes.items[--tree->processes.count];
        any_ended = true;
    }
    return any_ended;
}

static void read_reaped_time(process_tree *tree) {
    for (size_t i = 0; i < tree->processes.count; i++) {
        process *p = &tree->processes.items[i];
        read_family(tree, p->id, &p->parent_id, &p->reaped_ns);
    }
}

/* A child's last moments, and children too brief to be seen, show up in the parent's account. */
static void count_unseen_time(process_tree *tree) {
    for (size_t i = 0; i < tree->processes.count; i++) {
        process *p = &tree->processes.items[i];
        tree->counted_ns += JF_MAX(p->reaped_ns - p->children_counted_ns, 0);
        p->children_counted_ns = JF_MAX(p->children_counted_ns, p->reaped_ns);
    }
}

static bool read_job_cpu(void *state, int64_t *used_ns) {
    process_tree *tree = state;
    const bool any_began = find_new_processes(tree);
    if (count_own_time(tree) || any_began) {
        read_reaped_time(tree);
        /* Again, or a child that was reaped just now would count twice. */
        count_own_time(tree);
        count_unseen_time(tree);
    }
    const int64_t recorder_ns =
        tree->sensors->env.job_is_children ? 0 : tree->sensors->recorder_cpu_ns;
    *used_ns = tree->reported_ns = JF_MAX(tree->reported_ns, tree->counted_ns - recorder_ns);
    return true;
}

static void free_tree(void *state) {
    free(((process_tree *)state)->processes.items);
}

/* The kernel brings a running thread's time up to date once per scheduler tick. */
static double scheduler_tick_s(void) {
    struct timespec tick = {0};
    clock_getres(CLOCK_MONOTONIC_COARSE, &tick);
    return jf_seconds(jf_timespec_ns(tick));
}

void jf_cpu_time_open(jf_sensors *sensors) {
    process_tree *tree = jf_sensors_alloc(sensors, sizeof *tree);
    if (!tree || !jf_sensors_own(sensors, free_tree, tree))
        return;
    tree->sensors = sensors;
    tree->loadavg = jf_sysfs_open(sensors, sensors->env.procfs_root, "loadavg");
    tree->listed_ns = jf_now_ns() - 2 * LISTING_PERIOD_NS;
    process self = {.id = getpid()};
    clock_getcpuclockid(self.id, &self.clock);
    sensors->out_of_memory |= !jf_array_push(&tree->processes, self);

    const jf_cpu_model *cpu = &sensors->cpu;
    const jf_sensor_info estimate = {
        .name = "cpu",
        .source = "cpu-time",
        .detail = jf_sensors_text(sensors, "%s: %lld CPUs at %.2f W idle and %.2f W busy",
                                  cpu->name, (long long)cpu->cpu_count, cpu->idle_watts_per_cpu,
                                  cpu->busy_watts_per_cpu),
        .kind = JF_KIND_CPU,
        .estimated = true,
        .in_total = !jf_sensors_measure(sensors, JF_KIND_CPU),
    };
    const jf_series series = {
        .sensor = estimate, .quantity = JF_JOB_CPU, .unit = 1e-9, .update_s = scheduler_tick_s()};
    /* Beside a real sensor it serves to find other processes, which needs no fine detail. */
    jf_sensors_add(sensors, (jf_probe){series, read_job_cpu, tree, estimate.in_total ? 0 : 0.1});
}
