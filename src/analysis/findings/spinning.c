/* Threads that wait by spinning, from the samples that sensor/spin.c takes. */
#include <math.h>

#include "analysis/findings/rules.h"
#include "base/size.h"
#include "sensor/spinners.h"

/* A pool at work spins a little at each barrier, and that is time well spent. */
static const double LEAST_CPU_SHARE = 0.15, LEAST_SPIN_S = 0.5;

/* What a second of CPU time added to the idle power, over all that the sensors saw. */
static double net_watts_per_cpu(const jf_inspection *run, double job_cpu_s) {
    const jf_run_info *job = &run->recording->run;
    double net_j = 0;
    bool is_measured = false;
    for (size_t i = 0; i < run->sensors.count; i++) {
        const jf_inspected_sensor *sensor = &run->sensors.items[i];
        if (sensor->info->kind != JF_KIND_CPU || sensor->info->estimated)
            continue;
        net_j += sensor->joules - sensor->idle_watts * run->seconds;
        is_measured = true;
    }
    /* A server that spins all the time never shows the idle power. */
    if (!is_measured || job->process_id)
        return job->cpu.busy_watts_per_cpu - job->cpu.idle_watts_per_cpu;
    return net_j / fmax(job_cpu_s,
                        jf_rise_of(run, jf_recording_find(run->recording, NULL, JF_MACHINE_CPU)));
}

static bool judge(jf_inspection *run, const jf_spinner *spinner, jf_report *summary) {
    const jf_recording *recording = run->recording;
    const double cpu_s = jf_rise_of(run, jf_recording_find(recording, NULL, JF_JOB_CPU));
    const double spin_s = JF_MIN(
        jf_rise_of(run, jf_recording_find(recording, spinner->sensor_name, JF_JOB_SPIN)), cpu_s);
    if (spin_s < LEAST_SPIN_S || spin_s < LEAST_CPU_SHARE * cpu_s)
        return true;
    if (!jf_inspect_sensors(run))
        return false;
    const double watts = net_watts_per_cpu(run, cpu_s), joules = spin_s * watts;
    if (!(joules > JF_LEAST_STAKE_SHARE * run->joules))
        return true;
    jf_arena *texts = &summary->arena;
    return jf_add_finding(
        summary,
        (jf_finding){
            "spinning",
            jf_arena_printf(texts, "Threads of %s spin while they wait", spinner->title),
            jf_arena_printf(texts,
                            "Spin loops took at least %.2f s of the job's %.2f s of CPU time "
                            "(%.0f%%), at about %.3g W for each busy CPU.",
                            spin_s, cpu_s, 100 * spin_s / cpu_s, watts),
            jf_arena_printf(texts, "%s Then compare: waking a thread takes longer.",
                            spinner->remedy),
            joules, .estimated = true, .row = ""});
}

bool jf_find_spinning(jf_inspection *run, jf_report *summary) {
    for (size_t i = 0; i < JF_SPINNER_COUNT; i++)
        if (!judge(run, &jf_spinners[i], summary))
            return false;
    return true;
}
