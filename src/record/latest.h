/* The end of a run that is still being recorded, in memory that does not grow with the run. */
#ifndef JF_RECORD_LATEST_H
#define JF_RECORD_LATEST_H

#include "record/recording.h"

/* One with its limits set, and zeroed otherwise, is empty. */
typedef struct {
    int64_t longest_ns; /* Of a stretch. */
    size_t most_items;  /* Spans and pieces of GPU work in a stretch. */
    int64_t lag_ns;     /* A stretch ends at most this long before the run has got to. */

    jf_recording job;             /* All labels, and the samples of the idle stretch and of late. */
    JF_ARRAY(jf_recording) parts; /* Their spans and GPU work, the oldest first. */
    int64_t complete_ns;          /* No span that ended after this is missing. */
} jf_latest;

/* Takes each part of the run in turn, as jf_writer_append does, and with keeps_spans moves its
 * spans and GPU work out of it. Its texts must outlive latest. False with no memory. */
bool jf_latest_add(jf_latest *latest, jf_recording *part, bool keeps_spans);

/* The longest stretch up to until_ns that holds about most_items, as a recording with no labels.
 * Its spans are sorted, but neither closed nor cut. False with no memory; free it even then. */
bool jf_latest_stretch(const jf_latest *latest, int64_t until_ns, size_t most_items,
                       jf_recording *stretch);

void jf_latest_free(jf_latest *latest);

#endif
