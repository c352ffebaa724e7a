#include "live/live.h"

#include <stdlib.h>
#include <string.h>

#include "base/options.h"
#include "base/size.h"
#include "report/text_stream.h"
#include "report/wrap.h"

static const double LONGEST_UPDATE_S = 1e9;

static void look_at_jobs(jf_live *live) {
    jf_live_jobs_update(&live->jobs);
    live->jobs_due_ns = jf_now_ns() + JF_NS_PER_S;
}

static jf_status start(jf_live *live, const jf_live_options *given, jf_error *err) {
    JF_TRY(jf_options_copy(&live->options, sizeof live->options, given, err));
    if (live->options.path && !realpath(live->options.path, live->jobs.within))
        return jf_fail_errno(err, "cannot watch %s", live->options.path);
    live->options.path = NULL;
    look_at_jobs(live);
    return jf_live_machine_open(&live->machine, err);
}

jf_status jf_live_open(const jf_live_options *options, jf_live **opened, jf_error *err) {
    jf_live *live = calloc(1, sizeof *live);
    if (!live)
        return jf_fail_memory(err);
    const jf_status status = start(live, options, err);
    if (status == JF_OK)
        *opened = live;
    else
        jf_live_free(live);
    return status;
}

jf_status jf_live_update(jf_live *live, double seconds, jf_error *err) {
    if (!(0 <= seconds && seconds <= LONGEST_UPDATE_S))
        return jf_fail(err, JF_BAD_ARGUMENT, "an update cannot last %g s", seconds);
    const jf_ticker ticker = {live->options.progress, live->options.progress_context, jf_now_ns(),
                              seconds};
    const int64_t end_ns = ticker.start_ns + (int64_t)(seconds * 1e9);
    do {
        JF_TRY(jf_ticker_tell(&ticker, "watching", err));
        if (jf_now_ns() >= live->jobs_due_ns)
            look_at_jobs(live);
        const int64_t left_ns = end_ns - jf_now_ns();
        JF_TRY(jf_live_machine_read(&live->machine, JF_MIN(left_ns, JF_TICK_NS), err));
    } while (jf_now_ns() < end_ns);
    jf_live_machine_conclude(&live->machine);
    look_at_jobs(live);
    return JF_OK;
}

jf_status jf_live_format(const jf_live *live, const jf_format_options *given, char **text,
                         jf_error *err) {
    static const struct {
        const char *name;
        bool (*write)(const jf_live *live, const jf_format_options *options, FILE *out);
    } formats[] = {{"table", jf_write_live_table},
                   {"lines", jf_write_live_lines},
                   {"prometheus", jf_write_prometheus}};
    jf_format_options options;
    JF_TRY(jf_options_copy(&options, sizeof options, given, err));
    size_t format = 0;
    while (options.format && strcmp(options.format, formats[format].name) != 0)
        if (++format == JF_COUNT_OF(formats))
            return jf_fail(err, JF_BAD_ARGUMENT,
                           "a live view has no format \"%s\"; choose table, lines or prometheus",
                           options.format);
    jf_text_stream stream;
    JF_TRY(jf_text_stream_open(&stream, err));
    const bool written = formats[format].write(live, &options, stream.out);
    JF_TRY(jf_text_stream_close(&stream, written ? JF_OK : jf_fail_memory(err), text, err));
    return format == 0 ? jf_wrap_text(text, options.width, err) : JF_OK;
}

void jf_live_free(jf_live *live) {
    if (live)
        jf_live_machine_free(&live->machine);
    free(live);
}
