/* A live view, and its output formats. */
#ifndef JF_LIVE_LIVE_H
#define JF_LIVE_LIVE_H

#include <stdio.h>

#include "jouleflow/live.h"
#include "live/jobs.h"
#include "live/machine.h"

struct jf_live {
    jf_live_options options; /* Its path is not kept. */
    jf_live_machine machine;
    jf_live_jobs jobs;
    int64_t jobs_due_ns;
};

/* They give false with no memory. */
bool jf_write_live_table(const jf_live *live, const jf_format_options *options, FILE *out);
bool jf_write_live_lines(const jf_live *live, const jf_format_options *options, FILE *out);
bool jf_write_prometheus(const jf_live *live, const jf_format_options *options, FILE *out);

#endif
