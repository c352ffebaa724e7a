#include "report/open/analyse.h"

#include <math.h>
#include <stdlib.h>

#include "analysis/cluster/node.h"
#include "analysis/cluster/ranks.h"
#include "analysis/cluster/sum.h"
#include "analysis/findings/findings.h"
#include "analysis/histories.h"
#include "analysis/metrics.h"
#include "analysis/phases.h"
#include "analysis/power_timeline.h"
#include "analysis/run_notes.h"
#include "analysis/running_process.h"
#include "analysis/stretch.h"
#include "base/clock.h"

static jf_status summarise(jf_report *report, const jf_source *source,
                           const jf_report_options *options, jf_recording *recording,
                           jf_error *err) {
    if (!jf_inspect_run(recording, options->from_s, options->to_s, source->summary) ||
        !jf_time_ranks(recording, options->from_s, options->to_s, source->summary) ||
        !jf_choose_spans(recording, source->summary) ||
        !jf_find_true_idle(recording, source->summary) || !jf_fill_rank_gaps(recording))
        return jf_fail_memory(err);
    if (options->from_s == 0 && options->to_s == 0)
        return jf_summarise(recording, source->summary) ? JF_OK : jf_fail_memory(err);
    const double job_s = jf_seconds(recording->run.end_ns - recording->run.start_ns);
    const char *title = jf_source_title(report, source);
    if (title && job_s - options->from_s < JF_SHORTEST_STRETCH_S)
        return jf_fail(err, JF_BAD_ARGUMENT, "%s lasts %.6g s, so the stretch from %g s is empty",
                       title, job_s, options->from_s);
    return title && jf_summarise_stretch(recording, options->from_s,
                                         options->to_s > 0 ? options->to_s : INFINITY,
                                         source->summary)
               ? JF_OK
               : jf_fail_memory(err);
}

static jf_status analyse_stay(jf_report *report, jf_source *source,
                              const jf_report_options *options, jf_error *err) {
    jf_report *summary = source->summary = calloc(1, sizeof *summary);
    if (!summary)
        return jf_fail_memory(err);
    summary->key = report->key;
    summary->has_views = report->has_views;
    jf_recording recording;
    jf_status status = jf_stay_load(
        source->stay, source->layout->is_cluster || jf_is_by_place(report->key), &recording, err);
    summary->recorded_start_ns = recording.run.start_ns;
    const int64_t job_start_ns = recording.run.start_ns - llround(source->stay->begin_s * 1e9);
    if (status == JF_OK && !jf_take_trade_off(&recording, &summary->trade_off))
        status = jf_fail_memory(err);
    if (status == JF_OK)
        status = summarise(report, source, options, &recording, err);
    if (status == JF_OK && !jf_list_power_steps(&recording, job_start_ns, summary))
        status = jf_fail_memory(err);
    /* The times of a history count from the job's start, in a stretch too. */
    recording.run.start_ns = job_start_ns;
    if (status == JF_OK &&
        !(jf_list_histories(&recording, summary) && jf_list_notes(&recording.run, summary) &&
          jf_list_metrics(&recording, summary)))
        status = jf_fail_memory(err);
    summary->job_id = recording.run.job_id;
    summary->job_start_ns = job_start_ns;
    summary->provenance = jf_provenance_of(&recording, summary);
    summary->node_id = recording.run.node_id;
    summary->study = recording.run.study;
    summary->net_watts_per_cpu =
        recording.run.cpu.busy_watts_per_cpu - recording.run.cpu.idle_watts_per_cpu;
    summary->totals.settled = recording.run.settled;
    summary->totals.settle_seconds = recording.run.settle_s;
    summary->totals.calibrated_unix_s = recording.run.calibrated_unix_s;
    summary->scripts = recording.scripts;
    recording.scripts = (jf_recorded_scripts){0};
    summary->recorded_texts = recording.arena;
    recording.arena = (jf_arena){0};
    jf_recording_free(&recording);
    return status;
}

/* The part of the stretch that falls on a stay, from the stay's own start. False if none does. */
static bool narrow_stretch(const jf_stay *stay, jf_report_options *options) {
    if (options->from_s == 0 && options->to_s == 0)
        return true;
    const double length_s = jf_seconds(stay->end_ns - stay->start_ns);
    options->from_s = fmax(options->from_s - stay->begin_s, 0);
    options->to_s = options->to_s > 0 ? options->to_s - stay->begin_s : INFINITY;
    return fmin(options->to_s, length_s) - options->from_s >= JF_SHORTEST_STRETCH_S;
}

static jf_status analyse_nodes(jf_report *report, jf_source *source,
                               const jf_report_options *options, jf_error *err) {
    const jf_job_layout *layout = source->layout;
    jf_report *job = source->summary = calloc(1, sizeof *job);
    if (!job)
        return jf_fail_memory(err);
    *job = (jf_report){report->key, .has_views = report->has_views, .is_of_nodes = true};
    for (size_t i = 0; i < layout->stay_count; i++) {
        jf_report_options own = *options;
        jf_source node = *source;
        node.stay = &layout->stays[i];
        node.path = node.stay->pieces->path;
        node.summary = NULL;
        if (!narrow_stretch(node.stay, &own))
            continue;
        if (!jf_array_push(&job->sources, node))
            return jf_fail_memory(err);
        JF_TRY(analyse_stay(report, &job->sources.items[job->sources.count - 1], &own, err));
    }
    if (job->sources.count == 0)
        return jf_fail(err, JF_BAD_ARGUMENT,
                       "the job of %s lasts %.6g s, so the stretch from %g s is empty",
                       source->path, layout->seconds, options->from_s);
    const double to_s = options->to_s > 0 ? fmin(options->to_s, layout->seconds) : layout->seconds;
    if (!jf_sum_nodes(job, to_s - options->from_s))
        return jf_fail_memory(err);
    job->totals.is_stretch = options->from_s > 0 || options->to_s > 0;
    job->totals.from_s = options->from_s;
    job->totals.to_s = job->totals.is_stretch ? to_s : 0;
    return JF_OK;
}

jf_status jf_analyse_source(jf_report *report, jf_source *source, const jf_report_options *options,
                            jf_error *err) {
    JF_TRY(source->layout->stay_count > 1 ? analyse_nodes(report, source, options, err)
                                          : analyse_stay(report, source, options, err));
    if (!jf_describe_job(source))
        return jf_fail_memory(err);
    if (!source->summary->job)
        return JF_OK;
    jf_cluster_job job = *source->summary->job;
    job.run = (int)(source - report->sources.items) + 1;
    return jf_array_push(&report->jobs, job) ? JF_OK : jf_fail_memory(err);
}
