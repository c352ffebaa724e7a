/* The shared memory through which measured processes tell the recorder about their spans.
 *
 * Each thread claims a lane, a ring with one writer and one reader, so no event takes a lock and a
 * killed process leaves nothing half-written. The memory is a System V segment that is marked for
 * removal as soon as it is made: Linux still lets the same user attach by its id, and frees it with
 * the last process. Pages cost memory only once they are written. */
#ifndef JF_METER_CHANNEL_H
#define JF_METER_CHANNEL_H

#include <limits.h>
#include <pthread.h>
#include <stdalign.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

#include "jouleflow/status.h"
#include "meter/board.h"
#include "meter/bulletin.h"
#include "meter/odometer.h"

#define JF_CHANNEL_VARIABLE "JOULEFLOW_CHANNEL"

enum {
    JF_LANE_COUNT = 2048,
    /* The first threads to speak are usually the busy ones, so they get the long rings. */
    JF_LONG_LANE_COUNT = 32,
    JF_LONG_LANE_EVENTS = 1 << 19,
    JF_SHORT_LANE_EVENTS = 1 << 13,
    JF_CHANNEL_TEXT_BYTES = 32 << 20,
    JF_CHANNEL_TEXT_SLOTS = 1 << 20,
    /* A label is its name, type and site, each terminated and each cut to this length. */
    JF_LABEL_PART_BYTES = 1024,
};

typedef enum {
    JF_EVENT_BEGIN,
    JF_EVENT_END,
    JF_EVENT_COUNT,
    JF_EVENT_WARNING,
    JF_EVENT_SHAPES, /* Its subject is the text for the next event, which gives the arguments. */
    JF_EVENT_ARGUMENTS,
    JF_EVENT_RENAME,
    JF_EVENT_MAKE_TASK,
    JF_EVENT_UNMAKE_TASK,
    JF_EVENT_RESUME_TASK,
    JF_EVENT_LEAVE_TASK,
    JF_EVENT_QUANTITY, /* Gives the quantity and the time of the next event, which is a value. */
    JF_EVENT_VALUE,
    /* A piece of GPU work is these three. The subjects are its device's label and its thread. */
    JF_EVENT_GPU_LAUNCH,
    JF_EVENT_GPU_START,
    JF_EVENT_GPU_END,
    JF_EVENT_GPU_GAP,      /* Ends a gap that a start began. The subject counts dropped records. */
    JF_EVENT_GPU_PROGRESS, /* The trace is complete up to this time; with 0, altogether. */
    JF_EVENT_VERSION,      /* Its subject is a line of the run's notes. */
    JF_EVENT_SCRIPT,       /* Its subject's three parts are a name, a path and a digest. */
} jf_event_kind;

typedef struct {
    union {
        int64_t time_ns;
        double amount;    /* Of a count or a value; or the bytes of arguments. */
        uint32_t renamed; /* The position of that span's begin. */
    };
    /* The label's offset in the channel's text; for an end or a task, the position of that span's
     * begin. */
    uint32_t subject;
    uint16_t kind;
    union {
        uint16_t lane;    /* For an end, the lane of its begin. */
        uint16_t time_ms; /* For a count, the low bits of its time, rounded up. */
        uint16_t calls;   /* For arguments, how many calls the sample stands for. */
    };
} jf_event;

typedef enum { JF_LANE_FREE, JF_LANE_CLAIMED, JF_LANE_OPEN } jf_lane_state;

typedef struct {
    alignas(64) _Atomic uint32_t written; /* Events so far, modulo 2^32. */
    alignas(64) _Atomic uint32_t read;
    _Atomic uint32_t state;
    int32_t process_id, thread_id;
    pthread_mutex_t life; /* See jf_life_begin. */
} jf_lane;

// NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): writers stay off the first cache line.
typedef struct {
    uint64_t layout; /* Tells releases apart, and a reused segment id from ours. */
    uint64_t token;
    _Atomic bool recording;
    int32_t segment_id, recorder_id;
    alignas(64) _Atomic uint32_t lanes_used;
    _Atomic uint32_t text_used_bytes;
    _Atomic uint64_t dropped_events;
    _Atomic uint32_t gpu_synced; /* A span has waited for a GPU. */
    /* A meter that joins raises the first, and the recorder copies it to the second once all that
     * came before is in the file. */
    _Atomic uint64_t commits_asked, commits_done;
    _Atomic uint64_t commit_overdue; /* One that a meter gave up waiting for. */
    _Atomic uint64_t peer_key;       /* See peers.h for these two. */
    _Atomic uint32_t peer_stage;
    pthread_mutex_t recorder_life;
    char recording_path[PATH_MAX];
    jf_odometer odometer;
    jf_bulletin bulletin;
    jf_board board;
    jf_lane lanes[JF_LANE_COUNT];
    char text[JF_CHANNEL_TEXT_BYTES];
    /* Offsets in the text by their hash, or 0, so that processes which come and go share labels. */
    _Atomic uint32_t text_slots[JF_CHANNEL_TEXT_SLOTS];
    jf_event long_rings[JF_LONG_LANE_COUNT][JF_LONG_LANE_EVENTS];
    jf_event short_rings[JF_LANE_COUNT - JF_LONG_LANE_COUNT][JF_SHORT_LANE_EVENTS];
} jf_channel;

/* A channel stays mapped for the life of the process, since any thread may be writing to it. */
jf_status jf_channel_create(jf_channel **created, jf_error *err);

/* The value of JF_CHANNEL_VARIABLE by which another process finds the channel. */
enum { JF_CHANNEL_ADDRESS_BYTES = 40 };
void jf_channel_address(const jf_channel *channel, char address[JF_CHANNEL_ADDRESS_BYTES]);

/* NULL if the address leads nowhere, as when the recorder has gone. */
jf_channel *jf_channel_attach(const char *address);

/* Maps each channel of this user and this release in turn, for the length of the visit. */
void jf_channel_visit_own(void (*visit)(void *context, jf_channel *channel), void *context);

/* A life is a robust mutex that one thread holds. The kernel marks it when that thread ends, is
 * killed or execs, so others can tell without a system call and without trusting process ids. */
bool jf_life_begin(pthread_mutex_t *life);
bool jf_life_goes_on(pthread_mutex_t *life);

/* Whether a live recorder is in the middle of a job. */
static inline bool jf_channel_is_recording(jf_channel *channel) {
    return channel && channel->recording && jf_life_goes_on(&channel->recorder_life);
}

static inline uint32_t jf_lane_capacity(size_t lane) {
    return lane < JF_LONG_LANE_COUNT ? JF_LONG_LANE_EVENTS : JF_SHORT_LANE_EVENTS;
}

static inline jf_event *jf_lane_ring(jf_channel *channel, size_t lane) {
    return lane < JF_LONG_LANE_COUNT ? channel->long_rings[lane]
                                     : channel->short_rings[lane - JF_LONG_LANE_COUNT];
}

#endif
