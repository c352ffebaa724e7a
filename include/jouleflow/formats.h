/* The formats that jf_report_format and jf_comparison_format can write. */
#ifndef JOULEFLOW_FORMATS_H
#define JOULEFLOW_FORMATS_H

#include <stdbool.h>
#include <stddef.h>

#include "jouleflow/status.h"

typedef enum { JF_OF_REPORT, JF_OF_COMPARISON } jf_format_subject;

/* Later releases may add fields at the end. */
typedef struct {
    const char *name, *summary;
    const char *suffixes; /* Of the files that are in it, as in ".html .htm"; or NULL. */
    /* It goes back to the recordings for samples and spans, and can be of one chosen run. */
    bool reads_recordings;
    bool is_for_charts;  /* It is quicker for a report that was opened with for_charts. */
    bool omits_warnings; /* It has no place for the report's, so show them some other way. */
} jf_format_info;

/* NULL past the last. The first is the default. */
JF_API const jf_format_info *jf_format_get(jf_format_subject subject, size_t index);

/* A name of NULL gives the default. The error lists the names that there are. */
JF_API jf_status jf_format_find(jf_format_subject subject, const char *name,
                                const jf_format_info **info, jf_error *err);

#endif
