/* Keeps a run within its size. Its start and its latest time stay single, so that the fit can still
 * tell short calls apart, and the time between them becomes sums per interval. */
#ifndef JF_METER_SIZE_LIMIT_H
#define JF_METER_SIZE_LIMIT_H

#include "record/writer.h"

typedef struct {
    int64_t start_ns, end_ns, bytes;
    bool has_samples; /* They were summed too. Those that have come first. */
} jf_folded;

/* Set the first four fields, and zero the rest. */
typedef struct {
    jf_writer *writer;
    const char *path; /* The writer's, but absolute. */
    int64_t most_bytes;
    int64_t late_ns; /* What the job has done is in the file within this long. */

    int64_t earlier_bytes; /* Of the runs before this one. */
    int64_t used_bytes, unmarked_bytes;
    int64_t singles_until_ns; /* The end of the start that stays single. */
    bool is_past_start;
    JF_ARRAY(int64_t) marks_ns; /* The ends of the next intervals. */
    JF_ARRAY(jf_folded) folded;
} jf_size_limit;

/* Call it after each commit, with the run info of that part. After a failure the file is as it was,
 * and a later call catches up. */
jf_status jf_size_limit_keep(jf_size_limit *limit, const jf_run_info *run, jf_error *err);

/* Call it before the run's first commit. */
jf_status jf_size_limit_begin(jf_size_limit *limit, jf_error *err);

void jf_size_limit_free(jf_size_limit *limit);

#endif
