/* What each thread was doing at each instant: its innermost open span, or its waiting tasks. */
#ifndef JF_ANALYSIS_TIMELINE_H
#define JF_ANALYSIS_TIMELINE_H

#include "record/recording.h"

#define JF_NONE UINT32_MAX

/* The first nodes stand for what belongs to no call. */
enum {
    JF_NODE_REST, /* No span is open. */
    JF_NODE_OTHER_PROCESSES,
    JF_NODE_GPU_HELD,
    JF_NODE_TAIL,
    JF_NODE_UNATTRIBUTED,
    JF_NODE_OTHER_RANKS,
    JF_FIRST_CALL_NODE
};

/* Past this the tree stops growing downwards. Own figures stay right. */
enum { JF_DEEPEST_NODE = 128 };

/* A label, as reached through one chain of callers. A parent comes before its children. */
typedef struct {
    uint32_t parent, label;
    double calls, seconds, own_seconds;
    double idle_seconds; /* Its own time, split at each instant among the busy threads. */
    int64_t rank;        /* Ranks share no node, since their calls may differ in power. */
    uint32_t family;     /* That of its activities. */
} jf_node;

/* Calls that are taken to have about one power: those of a node, and of like duration. Duration is
 * the best hint that spans give of a change in the size or the kind of work. */
typedef struct {
    uint32_t node;   /* JF_NONE for a GPU's pauses. */
    uint32_t family; /* Activities of one name. */
    double seconds;
    bool is_guess; /* Of a GPU: the call was open while work went untraced. */
    uint8_t duration_class;
} jf_activity;

static inline int jf_duration_class(int64_t duration_ns) {
    const int found = (63 - __builtin_clzll((uint64_t)duration_ns >> 10 | 1)) / 2;
    return found < JF_DURATION_CLASSES ? found : JF_DURATION_CLASSES - 1;
}

/* There can be two for each span, hence the packing. */
typedef struct __attribute__((packed, aligned(4))) {
    int64_t start_ns, end_ns;
    uint32_t activity;
} jf_segment;

typedef JF_ARRAY(jf_segment) jf_stretches;

/* By their starts. */
void jf_segments_sort(jf_segment *segments, size_t count);

/* Segments in order, which do not overlap. */
typedef struct {
    jf_segment *segments;
    size_t count;
} jf_track;

/* The part of a track that is one thread's. */
typedef struct {
    const jf_recorded_thread *thread;
    jf_track track;
} jf_thread_track;

/* A pool is a node that stands for time which tasks of several nodes shared. This is one's part. */
typedef struct {
    uint32_t pool, node;
    double share;
} jf_share;

/* An activity that is spread evenly over an interval of which only sums are known. */
typedef struct {
    uint32_t activity;
    float density; /* Its seconds in each second. */
    float piece_s; /* About how long it ran at a time. */
    float overlap; /* As in jf_cell. */
} jf_mix_part;

typedef struct {
    const jf_span_sums *sums;
    const uint32_t *nodes; /* The timeline's node for each of theirs. */
    double idle_seconds;   /* Of the whole mix, as in jf_node. */
    jf_mix_part *parts;
    size_t part_count;
} jf_mix;

/* A summed stretch, within the job. Each segment has a mix in place of an activity. */
typedef struct {
    const jf_summed_stretch *stretch;
    jf_track track;
    jf_mix *mixes;
} jf_mixed_track;

typedef struct {
    JF_ARRAY(jf_node) nodes;
    JF_ARRAY(jf_share) shares; /* Those of a pool are together. */
    JF_ARRAY(jf_activity) activities;
    size_t family_count;
    JF_ARRAY(jf_track) tracks; /* Threads that never overlap share one. */
    jf_track rest;             /* The parts of the job in which no track is busy. */
    JF_ARRAY(jf_thread_track) threads;
    bool is_of_gpu;        /* See gpu_timeline.h. */
    jf_mixed_track *mixed; /* In the arena, with all that they point to. */
    size_t mixed_count;
    jf_arena arena;
} jf_timeline;

/* The spans must be sorted, and within the job. False with no memory; free it even then. */
bool jf_timeline_make(const jf_recording *recording, jf_timeline *timeline);

void jf_timeline_free(jf_timeline *timeline);

#endif
