/* The CPU time that the job's threads spend in spin loops. The kernel notes where each thread is
 * after every so much of its CPU time, and we look at the code there. No thread is stopped or
 * signalled, and one that sleeps costs nothing. */
#include <dirent.h>
#include <errno.h>
#include <linux/perf_event.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/size.h"
#include "sensor/process_tree.h"
#include "sensor/spin_code.h"
#include "sensor/spinners.h"

static const double READ_S = 0.25;

/* Out of step with ticks and with round sleeps. A page holds over 0.8 s of samples. */
static const int64_t SAMPLE_NS = 9700 * 1000;

/* A job that has used less CPU time than this is left alone. */
static const int64_t LEAST_JOB_CPU_NS = 100 * JF_NS_PER_MS;

enum { MOST_THREADS = 1024, KNOWN_MAPPINGS = 256, OTHER_SPINNER = JF_SPINNER_COUNT - 1 };

/* The words of a sample. */
enum { HEADER, REGISTER_ABI, INSTRUCTION, STACK_BYTES, TOP_OF_STACK, SAMPLE_WORDS };

typedef struct {
    pid_t process_id, id;
    struct perf_event_mmap_page *ring; /* NULL if the kernel refused. */
    bool is_listed;
} thread;

typedef struct {
    pid_t process_id;
    uint64_t start, end;
    size_t spinner;
} mapping;

typedef struct {
    jf_sensors *sensors;
    pid_t owner_id;
    size_t page_bytes;
    bool has_sampled;
    thread threads[MOST_THREADS];
    size_t thread_count;
    mapping mappings[KNOWN_MAPPINGS]; /* A new one replaces the oldest. */
    size_t mappings_seen;
    int64_t spin_ns[JF_SPINNER_COUNT];
} watcher;

typedef struct {
    watcher *watcher;
    size_t spinner;
} reader;

static int open_event(pid_t id, bool skips_kernel) {
    struct perf_event_attr event = {.type = PERF_TYPE_SOFTWARE,
                                    .size = sizeof event,
                                    .config = PERF_COUNT_SW_CPU_CLOCK,
                                    .sample_period = (uint64_t)SAMPLE_NS,
                                    .sample_type = PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER,
                                    .sample_regs_user = jf_instruction_pointer_mask,
                                    .sample_stack_user = sizeof(uint64_t),
                                    .exclude_kernel = skips_kernel};
    return (int)syscall(SYS_perf_event_open, &event, id, -1, -1, PERF_FLAG_FD_CLOEXEC);
}

/* The mapping keeps the event alive, so it takes none of the job's descriptors. */
static struct perf_event_mmap_page *open_ring(const watcher *w, pid_t id) {
    /* To see the time inside sched_yield takes more privilege than the rest. */
    int descriptor = open_event(id, false);
    if (descriptor < 0)
        descriptor = open_event(id, true);
    if (descriptor < 0)
        return NULL;
    void *ring = mmap(NULL, 2 * w->page_bytes, PROT_READ | PROT_WRITE, MAP_SHARED, descriptor, 0);
    close(descriptor);
    return ring == MAP_FAILED ? NULL : ring;
}

static void note_thread(watcher *w, pid_t process_id, pid_t id) {
    thread *t = w->threads;
    while (t < w->threads + w->thread_count && t->id != id)
        t++;
    if (t == w->threads + MOST_THREADS)
        return;
    if (t == w->threads + w->thread_count) {
        *t = (thread){process_id, id, .ring = open_ring(w, id)};
        w->thread_count++;
        w->has_sampled |= t->ring != NULL;
    }
    t->is_listed = true;
}

static void list_threads(watcher *w, pid_t process_id) {
    char path[256];
    snprintf(path, sizeof path, "%s/%d/task", w->sensors->env.procfs_root, process_id);
    DIR *folder = opendir(path);
    if (!folder)
        return;
    for (const struct dirent *entry; (entry = readdir(folder));)
        if (entry->d_name[0] != '.')
            note_thread(w, process_id, (pid_t)strtol(entry->d_name, NULL, 10));
    closedir(folder);
}

static void drop_unlisted_threads(watcher *w) {
    for (size_t i = w->thread_count; i-- > 0;) {
        thread *t = &w->threads[i];
        if (!t->is_listed && t->ring)
            munmap(t->ring, 2 * w->page_bytes);
        if (!t->is_listed)
            *t = w->threads[--w->thread_count];
        else
            t->is_listed = false;
    }
}

static size_t spinner_of_file(const char *file_name) {
    for (size_t i = 0; file_name && i < OTHER_SPINNER; i++)
        for (size_t f = 0; f < JF_COUNT_OF(jf_spinners[i].files); f++)
            if (jf_spinners[i].files[f] && strstr(file_name, jf_spinners[i].files[f]))
                return i;
    return OTHER_SPINNER;
}

static mapping read_mapping(const watcher *w, pid_t process_id, uint64_t address) {
    char path[256], *line = NULL;
    snprintf(path, sizeof path, "%s/%d/maps", w->sensors->env.procfs_root, process_id);
    mapping found = {process_id, address, address + 1, OTHER_SPINNER};
    FILE *maps = fopen(path, "re");
    if (!maps)
        return found;
    for (size_t capacity = 0; getline(&line, &capacity, maps) > 0;) {
        char *dash;
        const uint64_t start = strtoull(line, &dash, 16), end = strtoull(dash + 1, NULL, 16);
        if (start <= address && address < end) {
            found = (mapping){process_id, start, end, spinner_of_file(strrchr(line, '/'))};
            break;
        }
    }
    free(line);
    fclose(maps);
    return found;
}

static size_t spinner_at(watcher *w, pid_t process_id, uint64_t address) {
    for (const mapping *m = w->mappings; m < w->mappings + KNOWN_MAPPINGS; m++)
        if (m->process_id == process_id && m->start <= address && address < m->end)
            return m->spinner;
    mapping *found = &w->mappings[w->mappings_seen++ % KNOWN_MAPPINGS];
    *found = read_mapping(w, process_id, address);
    return found->spinner;
}

static void judge_sample(watcher *w, pid_t process_id, const uint64_t *sample) {
    uint8_t code[JF_CODE_BYTES_BEFORE + JF_CODE_BYTES_AFTER];
    /* NOLINTNEXTLINE(performance-no-int-to-ptr): the address is another process's. */
    const struct iovec theirs = {(void *)(sample[INSTRUCTION] - JF_CODE_BYTES_BEFORE), sizeof code};
    if (syscall(SYS_process_vm_readv, process_id, &(struct iovec){code, sizeof code}, 1UL, &theirs,
                1UL, 0UL) != sizeof code)
        return;
    const jf_code_kind kind = jf_code_kind_of(code);
    if (kind == JF_CODE_WORKS)
        return;
    /* sched_yield is libc's, so it counts for the caller whose address is on the stack. */
    const size_t spinner =
        spinner_at(w, process_id, sample[kind == JF_CODE_YIELDS ? TOP_OF_STACK : INSTRUCTION]);
    if (kind != JF_CODE_NEAR_PAUSE || spinner != OTHER_SPINNER)
        w->spin_ns[spinner] += SAMPLE_NS;
}

static void drain(watcher *w, const thread *t) {
    const uint64_t *words = (const uint64_t *)t->ring + w->page_bytes / sizeof *words;
    const uint64_t head = __atomic_load_n(&t->ring->data_head, __ATOMIC_ACQUIRE);
    struct perf_event_header header;
    for (uint64_t tail = t->ring->data_tail; tail < head; tail += header.size) {
        uint64_t sample[SAMPLE_WORDS];
        for (size_t i = 0; i < SAMPLE_WORDS; i++)
            sample[i] = words[(tail + i * sizeof *words) % w->page_bytes / sizeof *words];
        memcpy(&header, &sample[HEADER], sizeof header);
        if (header.size == 0)
            break;
        if (header.type == PERF_RECORD_SAMPLE && header.size >= sizeof sample &&
            sample[REGISTER_ABI] == PERF_SAMPLE_REGS_ABI_64)
            judge_sample(w, t->process_id, sample);
    }
    __atomic_store_n(&t->ring->data_tail, head, __ATOMIC_RELEASE);
}

static void update(watcher *w) {
    jf_process_tree *job = w->sensors->job;
    if (jf_process_tree_cpu_ns(job) < LEAST_JOB_CPU_NS)
        return;
    for (size_t i = 0; i < w->thread_count; i++)
        if (w->threads[i].ring)
            drain(w, &w->threads[i]);
    pid_t process_id;
    for (size_t i = 0; (process_id = jf_process_tree_id(job, i)); i++)
        list_threads(w, process_id);
    drop_unlisted_threads(w);
}

/* The series are read together and in order, so the first does the work for all. */
static bool read_spin(void *state, int64_t *spin_ns) {
    const reader *from = state;
    if (from->spinner == 0)
        update(from->watcher);
    *spin_ns = from->watcher->spin_ns[from->spinner];
    return from->watcher->has_sampled;
}

/* A forked child has no copy of the rings, and may have something else at their addresses. */
static void release(void *state) {
    watcher *w = state;
    if (w->owner_id == getpid())
        drop_unlisted_threads(w);
}

/* What is refused for this thread is refused for the job's. */
static void advise_if_refused(jf_sensors *sensors) {
    const int descriptor = open_event(0, true);
    if (descriptor >= 0) {
        close(descriptor);
        return;
    }
    const char *advice = jf_sensors_text(
        sensors,
        "Threads that spin cannot be found, since perf_event_open fails: %s. It needs "
        "kernel.perf_event_paranoid of 2 or less, and in a container CAP_PERFMON. The joules "
        "are not affected.",
        strerror(errno));
    jf_sensors_advise(sensors, advice);
}

void jf_spin_open(jf_sensors *sensors) {
    watcher *w = jf_instruction_pointer_mask ? jf_sensors_alloc(sensors, sizeof *w) : NULL;
    reader *readers = jf_sensors_alloc(sensors, JF_SPINNER_COUNT * sizeof *readers);
    if (!w || !readers || !jf_sensors_own(sensors, release, w))
        return;
    advise_if_refused(sensors);
    w->sensors = sensors;
    w->owner_id = getpid();
    w->page_bytes = (size_t)sysconf(_SC_PAGESIZE);
    for (size_t i = 0; i < JF_SPINNER_COUNT; i++) {
        readers[i] = (reader){w, i};
        const jf_sensor_info info = {jf_spinners[i].sensor_name, "spin", jf_spinners[i].title,
                                     .kind = JF_KIND_CPU};
        const jf_series series = {info, JF_JOB_SPIN, .unit = 1e-9};
        jf_sensors_add(sensors, (jf_probe){series, read_spin, &readers[i], READ_S});
    }
}
