#include "sensor/process_tree.h"

#include <dirent.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/time.h>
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
    int64_t start_ticks;
    bool is_replaced; /* By a new process with its id. */
    int64_t own_ns;
    int64_t reaped_ns;           /* Of its ended children, as the kernel last reported. */
    int64_t children_counted_ns; /* Of its ended children, as far as we have counted it. */
} process;

struct jf_process_tree {
    jf_sensors *sensors;
    jf_sysfs_file *loadavg;
    JF_ARRAY(process) processes;
    bool skips_first;     /* That is this process, which only starts the job. */
    size_t earlier_count; /* It and its helpers, which were there before the job. */
    long newest_id;
    int64_t listed_ns, counted_ns;
};

static process *find_process(jf_process_tree *tree, pid_t id) {
    for (size_t i = 0; i < tree->processes.count; i++)
        if (tree->processes.items[i].id == id)
            return &tree->processes.items[i];
    return NULL;
}

/* /proc gives it only in hundredths of a second. */
static int64_t own_reaped_ns(void) {
    struct rusage children = {0};
    getrusage(RUSAGE_CHILDREN, &children);
    struct timeval sum;
    timeradd(&children.ru_utime, &children.ru_stime, &sum);
    return jf_timespec_ns((struct timespec){sum.tv_sec, sum.tv_usec * 1000});
}

static bool read_process(const jf_process_tree *tree, pid_t id, process *found) {
    jf_process_status status;
    /* The id of a thread has no process clock. */
    if (clock_getcpuclockid(id, &found->clock) != 0 ||
        !jf_process_read(tree->sensors->env.procfs_root, id, &status))
        return false;
    found->parent_id = status.parent_id;
    found->start_ticks = status.start_ticks;
    found->reaped_ns = id == getpid() ? own_reaped_ns() : status.reaped_ns;
    return true;
}

/* The recorder may descend from the process that it watches. It stays out, and so does its load. */
static bool adopt_if_descendant(jf_process_tree *tree, pid_t id) {
    process found = {.id = id};
    return id > 0 && !find_process(tree, id) && read_process(tree, id, &found) &&
           find_process(tree, found.parent_id) && id != getpid() &&
           jf_array_push(&tree->processes, found);
}

/* Once ids have wrapped around, a child can be listed before its parent. */
static void list_all_processes(jf_process_tree *tree) {
    DIR *folder = opendir(tree->sensors->env.procfs_root);
    if (!folder)
        return;
    for (bool has_grown = true; has_grown; rewinddir(folder)) {
        has_grown = false;
        for (const struct dirent *entry; (entry = readdir(folder));)
            has_grown |= adopt_if_descendant(tree, (pid_t)strtol(entry->d_name, NULL, 10));
    }
    closedir(folder);
}

/* Returns whether a process may have begun since the last call. */
static bool find_new_processes(jf_process_tree *tree) {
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

/* Its time will turn up in its parent's account, and so will that of children who ended with it. */
static void forget(jf_process_tree *tree, process *ended) {
    process *parent = find_process(tree, ended->parent_id);
    if (parent)
        parent->children_counted_ns += ended->own_ns + ended->children_counted_ns;
    for (size_t i = 0; i < tree->processes.count; i++)
        if (tree->processes.items[i].parent_id == ended->id)
            tree->processes.items[i].parent_id = ended->parent_id;
    *ended = tree->processes.items[--tree->processes.count];
}

/* Returns whether a process has ended. */
static bool count_own_time(jf_process_tree *tree) {
    bool any_ended = false;
    for (size_t i = tree->skips_first; i < tree->processes.count;) {
        process *p = &tree->processes.items[i];
        struct timespec used;
        if (!p->is_replaced && clock_gettime(p->clock, &used) == 0) {
            tree->counted_ns += JF_MAX(jf_timespec_ns(used) - p->own_ns, 0);
            p->own_ns = jf_timespec_ns(used);
            i++;
            continue;
        }
        forget(tree, p);
        any_ended = true;
    }
    return any_ended;
}

static void read_reaped_time(jf_process_tree *tree) {
    for (size_t i = 0; i < tree->processes.count; i++) {
        process *p = &tree->processes.items[i];
        process now = *p;
        if (!read_process(tree, p->id, &now))
            continue;
        if (now.start_ticks == p->start_ticks)
            *p = now;
        else
            p->is_replaced = i >= tree->skips_first;
    }
}

/* A child's last moments, and children too brief to be seen, show up in the parent's account. */
static void count_unseen_time(jf_process_tree *tree) {
    for (size_t i = 0; i < tree->processes.count; i++) {
        process *p = &tree->processes.items[i];
        tree->counted_ns += JF_MAX(p->reaped_ns - p->children_counted_ns, 0);
        p->children_counted_ns = JF_MAX(p->children_counted_ns, p->reaped_ns);
    }
}

int64_t jf_process_tree_update(jf_process_tree *tree) {
    if (find_new_processes(tree) || count_own_time(tree)) {
        read_reaped_time(tree);
        /* Afterwards, or a child that was reaped just now would count twice. */
        count_own_time(tree);
        count_unseen_time(tree);
    }
    return tree->counted_ns;
}

bool jf_process_tree_has(jf_process_tree *tree, pid_t id) {
    return find_process(tree, id) != NULL;
}

size_t jf_process_tree_size(const jf_process_tree *tree) {
    return tree->processes.count - JF_MIN(tree->earlier_count, tree->processes.count);
}

int64_t jf_process_tree_cpu_ns(const jf_process_tree *tree) {
    return tree->counted_ns;
}

pid_t jf_process_tree_id(const jf_process_tree *tree, size_t index) {
    index += tree->skips_first;
    return index < tree->processes.count ? tree->processes.items[index].id : 0;
}

static void free_tree(void *state) {
    free(((jf_process_tree *)state)->processes.items);
}

jf_process_tree *jf_process_tree_open_at(jf_sensors *sensors, pid_t root_id) {
    jf_process_tree *tree = jf_sensors_alloc(sensors, sizeof *tree);
    if (!tree || !jf_sensors_own(sensors, free_tree, tree))
        return NULL;
    tree->sensors = sensors;
    tree->loadavg = jf_sysfs_open(sensors, sensors->env.procfs_root, "loadavg");
    tree->listed_ns = jf_now_ns() - 2 * LISTING_PERIOD_NS;
    process root = {.id = root_id};
    const bool is_there = read_process(tree, root.id, &root) || root_id == getpid();
    return is_there && !jf_array_push(&tree->processes, root) ? NULL : tree;
}

jf_process_tree *jf_process_tree_open(jf_sensors *sensors) {
    const jf_sensor_env *env = &sensors->env;
    jf_process_tree *tree =
        jf_process_tree_open_at(sensors, env->process_id ? env->process_id : getpid());
    if (tree && env->job_is_children && !env->process_id) {
        tree->skips_first = true;
        jf_process_tree_update(tree);
        tree->earlier_count = tree->processes.count;
    }
    return tree;
}
