#include "meter/channel.h"

#include <errno.h>
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/shm.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/hash.h"

/* Raise the first number when events change their meaning. */
static const uint64_t LAYOUT = UINT64_C(6) << 48 | sizeof(jf_channel);

static jf_channel *map_segment(int segment_id) {
    void *memory = shmat(segment_id, NULL, 0);
    if ((intptr_t)memory == -1)
        return NULL;
    madvise(memory, sizeof(jf_channel), MADV_DONTDUMP);
    return memory;
}

/* The id of this user's next channel in the kernel's table, from *index on; or -1. */
static int find_next_own(int *index, struct shmid_ds *segment) {
    struct shm_info all;
    const int last_index = shmctl(0, SHM_INFO, (struct shmid_ds *)&all);
    while (*index <= last_index) {
        const int segment_id = shmctl((*index)++, SHM_STAT, segment);
        if (segment_id >= 0 && segment->shm_perm.cuid == geteuid() &&
            segment->shm_segsz == sizeof(jf_channel))
            return segment_id;
    }
    return -1;
}

/* A recorder that is killed between making a segment and marking it leaves an empty one behind. */
static void remove_orphans(void) {
    struct shmid_ds segment;
    for (int index = 0, id; (id = find_next_own(&index, &segment)) >= 0;)
        if (segment.shm_nattch == 0 && segment.shm_cpid > 0 && kill(segment.shm_cpid, 0) != 0)
            shmctl(id, IPC_RMID, NULL);
}

jf_status jf_channel_create(jf_channel **created, jf_error *err) {
    remove_orphans();
    const int segment_id = shmget(IPC_PRIVATE, sizeof(jf_channel), 0600 | SHM_NORESERVE);
    if (segment_id < 0)
        return jf_fail_errno(err, "cannot make shared memory for spans");
    jf_channel *channel = map_segment(segment_id);
    const jf_status status =
        channel ? JF_OK : jf_fail_errno(err, "cannot map shared memory for spans");
    shmctl(segment_id, IPC_RMID, NULL);
    if (status != JF_OK)
        return status;
    channel->layout = LAYOUT;
    channel->token = jf_hash_mix((uint64_t)jf_now_ns());
    channel->segment_id = segment_id;
    channel->recorder_id = getpid();
    channel->text_used_bytes = 1; /* Offset 0 means no label. */
    *created = channel;
    return JF_OK;
}

void jf_channel_address(const jf_channel *channel, char address[JF_CHANNEL_ADDRESS_BYTES]) {
    snprintf(address, JF_CHANNEL_ADDRESS_BYTES, "%d:%" PRIu64, channel->segment_id, channel->token);
}

jf_channel *jf_channel_attach(const char *address) {
    char *rest;
    const int segment_id = (int)strtol(address, &rest, 10);
    struct shmid_ds segment;
    if (*rest != ':' || shmctl(segment_id, IPC_STAT, &segment) != 0 ||
        segment.shm_segsz != sizeof(jf_channel))
        return NULL;
    jf_channel *channel = map_segment(segment_id);
    if (channel && (channel->layout != LAYOUT || channel->token != strtoull(rest + 1, NULL, 10))) {
        shmdt(channel);
        return NULL;
    }
    return channel;
}

void jf_channel_visit_own(void (*visit)(void *context, jf_channel *channel), void *context) {
    struct shmid_ds segment;
    for (int index = 0, segment_id; (segment_id = find_next_own(&index, &segment)) >= 0;) {
        jf_channel *channel = map_segment(segment_id);
        if (!channel)
            continue;
        if (channel->layout == LAYOUT)
            visit(context, channel);
        shmdt(channel);
    }
}

bool jf_life_begin(pthread_mutex_t *life) {
    pthread_mutexattr_t attributes;
    if (pthread_mutexattr_init(&attributes) != 0)
        return false;
    pthread_mutexattr_setpshared(&attributes, PTHREAD_PROCESS_SHARED);
    /* Where the kernel has no robust lists, a life just never ends. */
    pthread_mutexattr_setrobust(&attributes, PTHREAD_MUTEX_ROBUST);
    const bool begun =
        pthread_mutex_init(life, &attributes) == 0 && pthread_mutex_trylock(life) == 0;
    pthread_mutexattr_destroy(&attributes);
    return begun;
}

bool jf_life_goes_on(pthread_mutex_t *life) {
    const int result = pthread_mutex_trylock(life);
    if (result == EOWNERDEAD)
        pthread_mutex_consistent(life);
    if (result == 0 || result == EOWNERDEAD)
        pthread_mutex_unlock(life);
    return result == EBUSY;
}
