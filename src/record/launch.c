#include "record/launch.h"

#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/hash.h"
#include "base/size.h"
#include "record/ranks.h"

/* Slurm numbers a batch script and salloc's shell from here up, as steps that hold no ranks. */
static const int64_t FIRST_SPECIAL_STEP = 0xfffffff0;

/* Terminated entries, end to end. With none, it is this process's environment. */
typedef struct {
    const char *entries;
    size_t size;
} environment;

/* Empty if it is not set. */
static const char *text_of(environment from, const char *name) {
    if (!from.entries) {
        const char *value = secure_getenv(name);
        return value ? value : "";
    }
    const size_t length = strlen(name);
    for (const char *entry = from.entries; entry < from.entries + from.size;
         entry += strlen(entry) + 1)
        if (strncmp(entry, name, length) == 0 && entry[length] == '=')
            return entry + length + 1;
    return "";
}

/* -1 unless it is a whole number. */
static int64_t number_of(environment from, const char *name) {
    const char *text = text_of(from, name);
    const size_t digits = strspn(text, "0123456789");
    return digits > 0 && digits < 16 && !text[digits] ? strtoll(text, NULL, 10) : -1;
}

static bool take_place(jf_rank_info place, jf_launch *launch) {
    if (place.rank < 0 || place.rank >= JF_MOST_RANKS)
        return false;
    if (place.rank_count <= place.rank || place.rank_count > JF_MOST_RANKS)
        place.rank_count = 0;
    place.local_rank = JF_MAX(place.local_rank, 0);
    place.local_count = JF_MAX(place.local_count, 0);
    launch->place = place;
    return true;
}

/* The values are hashed, since a recording holds no variables, and some of these are keys. */
static void name_job(environment from, const char *const *names, jf_launch *launch) {
    uint64_t hash = jf_hash_bytes(launch->job_id, strlen(launch->job_id));
    for (; *names; names++) {
        const char *value = text_of(from, *names);
        hash = jf_hash_mix(hash + jf_hash_bytes(value, strlen(value)));
    }
    snprintf(launch->job_id, sizeof launch->job_id, "%s-%016" PRIx64, launch->place.launcher, hash);
}

/* In a list such as "2(x3),1", three nodes have two tasks and the fourth has one. */
static int64_t tasks_on_node(const char *list, int64_t node) {
    while (node >= 0) {
        char *next;
        const int64_t tasks = strtoll(list, &next, 10);
        const int64_t nodes = strncmp(next, "(x", 2) == 0 ? strtoll(next + 2, &next, 10) : 1;
        if (node < nodes)
            return tasks;
        next += *next == ')';
        if (*next != ',' || nodes < 1)
            break;
        node -= nodes;
        list = next + 1;
    }
    return 0;
}

static void read_slurm(environment from, jf_launch *launch) {
    const int64_t job = number_of(from, "SLURM_JOB_ID"), step = number_of(from, "SLURM_STEP_ID");
    if (job < 0)
        return;
    const char *cluster = text_of(from, "SLURM_CLUSTER_NAME");
    snprintf(launch->allocation, sizeof launch->allocation, "slurm-%.100s%s%" PRId64, cluster,
             *cluster ? "-" : "", job);
    launch->segment = JF_MAX(number_of(from, "SLURM_RESTART_COUNT"), 0);
    const int64_t step_tasks = number_of(from, "SLURM_STEP_NUM_TASKS");
    const jf_rank_info place = {
        "srun", number_of(from, "SLURM_PROCID"),
        step_tasks > 0 ? step_tasks : number_of(from, "SLURM_NTASKS"),
        number_of(from, "SLURM_LOCALID"),
        tasks_on_node(text_of(from, "SLURM_STEP_TASKS_PER_NODE"), number_of(from, "SLURM_NODEID"))};
    /* What is typed into `srun --pty bash` is a job of its own each time. */
    const bool is_shell = *text_of(from, "SLURM_PTY_PORT") && place.rank_count <= 1;
    if (0 <= step && step < FIRST_SPECIAL_STEP && !is_shell && take_place(place, launch))
        snprintf(launch->job_id, sizeof launch->job_id, "%.200s.%" PRId64, launch->allocation,
                 step);
}

/* MPICH's Hydra and its relatives, and PMIx servers. srun sets these for its own tasks too. */
static void read_pmi(environment from, jf_launch *launch) {
    const int64_t pmi_rank = number_of(from, "PMI_RANK");
    const jf_rank_info place = {
        "mpirun", pmi_rank >= 0 ? pmi_rank : number_of(from, "PMIX_RANK"),
        number_of(from, "PMI_SIZE"),
        JF_MAX(number_of(from, "MPI_LOCALRANKID"), number_of(from, "PMI_LOCAL_RANK")),
        JF_MAX(number_of(from, "MPI_LOCALNRANKS"), number_of(from, "PMI_LOCAL_SIZE"))};
    const bool is_in_step = launch->place.launcher;
    const bool is_sruns = is_in_step && place.rank == launch->place.rank &&
                          (place.rank_count < 0 || place.rank_count == launch->place.rank_count);
    if (is_sruns || !take_place(place, launch))
        return;
    name_job(from, (const char *[]){"PMIX_NAMESPACE", "PMI_JOBID", "PMI_KVSNAME", NULL}, launch);
    launch->job_id_recurs = !is_in_step;
}

/* Its own job id is made of a process id. The key for transports is random, and common to all. */
static void read_open_mpi(environment from, jf_launch *launch) {
    static const char KEY[] = "OMPI_MCA_orte_precondition_transports";
    if (!take_place((jf_rank_info){"mpirun", number_of(from, "OMPI_COMM_WORLD_RANK"),
                                   number_of(from, "OMPI_COMM_WORLD_SIZE"),
                                   number_of(from, "OMPI_COMM_WORLD_LOCAL_RANK"),
                                   number_of(from, "OMPI_COMM_WORLD_LOCAL_SIZE")},
                    launch))
        return;
    /* Only the ranks on other nodes than mpirun's are in a step of Slurm's. */
    launch->job_id[0] = '\0';
    name_job(from, (const char *[]){KEY, "PMIX_NAMESPACE", "OMPI_MCA_ess_base_jobid", NULL},
             launch);
    launch->job_id_recurs = !*text_of(from, KEY);
}

static bool is_uuid(const char *text) {
    return strlen(text) == 36 && !text[strspn(text, "0123456789abcdef-")];
}

/* Also what sets the same variables for torch.distributed, as DeepSpeed and Kubeflow do. */
static void read_torchrun(environment from, jf_launch *launch) {
    static const char RUN_ID[] = "TORCHELASTIC_RUN_ID";
    const jf_rank_info place = {"torchrun", number_of(from, "RANK"), number_of(from, "WORLD_SIZE"),
                                number_of(from, "LOCAL_RANK"), number_of(from, "LOCAL_WORLD_SIZE")};
    const char *run_id = text_of(from, RUN_ID);
    const bool is_copy = launch->place.launcher && place.rank == launch->place.rank &&
                         place.rank_count == launch->place.rank_count;
    const bool is_by_hand = *text_of(from, "MASTER_ADDR") && place.rank_count > 1 && !is_copy;
    if (!(*run_id || is_by_hand) || !take_place(place, launch))
        return;
    launch->segment += JF_MAX(number_of(from, "TORCHELASTIC_RESTART_COUNT"), 0);
    /* That of a launcher around it is the better id. */
    if (*launch->job_id)
        return;
    /* A rendezvous may choose another master after a restart. */
    const bool is_named = *run_id && strcmp(run_id, "none") != 0;
    name_job(from,
             is_named ? (const char *[]){RUN_ID, NULL}
                      : (const char *[]){"MASTER_ADDR", "MASTER_PORT", NULL},
             launch);
    launch->job_id_recurs = !is_uuid(run_id);
}

/* From the launcher that is usually outermost, inwards. */
static void read_launch(environment from, jf_launch *launch) {
    *launch = (jf_launch){0};
    read_slurm(from, launch);
    read_pmi(from, launch);
    read_open_mpi(from, launch);
    read_torchrun(from, launch);
    const char *stated_id = text_of(from, "JOULEFLOW_JOB");
    if (!*stated_id)
        return;
    const size_t length = strlen(stated_id);
    if (length < sizeof launch->job_id)
        memcpy(launch->job_id, stated_id, length + 1);
    else
        snprintf(launch->job_id, sizeof launch->job_id, "%016" PRIx64,
                 jf_hash_bytes(stated_id, length));
    launch->job_id_recurs = false;
}

void jf_launch_read(jf_launch *launch) {
    read_launch((environment){0}, launch);
}

void jf_launch_read_process(const char *procfs_root, pid_t id, jf_launch *launch) {
    *launch = (jf_launch){0};
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/%d/environ", procfs_root, id);
    FILE *file = fopen(path, "re");
    if (!file)
        return;
    char *entries = NULL;
    size_t size = 0;
    FILE *copy = open_memstream(&entries, &size);
    char block[4096];
    for (size_t count = sizeof block; copy && count == sizeof block;) {
        count = fread(block, 1, sizeof block, file);
        fwrite(block, 1, count, copy);
    }
    if (copy && fclose(copy) == 0 && entries)
        read_launch((environment){entries, size}, launch);
    free(entries);
    fclose(file);
}

bool jf_launcher_rank(jf_rank_info *info) {
    jf_launch launch;
    jf_launch_read(&launch);
    *info = launch.place;
    return info->launcher;
}
