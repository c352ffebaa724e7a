/* The machine's power, and the costliest calls of this user's running jobs, as they are now.
 * docs/measuring/watch.md describes the figures. One thread at a time may use a view. */
#ifndef JOULEFLOW_LIVE_H
#define JOULEFLOW_LIVE_H

#include "jouleflow/progress.h"
#include "jouleflow/report.h"

typedef struct jf_live jf_live;

/* Zero means the default. */
typedef struct {
    size_t size;          /* sizeof(jf_live_options) */
    const char *path;     /* Only the job that writes this recording, or those under this folder. */
    jf_progress progress; /* Can give up an update. */
    void *progress_context;
} jf_live_options;

JF_API jf_status jf_live_open(const jf_live_options *options, jf_live **live, jf_error *err);

/* Reads the sensors for this long. The figures are then the means since the update before. */
JF_API jf_status jf_live_update(jf_live *live, double seconds, jf_error *err);

/* As jf_report_format, for "table", "lines" (for a log) and "prometheus". The option most_rows
 * limits the calls in a table, which the jobs share. */
JF_API jf_status jf_live_format(const jf_live *live, const jf_format_options *options, char **text,
                                jf_error *err);

JF_API void jf_live_free(jf_live *live);

#endif
