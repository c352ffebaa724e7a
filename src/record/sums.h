/* What a recording keeps of the time that its size limit has no room for: sums per interval, in
 * place of single spans and samples. An interval holds its end, and not its start. */
#ifndef JF_RECORD_SUMS_H
#define JF_RECORD_SUMS_H

#include <stddef.h>
#include <stdint.h>

#include "base/array.h"
#include "base/size.h"

/* Each view divides the whole of an interval in its own way. */
typedef enum { JF_VIEW_CALLS, JF_VIEW_PHASES, JF_VIEW_EPOCHS, JF_VIEW_COUNT } jf_span_view;

/* These numbers are stored. */
typedef enum {
    JF_SUMMED_REST,       /* No span was open. */
    JF_SUMMED_UNMARKED,   /* Calls outside every phase, or every epoch. */
    JF_SUMMED_UNLAUNCHED, /* GPU work of no known call. */
    JF_SUMMED_GPU_PAUSE,
    JF_SUMMED_LABEL,
} jf_summed_kind;

/* A label, as reached through one chain of callers. */
typedef struct {
    jf_summed_kind kind;
    uint32_t label;
    uint32_t parent; /* The index of an earlier node, plus one; or 0. */
    int64_t rank;
    int64_t calls; /* Those that began in the interval. */
    int64_t open_ns, own_ns;
    int64_t idle_ns; /* Its own time, split at each instant among the busy threads. */
} jf_summed_node;

/* Each class holds durations within a factor of four, from a microsecond up. */
enum { JF_DURATION_CLASSES = 16 };

/* The time that a node spent in pieces of like length, on threads or on one GPU. */
typedef struct {
    const char *gpu; /* The name of its sensor; NULL for threads. */
    uint32_t node;
    uint8_t duration_class;
    /* On threads: a long stretch between nested calls. On a GPU: the call was only open while work
     * went untraced. */
    bool is_apart;
    int64_t busy_ns;
} jf_summed_work;

typedef struct {
    int64_t start_ns, end_ns;
    jf_span_view view;
    jf_summed_node *nodes; /* These two are in the recording's arena. */
    jf_summed_work *work;
    size_t node_count, work_count;
} jf_span_sums;

/* How much of the interval lies between two instants, from 0 to 1. */
static inline double jf_share_within(const jf_span_sums *sums, int64_t start_ns, int64_t end_ns) {
    const int64_t within_ns = JF_MIN(sums->end_ns, end_ns) - JF_MAX(sums->start_ns, start_ns);
    return within_ns > 0 ? (double)within_ns / (double)(sums->end_ns - sums->start_ns) : 0;
}

/* All the time that one recorder summed. */
typedef struct {
    int64_t start_ns, end_ns;
    int64_t rank; /* JF_NO_RANK if the recorder had several. */
    /* In order. Each has its calls, and then those other views for which it had marks. */
    JF_ARRAY(jf_span_sums) intervals;
} jf_summed_stretch;

/* What a series showed in an interval. */
typedef struct {
    int64_t start_ns, end_ns;
    /* Joules, of energy or power. Otherwise raw: a counter's last value, or a gauge's mean. */
    double amount;
    int64_t unread_ns; /* The joules leave out this much of the interval. */
} jf_sample_sum;

#endif
