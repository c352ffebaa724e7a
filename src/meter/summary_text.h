/* Putting together the text that a calibration or a check hands back. */
#ifndef JF_METER_SUMMARY_TEXT_H
#define JF_METER_SUMMARY_TEXT_H

#include <stdio.h>
#include <stdlib.h>

#include "analysis/machine/update_period.h"
#include "base/error.h"

/* It must stay in place between the two calls. */
typedef struct {
    FILE *out;
    char *text;
    size_t length;
} jf_summary_text;

static inline jf_status jf_summary_text_open(jf_summary_text *summary, jf_error *err) {
    *summary = (jf_summary_text){0};
    summary->out = open_memstream(&summary->text, &summary->length);
    return summary->out ? JF_OK : jf_fail_memory(err);
}

/* Hands the text over if the status of the work is JF_OK. Returns the status. */
static inline jf_status jf_summary_text_close(jf_summary_text *summary, jf_status status,
                                              char **text, jf_error *err) {
    const bool written = !ferror(summary->out);
    if ((fclose(summary->out) != 0 || !written) && status == JF_OK)
        status = jf_fail_memory(err);
    if (status == JF_OK)
        *text = summary->text;
    else
        free(summary->text);
    return status;
}

static inline void jf_write_update_period(FILE *out, jf_update_period period) {
    if (period.seconds > 0)
        fprintf(out, "updates every %.4g ms", period.seconds * 1e3);
    else if (period.at_most_s > 0)
        fprintf(out, "updates at every read, %.3g ms apart", period.at_most_s * 1e3);
    else
        fputs("no regular updates seen", out);
}

#endif
