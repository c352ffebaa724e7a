#include "report/open/reopen.h"

#include <stdlib.h>
#include <string.h>

#include "analysis/cluster/node.h"
#include "analysis/phases.h"
#include "analysis/runs/views.h"
#include "analysis/stretch.h"
#include "report/open/analyse.h"

static jf_status check_same_job(const jf_source *source, const char *job_id, int64_t start_ns,
                                jf_error *err) {
    return strcmp(source->summary->job_id, job_id) == 0 &&
                   source->summary->recorded_start_ns == start_ns
               ? JF_OK
               : jf_fail(err, JF_BAD_ARGUMENT, "%s was replaced after this report was made from it",
                         source->path);
}

jf_status jf_source_load(const jf_source *source, jf_row_key key, jf_recording *recording,
                         jf_error *err) {
    JF_TRY(jf_stay_load(source->stay, false, recording, err));
    JF_TRY(check_same_job(source, recording->run.job_id, recording->run.start_ns, err));
    jf_report *unused = calloc(1, sizeof *unused);
    if (unused)
        unused->key = key;
    const bool ok = unused && jf_choose_spans(recording, unused);
    jf_report_free(unused);
    if (!ok)
        return jf_fail_memory(err);
    if (jf_is_by_mark(key))
        jf_drop_calls(&recording->threads, recording->labels.items);
    jf_cut_spans(recording, source->summary->window);
    return JF_OK;
}

static jf_status analyse_again(const jf_report *from, jf_report *report, jf_error *err) {
    for (size_t i = 0; i < from->sources.count; i++) {
        jf_source source = from->sources.items[i];
        source.summary = NULL;
        if (!jf_array_push(&report->sources, source))
            return jf_fail_memory(err);
        JF_TRY(jf_analyse_source(report, &report->sources.items[i], &from->options, err));
        const jf_report *run = report->sources.items[i].summary;
        JF_TRY(check_same_job(&from->sources.items[i], run->job_id, run->recorded_start_ns, err));
    }
    return jf_combine_runs(report, err);
}

jf_status jf_report_reopen(const jf_report *from, jf_row_key key, jf_report **opened,
                           jf_error *err) {
    *opened = calloc(1, sizeof **opened);
    if (!*opened)
        return jf_fail_memory(err);
    **opened = (jf_report){key, .has_views = !jf_is_by_mark(key), .options = from->options};
    return analyse_again(from, *opened, err);
}
