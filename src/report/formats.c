/* Finding an output format, and calling it. */
#include "report/formats.h"

#include <string.h>

#include "base/line.h"
#include "base/options.h"
#include "base/size.h"
#include "report/wrap.h"

static const jf_format *const formats[] = {
#define JF_FORMAT(name) &jf_format_##name,
#include "report/formats.inc"
#undef JF_FORMAT
};

static const jf_format *format_at(jf_format_subject subject, size_t index) {
    for (size_t i = 0; i < JF_COUNT_OF(formats); i++)
        if ((subject == JF_OF_REPORT || formats[i]->write_comparison) && index-- == 0)
            return formats[i];
    return NULL;
}

static jf_status find(jf_format_subject subject, const char *name, const jf_format **format,
                      jf_error *err) {
    jf_line known = "";
    for (size_t i = 0; (*format = format_at(subject, i)); i++) {
        if (!name || strcmp(name, (*format)->info.name) == 0)
            return JF_OK;
        jf_line_list(known, (*format)->info.name);
    }
    return jf_fail(err, JF_BAD_ARGUMENT, "%s no format \"%.200s\"; the formats are %.600s",
                   subject == JF_OF_REPORT ? "there is" : "a comparison has", name, known);
}

const jf_format_info *jf_format_get(jf_format_subject subject, size_t index) {
    const jf_format *format = format_at(subject, index);
    return format ? &format->info : NULL;
}

jf_status jf_format_find(jf_format_subject subject, const char *name, const jf_format_info **info,
                         jf_error *err) {
    const jf_format *format;
    JF_TRY(find(subject, name, &format, err));
    *info = &format->info;
    return JF_OK;
}

typedef struct {
    jf_format_options options;
    const jf_format *format;
    jf_text_stream stream;
} writing;

static jf_status begin(writing *w, jf_format_subject subject, const jf_format_options *given,
                       jf_error *err) {
    JF_TRY(jf_options_copy(&w->options, sizeof w->options, given, err));
    JF_TRY(find(subject, w->options.format, &w->format, err));
    return jf_text_stream_open(&w->stream, err);
}

static jf_status finish(writing *w, jf_status status, char **text, jf_error *err) {
    JF_TRY(jf_text_stream_close(&w->stream, status, text, err));
    return w->format->wraps ? jf_wrap_text(text, w->options.width, err) : JF_OK;
}

jf_status jf_report_format(const jf_report *report, const jf_format_options *options, char **text,
                           jf_error *err) {
    writing w;
    JF_TRY(begin(&w, JF_OF_REPORT, options, err));
    const jf_status status =
        w.format->info.reads_recordings && w.options.run > report->sources.count
            ? jf_fail(err, JF_BAD_ARGUMENT, "there is no run %zu; the last is %zu", w.options.run,
                      report->sources.count)
            : w.format->write(report, &w.options, w.stream.out, err);
    return finish(&w, status, text, err);
}

jf_status jf_comparison_format(const jf_comparison *comparison, const jf_format_options *options,
                               char **text, jf_error *err) {
    writing w;
    JF_TRY(begin(&w, JF_OF_COMPARISON, options, err));
    return finish(&w, w.format->write_comparison(comparison, &w.options, w.stream.out, err), text,
                  err);
}
