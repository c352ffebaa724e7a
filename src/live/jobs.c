#include "live/jobs.h"

#include <math.h>
#include <string.h>

#include "base/clock.h"
#include "meter/channel.h"
#include "report/terminal.h"

static const int64_t WATCH_LEASE_NS = 3 * JF_NS_PER_S;

static bool is_within(const char *path, const char *within) {
    const size_t length = strlen(within);
    return strncmp(path, within, length) == 0 &&
           (length <= 1 || path[length] == '\0' || path[length] == '/');
}

static bool has_title(const jf_live_jobs *jobs, const jf_live_job *job) {
    for (const jf_live_job *other = jobs->items; other < jobs->items + jobs->count; other++)
        if (other != job && strcmp(other->title, job->title) == 0)
            return true;
    return false;
}

static void begin_job(const jf_live_jobs *jobs, jf_live_job *job, const char *path) {
    *job = (jf_live_job){.joules = {NAN, NAN}};
    snprintf(job->path, sizeof job->path, "%s", path);
    snprintf(job->title, NAME_MAX + 1, "%s", basename(path));
    jf_make_printable(job->title);
    char *end = strchr(job->title, '\0');
    for (unsigned char number = 2; has_title(jobs, job); number++)
        snprintf(end, sizeof job->title - NAME_MAX, " (%d)", number);
}

/* A new job takes a free place, or that of the one that ended first. NULL if all are running. */
static jf_live_job *job_at(jf_live_jobs *jobs, const char *path) {
    jf_live_job *oldest = NULL;
    for (jf_live_job *job = jobs->items; job < jobs->items + jobs->count; job++) {
        if (strcmp(job->path, path) == 0)
            return job;
        if (!job->is_running && (!oldest || job->seen_ns < oldest->seen_ns))
            oldest = job;
    }
    jf_live_job *place = jobs->count < JF_MOST_LIVE_JOBS ? &jobs->items[jobs->count++] : oldest;
    if (place)
        begin_job(jobs, place, path);
    return place;
}

static jf_two_parts parts_of(const jf_energy_so_far *energy) {
    jf_two_parts joules = {NAN, NAN};
    for (int kind = 0; kind < JF_KIND_COUNT; kind++)
        jf_add_part(kind == JF_KIND_CPU && energy->estimated ? &joules.estimated : &joules.measured,
                    energy->joules_by_kind[kind]);
    return joules;
}

static void add_rise(double *all_joules, double *run_joules, double joules) {
    if (isnan(joules))
        return;
    jf_add_part(all_joules, fmax(joules - fmax(*run_joules, 0), 0));
    *run_joules = fmax(*run_joules, joules);
}

static void tidy_names(jf_costliest *costliest) {
    size_t kept = 0;
    for (size_t i = 0; i < costliest->count; i++) {
        jf_make_printable(costliest->calls[i].name);
        size_t same = 0;
        while (same < kept && strcmp(costliest->calls[same].name, costliest->calls[i].name) != 0)
            same++;
        jf_costly_call *call = &costliest->calls[same];
        const jf_costly_call twin = costliest->calls[i];
        if (same == kept) {
            costliest->calls[kept++] = twin;
            continue;
        }
        jf_add_part(&call->watts.measured, twin.watts.measured);
        jf_add_part(&call->watts.estimated, twin.watts.estimated);
        call->net_watts += twin.net_watts;
        call->net_watts_low += twin.net_watts_low;
        call->net_watts_high += twin.net_watts_high;
        call->calls_per_s += twin.calls_per_s;
        call->resolved &= twin.resolved;
    }
    costliest->count = kept;
}

static void visit(void *context, jf_channel *channel) {
    jf_live_jobs *jobs = context;
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%.*s", PATH_MAX - 1, channel->recording_path);
    const int64_t begun_ns = channel->bulletin.begun_ns;
    jf_energy_so_far energy;
    if (!is_within(path, jobs->within) || !jf_channel_is_recording(channel) ||
        !jf_odometer_read(&channel->odometer, &energy))
        return;
    jf_live_job *job = job_at(jobs, path);
    jobs->left_out += !job;
    /* An older job may go on writing to a file that a newer one has set aside. */
    if (!job || begun_ns < job->begun_ns)
        return;
    if (begun_ns != job->begun_ns)
        job->run_joules = (jf_two_parts){NAN, NAN};
    job->begun_ns = begun_ns;
    job->is_running = true;
    job->seen_ns = jf_now_ns();
    job->seconds = energy.seconds;
    const jf_two_parts joules = parts_of(&energy);
    add_rise(&job->joules.measured, &job->run_joules.measured, joules.measured);
    add_rise(&job->joules.estimated, &job->run_joules.estimated, joules.estimated);
    channel->bulletin.watched_until_ns = job->seen_ns + WATCH_LEASE_NS;
    jf_bulletin_read(&channel->bulletin, &job->costliest);
    tidy_names(&job->costliest);
}

void jf_live_jobs_update(jf_live_jobs *jobs) {
    const int64_t began_ns = jf_now_ns();
    jobs->left_out = 0;
    jf_channel_visit_own(visit, jobs);
    for (jf_live_job *job = jobs->items; job < jobs->items + jobs->count; job++)
        job->is_running = job->seen_ns >= began_ns;
}
