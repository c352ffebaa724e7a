/* The power of a whole job over time, summed over its nodes. */
#include <math.h>
#include <stdlib.h>

#include "analysis/charts/tracks.h"
#include "base/size.h"
#include "report/charts/charts.h"
#include "report/open/reopen.h"

enum { STEP_COUNT = 400, POWER_DIGITS = 4 };

typedef struct {
    double start_s, step_s;
    double joules[STEP_COUNT];
    bool has_gap[STEP_COUNT];
} job_power;

static void add_node(job_power *power, const jf_report *node, const jf_tracks *tracks) {
    for (size_t step = 0; step < STEP_COUNT; step++) {
        const double from_s = power->start_s + (double)step * power->step_s;
        const int64_t start_ns =
            JF_MAX(node->job_start_ns + llround(from_s * 1e9), node->window.start_ns);
        const int64_t end_ns = JF_MIN(node->job_start_ns + llround((from_s + power->step_s) * 1e9),
                                      node->window.end_ns);
        for (size_t i = 0; start_ns < end_ns && i < tracks->powers.count; i++) {
            const jf_power_track *track = &tracks->powers.items[i];
            if (!track->sensor->info->in_total)
                continue;
            const jf_integral seen = jf_curve_between(&track->curve, start_ns, end_ns);
            if (seen.covered_ns > 0)
                power->joules[step] +=
                    seen.joules * (double)(end_ns - start_ns) / (double)seen.covered_ns;
            else
                power->has_gap[step] = true;
        }
    }
}

static jf_status sum_power(const jf_report *job, job_power *power, jf_error *err) {
    for (size_t i = 0; i < job->sources.count; i++) {
        const jf_source *node = &job->sources.items[i];
        jf_recording recording;
        jf_tracks tracks = {0};
        jf_status status = jf_source_load(node, JF_BY_NAME, &recording, err);
        if (status == JF_OK && !jf_tracks_make(&recording, node->summary, &tracks))
            status = jf_fail_memory(err);
        if (status == JF_OK)
            add_node(power, node->summary, &tracks);
        jf_tracks_free(&tracks);
        jf_recording_free(&recording);
        JF_TRY(status);
    }
    return JF_OK;
}

jf_status jf_charts_job_power(const jf_report *job, json_t *timeline, jf_error *err) {
    job_power power = {job->totals.from_s, .step_s = job->totals.seconds / STEP_COUNT};
    JF_TRY(sum_power(job, &power, err));
    double idle_watts = 0;
    for (size_t i = 0; i < job->sensors.count; i++)
        idle_watts += job->sensors.items[i].info->in_total ? job->sensors.items[i].idle_watts : 0;
    json_t *watts = json_array();
    bool ok = true;
    for (size_t step = 0; ok && step < STEP_COUNT; step++) {
        const bool is_known = !power.has_gap[step] && !isnan(job->totals.energy.joules);
        ok = json_array_append_new(
                 watts, jf_json_rounded(is_known ? power.joules[step] / power.step_s : NAN,
                                        POWER_DIGITS)) == 0;
    }
    json_t *tracks =
        json_pack("{sf sf s[{ss ss sb sb so sO sO sO}] s[]}", "start_s", power.start_s, "step_s",
                  power.step_s, "sensors", "name", "all nodes", "kind", "other", "estimated",
                  job->totals.estimated, "in_total", true, "idle_watts", jf_json_figure(idle_watts),
                  "watts", watts, "least_watts", watts, "most_watts", watts, "temperatures");
    json_decref(watts);
    return json_object_update_new(timeline, jf_json_if(ok, tracks)) == 0 ? JF_OK
                                                                         : jf_fail_memory(err);
}
