/* What an output format defines. formats.inc lists them. */
#ifndef JF_REPORT_FORMATS_H
#define JF_REPORT_FORMATS_H

#include <stdio.h>

#include "analysis/summary.h"
#include "jouleflow/compare.h"
#include "jouleflow/formats.h"
#include "report/text_stream.h"

/* The writers need not check the stream for errors. */
typedef struct {
    jf_format_info info;
    jf_status (*write)(const jf_report *report, const jf_format_options *options, FILE *out,
                       jf_error *err);
    /* May be NULL. */
    jf_status (*write_comparison)(const jf_comparison *comparison, const jf_format_options *options,
                                  FILE *out, jf_error *err);
    bool wraps; /* Its lines are broken at the width in the options. */
} jf_format;

#define JF_FORMAT(name) extern const jf_format jf_format_##name;
#include "report/formats.inc"
#undef JF_FORMAT

/* A table in a paper or a pull request is short unless told otherwise. */
static inline jf_format_options jf_options_for_document(const jf_format_options *given) {
    enum { DEFAULT_ROWS = 15 };
    return (jf_format_options){.most_rows = given->most_rows ? given->most_rows : DEFAULT_ROWS};
}

#endif
