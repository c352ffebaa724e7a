#include "cli/tune_page.h"

#include <limits.h>
#include <stdio.h>
#include <string.h>

#include "base/clock.h"
#include "cli/cli.h"
#include "cli/recorder.h"

static const int64_t RUN_NS = 3 * JF_NS_PER_S;

static jf_status record(const model_job_options *model, const char *path, jf_report **report,
                        jf_error *err) {
    const run_options options = {.kind = RUN_MODEL,
                                 .job = (char *[]){(char *)model->path, NULL},
                                 .output = path,
                                 .meter = {.size = sizeof options.meter, .ignores_launcher = true}};
    recorder r;
    JF_TRY(recorder_prepare(&r, &options, err));
    model_job *job;
    JF_TRY(model_job_prepare(model, &job, err));
    jf_meter *meter = NULL;
    jf_status status = jf_meter_start(path, &r.meter, &meter, err);
    if (status == JF_OK && jf_meter_earlier_path(meter))
        cli_say("moved the earlier %s to %s", path, jf_meter_earlier_path(meter));
    if (status == JF_OK)
        status = model_job_repeat(job, 0, RUN_NS, err);
    if (status == JF_OK)
        status = jf_meter_stop(meter, report, err);
    jf_meter_free(meter);
    model_job_free(job);
    return status;
}

jf_status tune_page_write(model_job_options model, const char *page, jf_error *err) {
    const char *dot = strrchr(page, '.');
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%.*s.jf",
             dot && strcasecmp(dot, ".html") == 0 ? (int)(dot - page) : PATH_MAX - 4, page);
    model.takes_one_batch = true;
    jf_report *report;
    JF_TRY(record(&model, path, &report, err));
    char *text = NULL;
    const jf_format_options format = {.size = sizeof format, .format = "html"};
    jf_status status = jf_report_format(report, &format, &text, err);
    if (status == JF_OK)
        status = cli_write_output(page, text, err);
    if (status == JF_OK)
        cli_say("wrote %s, from %s", page, path);
    jf_text_free(text);
    jf_report_free(report);
    return status;
}
