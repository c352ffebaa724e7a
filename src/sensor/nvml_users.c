/* In a container, NVML may give the host's process ids, which mean nothing there. A stranger is
 * then known only by being there before the job, or by making more users than the job has
 * processes. */
#include "sensor/nvml_users.h"

#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/size.h"
#include "sensor/process_tree.h"

/* An entry starts with the process id. It is longer in some drivers than in their header. */
enum { USUAL_ENTRY_BYTES = 24, LONGER_ENTRY_BYTES = 32, UNWRITTEN = 0xA5 };

/* The driver lists a process of the job for a moment after it has ended. */
static const int64_t STRANGER_WAIT_NS = 700 * JF_NS_PER_MS;

typedef struct {
    unsigned count, listed_count;
    pid_t ids[JF_NVML_MOST_USERS];
} users;

static size_t entry_bytes(const unsigned char *entries, size_t count) {
    for (size_t i = count * USUAL_ENTRY_BYTES; i < count * LONGER_ENTRY_BYTES; i++)
        if (entries[i] != UNWRITTEN)
            return LONGER_ENTRY_BYTES;
    return USUAL_ENTRY_BYTES;
}

static int list_users(const jf_nvml_card *card, users *found) {
    _Alignas(8) unsigned char entries[JF_NVML_MOST_USERS * 2 * LONGER_ENTRY_BYTES];
    memset(entries, UNWRITTEN, sizeof entries);
    unsigned count = JF_NVML_MOST_USERS;
    int status = JF_NVML_CALL(card->api, nvmlDeviceGetComputeRunningProcesses_v3, card->device,
                              &count, entries);
    if (status == JF_NVML_FUNCTION_NOT_FOUND)
        status = JF_NVML_CALL(card->api, nvmlDeviceGetComputeRunningProcesses_v2, card->device,
                              &count, entries);
    found->count = count;
    found->listed_count = status == JF_NVML_SUCCESS ? JF_MIN(count, JF_NVML_MOST_USERS) : 0;
    const size_t stride = entry_bytes(entries, found->listed_count);
    for (size_t i = 0; i < found->listed_count; i++)
        memcpy(&found->ids[i], entries + i * stride, sizeof(pid_t));
    return status == JF_NVML_INSUFFICIENT_SIZE ? JF_NVML_SUCCESS : status;
}

static bool is_known_as_ours(const jf_nvml_card *card, pid_t id) {
    for (size_t i = 0; i < card->users.our_count; i++)
        if (card->users.our_ids[i] == id)
            return true;
    return false;
}

static bool is_of_other_rank(const jf_nvml_card *card, pid_t id) {
    jf_process_tree *others = card->sensors->other_ranks;
    if (others && !jf_process_tree_has(others, id))
        jf_process_tree_update(others);
    return others && jf_process_tree_has(others, id);
}

/* Keeps the job's processes in `ours`, and gives one that is not (-1 for a hidden id); or 0. */
static pid_t sort_users(const jf_nvml_card *card, const users *all, jf_nvml_users *ours) {
    jf_process_tree *job = card->sensors->job;
    bool is_updated = false;
    pid_t stranger_id = 0;
    ours->our_count = 0;
    for (size_t i = 0; i < all->listed_count; i++) {
        const bool is_known = is_known_as_ours(card, all->ids[i]);
        if (!is_known && !is_updated) {
            jf_process_tree_update(job);
            is_updated = true;
        }
        if (is_known || jf_process_tree_has(job, all->ids[i]))
            ours->our_ids[ours->our_count++] = all->ids[i];
        else if (!is_of_other_rank(card, all->ids[i]))
            stranger_id = all->ids[i] ? all->ids[i] : -1;
    }
    return stranger_id;
}

jf_nvml_use jf_nvml_find_use(const jf_nvml_card *card) {
    users all;
    jf_nvml_users ours;
    if (list_users(card, &all) != JF_NVML_SUCCESS || all.listed_count < all.count)
        return JF_USE_UNKNOWN;
    if (all.count == 0)
        return JF_USED_BY_NOBODY;
    sort_users(card, &all, &ours);
    return ours.our_count > 0                             ? JF_USED_BY_JOB
           : jf_has_host_process_ids(&card->sensors->env) ? JF_USED_BY_OTHERS
                                                          : JF_USE_UNKNOWN;
}

static void warn_about_stranger(jf_nvml_card *card, pid_t id) {
    jf_sensors *sensors = card->sensors;
    const char *who = id > 0 ? jf_sensors_text(sensors, " (process %d)", id) : "";
    jf_sensors_warn(sensors, jf_sensors_text(sensors,
                                             "%s is shared with another job%s, whose energy is in "
                                             "these figures too. --gpus chooses the cards.",
                                             card->sensor_name, who));
    card->users.has_warned = true;
}

static void check_users(jf_nvml_card *card, const users *all) {
    jf_sensors *sensors = card->sensors;
    jf_nvml_users now = card->users;
    const pid_t stranger_id = sort_users(card, all, &now);
    const bool ids_are_ours = now.our_count > 0 || jf_has_host_process_ids(&sensors->env);
    const size_t process_count =
        jf_process_tree_size(sensors->job) +
        (sensors->other_ranks ? jf_process_tree_size(sensors->other_ranks) : 0);
    const bool has_stranger = ids_are_ours ? stranger_id != 0 : all->count > process_count;
    for (size_t i = 0; i < now.our_count; i++)
        if (!is_known_as_ours(card, now.our_ids[i]) &&
            !jf_array_push(&sensors->card_users, (jf_card_user){now.our_ids[i], card->sensor_name}))
            sensors->out_of_memory = true;
    const bool is_first_look = !now.has_looked;
    now.has_looked = true;
    if (!has_stranger || !now.stranger_since_ns)
        now.stranger_since_ns = has_stranger ? jf_now_ns() : 0;
    card->users = now;
    if (now.has_warned)
        return;
    if (card->is_the_jobs && has_stranger &&
        (is_first_look || jf_now_ns() - now.stranger_since_ns >= STRANGER_WAIT_NS))
        warn_about_stranger(card, ids_are_ours ? stranger_id : 0);
    if (!card->is_the_jobs && now.our_count > 0) {
        jf_sensors_warn(sensors, jf_sensors_text(sensors,
                                                 "The process began to use %s after the recording "
                                                 "started, so the total leaves it out. --gpus "
                                                 "chooses the cards.",
                                                 card->sensor_name));
        card->users.has_warned = true;
    }
}

int jf_nvml_count_users(jf_nvml_card *card, int64_t *process_count) {
    users all;
    const int status = list_users(card, &all);
    *process_count = all.count;
    if (status == JF_NVML_SUCCESS)
        check_users(card, &all);
    return status;
}
