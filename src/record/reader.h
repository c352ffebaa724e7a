/* Loading a recording. Whatever the file holds, what comes back is in order and within range. */
#ifndef JF_RECORD_READER_H
#define JF_RECORD_READER_H

#include "base/clock.h"
#include "record/recording.h"

/* Slow sensors report a window's energy a little outside it, and a GPU's tail follows it. */
#define JF_WINDOW_MARGIN_NS (10 * JF_NS_PER_S)

typedef struct {
    int64_t start_ns, end_ns;
} jf_window;

/* Runs are numbered from 1. */
enum { JF_LAST_RUN = 0 };

/* With a window, the result is that stretch of the job as a finished recording of its own. Spans
 * come back sorted, closed, and cut to the job. Free the recording even if this fails. */
jf_status jf_recording_load(const char *path, int64_t run_number, const jf_window *window,
                            jf_recording *recording, jf_error *err);

#endif
