/* The registry of output formats. */
#include "report/formats.h"

#include <stdlib.h>
#include <string.h>

#include "base/options.h"
#include "base/size.h"
#include "report/wrap.h"

/* A format that can only run out of memory has the first function, and another has the second. */
static const struct {
    const char *name;
    bool (*write)(const jf_report *report, const jf_format_options *options, FILE *out);
    jf_status (*try_write)(const jf_report *report, const jf_format_options *options, FILE *out,
                           jf_error *err);
} formats[] = {
    {"table", jf_write_table, NULL},   {"json", jf_write_json, NULL},
    {"csv", NULL, jf_write_rows_csv},  {"method", jf_write_method, NULL},
    {"runs", NULL, jf_write_runs_csv}, {"fecom", NULL, jf_write_fecom},
    {"latex", NULL, jf_write_latex},   {"markdown", NULL, jf_write_markdown},
    {"charts", NULL, jf_write_charts}, {"trace", NULL, jf_write_trace},
    {"html", NULL, jf_write_html},
};

jf_status jf_check_run(const jf_report *report, const jf_format_options *options, jf_error *err) {
    return options->run <= report->sources.count
               ? JF_OK
               : jf_fail(err, JF_BAD_ARGUMENT, "there is no run %zu; the last is %zu", options->run,
                         report->sources.count);
}

static jf_status refuse_format(const char *name, jf_error *err) {
    char known[256] = "";
    for (size_t i = 0, used = 0; i < JF_COUNT_OF(formats); i++)
        used += (size_t)snprintf(known + used, sizeof known - used, "%s%s", i ? ", " : "",
                                 formats[i].name);
    return jf_fail(err, JF_BAD_ARGUMENT, "there is no format \"%s\"; the formats are %s", name,
                   known);
}

jf_status jf_report_format(const jf_report *report, const jf_format_options *given, char **text,
                           jf_error *err) {
    jf_format_options options;
    JF_TRY(jf_options_copy(&options, sizeof options, given, err));
    size_t format = 0;
    while (options.format && strcmp(options.format, formats[format].name) != 0)
        if (++format == JF_COUNT_OF(formats))
            return refuse_format(options.format, err);

    jf_text_stream stream;
    JF_TRY(jf_text_stream_open(&stream, err));
    jf_status status = JF_OK;
    if (formats[format].try_write)
        status = formats[format].try_write(report, &options, stream.out, err);
    else if (!formats[format].write(report, &options, stream.out))
        status = jf_fail_memory(err);
    JF_TRY(jf_text_stream_close(&stream, status, text, err));
    return formats[format].write == jf_write_table ? jf_wrap_text(text, options.width, err) : JF_OK;
}

void jf_text_free(char *text) {
    free(text);
}
