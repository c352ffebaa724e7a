/* Putting the sums of an interval in the place of all that the file held of it. */
#ifndef JF_RECORD_FOLD_H
#define JF_RECORD_FOLD_H

#include "record/database.h"
#include "record/recording.h"

typedef struct {
    /* Its one summed stretch is the interval. It has the series and the labels of the run. */
    const jf_recording *sums;
    int64_t summed_from_ns; /* Where the run's first interval starts. */
    bool has_samples;       /* Otherwise they stay as they are. */
} jf_fold;

/* Call it within a transaction. The scratch has room for a chunk. Returns about how many bytes the
 * interval now takes. */
int64_t jf_fold_write(jf_database *database, int64_t run_number, const jf_fold *fold,
                      uint8_t *scratch);

#endif
