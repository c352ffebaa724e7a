/* Which recordings make up one job, and where each lies in the job's time. */
#ifndef JF_ANALYSIS_CLUSTER_JOB_LAYOUT_H
#define JF_ANALYSIS_CLUSTER_JOB_LAYOUT_H

#include "base/order.h"
#include "record/recording.h"
#include "record/run_list.h"

/* One run of one file. */
typedef struct {
    const char *path;
    jf_listed_run run;
    size_t order; /* In which it was given. */
    size_t job;   /* The order of its job's first piece. */
} jf_piece;

typedef JF_ARRAY(jf_piece) jf_pieces;

enum { JF_MOST_MEETINGS = 64 };

/* The end of a collective that no rank leaves before all have come. */
typedef struct {
    const char *kind; /* Equal kinds have equal pointers. */
    int64_t end_ns;
} jf_meeting;

/* The recordings of one node whose windows join up. They share a clock and sensors. */
typedef struct {
    const jf_piece *pieces; /* By their starts. */
    size_t piece_count;
    const char *node_name;
    int64_t start_ns, end_ns;
    bool finished;
    jf_meeting *meetings; /* The first ones of one rank. */
    size_t meeting_count;
    int64_t clock_ahead_ns; /* Of its wall clock. */
    double begin_s;         /* Since the job's start, without the time in the queue. */
} jf_stay;

typedef struct {
    jf_stay *stays; /* By segment, and then by rank. */
    size_t stay_count, segment_count;
    double seconds;
    bool is_cluster; /* It is known to have several ranks or segments. */
    bool failed, complete;
    size_t missing_count;
    const char *missing_ranks;
    const char *lack; /* Sentences that say why it is partial; empty if it is not. */
} jf_job_layout;

typedef JF_ARRAY(const char *) jf_messages;

/* Drops copies, with a warning, and puts the pieces of each job together, in the order given. False
 * with no memory. */
bool jf_sort_into_jobs(jf_pieces *pieces, jf_arena *arena, jf_messages *warnings);

/* Takes the pieces of one job, which must outlive the layout. Where there are several, it leaves
 * out those that are damaged, and adds why to unreadable. The layout is in the arena. */
jf_status jf_lay_out_job(jf_piece *pieces, size_t count, jf_arena *arena, jf_job_layout *layout,
                         jf_messages *unreadable, jf_error *err);

/* Sets each stay's clock_ahead_ns and begin_s, and the layout's seconds. False with no memory. */
bool jf_align_clocks(jf_job_layout *layout);

/* Those of the thread that has the most. False with no memory. */
bool jf_find_meetings(const jf_recording *recording, jf_arena *arena, jf_meeting **meetings,
                      size_t *count);

static inline int64_t jf_segment_of(const jf_stay *stay) {
    return stay->pieces->run.segment;
}

#endif
