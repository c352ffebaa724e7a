#include "meter/sampler.h"

#include <signal.h>
#include <stdlib.h>

#include "analysis/live/running_total.h"
#include "base/clock.h"
#include "base/size.h"
#include "meter/collector.h"
#include "meter/follower.h"
#include "meter/keeper.h"
#include "meter/pauses.h"
#include "meter/rank_finder.h"
#include "meter/tail.h"
#include "meter/watch.h"

static const int64_t COMMIT_PERIOD_NS = JF_NS_PER_S / 2, LONGEST_SLEEP_NS = 50 * JF_NS_PER_MS;

static const int64_t SLOW_READ_FACTOR = 10, LONGEST_REST_NS = JF_NS_PER_S / 4;

/* A thread may lose its CPU between reading the clock and saying so, and CUPTI hands work over in
 * batches. */
static const int64_t LATEST_SPAN_NS = 100 * JF_NS_PER_MS, LATEST_GPU_WORK_NS = 3 * JF_NS_PER_S;

typedef enum { BEFORE_JOB, IN_JOB, AFTER_JOB } job_phase;

struct jf_sampler {
    jf_sampler_setup setup;
    pthread_t reading_thread, writing_thread;
    bool reading, writing; /* Whether each thread was started. */
    /* These belong to the thread that commits. */
    jf_keeper keeper;
    jf_follower follower;
    uint64_t commits_asked;
    bool job_goes_on;

    pthread_mutex_t lock; /* Guards all below. */
    pthread_cond_t writer_wake;
    jf_collector *collector;
    jf_rank_finder ranks;
    jf_pause_finder pauses;
    jf_running_total *total;
    jf_recording gathered; /* Samples since the last commit. */
    job_phase phase;
    bool alive, commit_due, committing;
    clockid_t writer_clock;
    int64_t writer_cpu_ns; /* As far as it is owned up to. */
    _Atomic bool stopping;
    jf_error failure;
    int64_t *due_ns;          /* For each probe. */
    jf_probe_levels levels[]; /* Likewise. */
};

static void fail(jf_sampler *sampler, const jf_error *failure) {
    if (sampler->failure.status == JF_OK)
        sampler->failure = *failure;
    sampler->setup.channel->recording = false;
}

static void fail_for_memory(jf_sampler *sampler) {
    jf_error failure;
    (void)jf_fail_memory(&failure);
    fail(sampler, &failure);
}

static void note_level(jf_probe_levels *levels, const jf_recorded_series *series) {
    if (series->samples.count == 0)
        return;
    levels->latest = series->samples.items[series->samples.count - 1].raw;
    levels->lowest = levels->any ? JF_MIN(levels->lowest, levels->latest) : levels->latest;
    levels->any = true;
}

static void post_total(jf_sampler *sampler) {
    const jf_energy_so_far energy = jf_running_total_get(sampler->total, &sampler->setup.run);
    jf_odometer_post(&sampler->setup.channel->odometer, &energy);
}

static bool take_warnings(jf_sensors *sensors, jf_recording *part) {
    for (size_t i = 0; i < sensors->warnings.count; i++)
        if (!jf_array_push(&part->warnings, sensors->warnings.items[i]))
            return false;
    sensors->warnings.count = 0;
    return true;
}

static bool take_card_users(jf_sensors *sensors, jf_recording *part) {
    for (size_t i = 0; i < sensors->card_users.count; i++) {
        const jf_card_user *user = &sensors->card_users.items[i];
        if (!jf_array_push(&part->gpu_users, (jf_gpu_user){user->process_id, user->sensor_name}))
            return false;
    }
    sensors->card_users.count = 0;
    return true;
}

/* Slow probes are read only when they are due, unless this is a moment that the totals rest on. */
static void read_probes(jf_sampler *sampler, bool only_if_due) {
    if (sampler->failure.status != JF_OK)
        return;
    for (size_t i = 0; i < sampler->gathered.series.count; i++) {
        const jf_probe *probe = &sampler->setup.sensors->probes.items[i];
        const int64_t before_ns = jf_now_ns();
        /* Half a period of slack keeps jitter from putting a reading off by a whole one. */
        if (only_if_due && before_ns + sampler->setup.period_ns / 2 < sampler->due_ns[i])
            continue;
        jf_recorded_series *series = &sampler->gathered.series.items[i];
        const size_t earlier_count = series->samples.count;
        if (!jf_sample_probe(probe, series))
            fail_for_memory(sampler);
        if (series->samples.count > earlier_count)
            jf_running_total_add(sampler->total, i, series->samples.items[earlier_count]);
        note_level(&sampler->levels[i], series);
        /* A vendor's library can be slow, and may not take more than a part of the sampler's time.
         */
        const int64_t rest_ns =
            JF_MIN(SLOW_READ_FACTOR * (jf_now_ns() - before_ns), LONGEST_REST_NS);
        sampler->due_ns[i] =
            before_ns + (probe->read_s > 0 ? JF_MAX((int64_t)(probe->read_s * 1e9), rest_ns) : 0);
    }
    /* Until the job ends, a reader of the file sees it run up to the last sample. */
    jf_run_info *run = &sampler->setup.run;
    if (sampler->phase <= IN_JOB)
        run->end_ns = jf_now_ns();
    if (sampler->phase == BEFORE_JOB) {
        run->idle_end_ns = run->start_ns = run->end_ns;
        /* A wall clock that is far off must not make the file unreadable. */
        const int64_t unix_ns = jf_unix_now_ns();
        run->started_unix_ns = 0 < unix_ns && unix_ns <= JF_TIME_LIMIT_NS ? unix_ns : 0;
    }
    if (sampler->phase == IN_JOB &&
        !jf_rank_finder_look(&sampler->ranks, sampler->setup.sensors, sampler->setup.channel, run,
                             &sampler->gathered))
        fail_for_memory(sampler);
    if (sampler->phase == IN_JOB) {
        jf_pause_finder_look(&sampler->pauses, run->start_ns, sampler->setup.period_ns,
                             sampler->setup.sensors);
        post_total(sampler);
    }
    jf_collector_drain(sampler->collector);
}

static void follow(void *context, jf_recording *written) {
    jf_sampler *sampler = context;
    if (sampler->keeper.waiting.count == 1)
        sampler->setup.channel->commits_done = sampler->commits_asked;
    jf_follower_take(&sampler->follower, written, sampler->job_goes_on);
}

/* Call it with the lock held. It lets go of the lock while it writes and analyses. */
static void commit(jf_sampler *sampler) {
    if (sampler->failure.status != JF_OK)
        return;
    sampler->commits_asked = sampler->setup.channel->commits_asked;
    if (sampler->commits_asked != sampler->setup.channel->commits_done)
        read_probes(sampler, false);
    jf_recording part = sampler->gathered;
    part.run = sampler->setup.run;
    sampler->gathered = (jf_recording){0};
    if (jf_list_series(sampler->setup.sensors, &sampler->gathered) &&
        take_warnings(sampler->setup.sensors, &part) &&
        take_card_users(sampler->setup.sensors, &part) &&
        jf_collector_take(sampler->collector, &part)) {
        jf_error failure;
        sampler->job_goes_on = sampler->phase == IN_JOB;
        pthread_mutex_unlock(&sampler->lock);
        const jf_status status = jf_keeper_add(&sampler->keeper, &part, &failure);
        /* No one waits for a disk that is full. */
        sampler->setup.channel->commits_done = sampler->commits_asked;
        pthread_mutex_lock(&sampler->lock);
        if (status != JF_OK)
            fail(sampler, &failure);
    } else {
        fail_for_memory(sampler);
    }
    jf_recording_free(&part);
}

static void own_up_to_cpu_time(jf_sampler *sampler, clockid_t clock, int64_t *reported_ns) {
    struct timespec used;
    if (sampler->setup.sensors->env.job_is_children || clock_gettime(clock, &used) != 0)
        return;
    sampler->setup.sensors->recorder_cpu_ns += jf_timespec_ns(used) - *reported_ns;
    *reported_ns = jf_timespec_ns(used);
}

static void *keep_reading(void *argument) {
    jf_sampler *sampler = argument;
    jf_channel *channel = sampler->setup.channel;
    const bool holds_life = jf_life_begin(&channel->recorder_life);
    int64_t cpu_ns = 0, next_ns = jf_now_ns(), commit_ns = next_ns + COMMIT_PERIOD_NS;
    pthread_mutex_lock(&sampler->lock);
    sampler->alive = true;
    pthread_cond_broadcast(&sampler->writer_wake);
    while (!sampler->stopping) {
        own_up_to_cpu_time(sampler, CLOCK_THREAD_CPUTIME_ID, &cpu_ns);
        /* An analysis can last for many readings, which must not charge it to the job. */
        if (sampler->committing)
            own_up_to_cpu_time(sampler, sampler->writer_clock, &sampler->writer_cpu_ns);
        read_probes(sampler, true);
        const int64_t now_ns = jf_now_ns();
        if (now_ns >= commit_ns || channel->commits_asked != channel->commits_done ||
            jf_follower_is_awaited(&sampler->follower, sampler->setup.run.end_ns)) {
            commit_ns = now_ns + COMMIT_PERIOD_NS;
            sampler->commit_due = true;
            pthread_cond_broadcast(&sampler->writer_wake);
        }
        /* After a late wake-up, go on from now rather than catch up in a burst. */
        next_ns = JF_MAX(next_ns + sampler->setup.period_ns, now_ns + sampler->setup.period_ns / 2);
        pthread_mutex_unlock(&sampler->lock);
        /* A plain sleep costs a good deal less than a wait on a condition. */
        for (int64_t wake_ns = now_ns; wake_ns < next_ns && !sampler->stopping;)
            jf_sleep_until(wake_ns = JF_MIN(wake_ns + LONGEST_SLEEP_NS, next_ns));
        pthread_mutex_lock(&sampler->lock);
    }
    pthread_mutex_unlock(&sampler->lock);
    if (holds_life)
        pthread_mutex_unlock(&channel->recorder_life);
    return NULL;
}

static void *keep_writing(void *argument) {
    jf_sampler *sampler = argument;
    pthread_mutex_lock(&sampler->lock);
    pthread_getcpuclockid(pthread_self(), &sampler->writer_clock);
    while (!sampler->stopping) {
        if (sampler->commit_due) {
            sampler->committing = true;
            commit(sampler);
            sampler->commit_due = sampler->committing = false;
            own_up_to_cpu_time(sampler, sampler->writer_clock, &sampler->writer_cpu_ns);
        } else {
            pthread_cond_wait(&sampler->writer_wake, &sampler->lock);
        }
    }
    pthread_mutex_unlock(&sampler->lock);
    return NULL;
}

static bool start_threads(jf_sampler *sampler) {
    /* The host program's signals must not land on our threads. */
    sigset_t all, callers;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &callers);
    sampler->reading = pthread_create(&sampler->reading_thread, NULL, keep_reading, sampler) == 0;
    sampler->writing = pthread_create(&sampler->writing_thread, NULL, keep_writing, sampler) == 0;
    pthread_sigmask(SIG_SETMASK, &callers, NULL);
    pthread_mutex_lock(&sampler->lock);
    while (sampler->reading && !sampler->alive)
        pthread_cond_wait(&sampler->writer_wake, &sampler->lock);
    pthread_mutex_unlock(&sampler->lock);
    return sampler->reading && sampler->writing;
}

static void stop_threads(jf_sampler *sampler) {
    pthread_mutex_lock(&sampler->lock);
    sampler->stopping = true;
    pthread_cond_broadcast(&sampler->writer_wake);
    pthread_mutex_unlock(&sampler->lock);
    if (sampler->reading)
        pthread_join(sampler->reading_thread, NULL);
    if (sampler->writing)
        pthread_join(sampler->writing_thread, NULL);
}

static void free_sampler(jf_sampler *sampler) {
    free(sampler->due_ns);
    free(sampler->total);
    jf_rank_finder_free(&sampler->ranks);
    jf_follower_free(&sampler->follower);
    jf_keeper_free(&sampler->keeper);
    jf_collector_free(sampler->collector);
    jf_recording_free(&sampler->gathered);
    pthread_cond_destroy(&sampler->writer_wake);
    pthread_mutex_destroy(&sampler->lock);
    free(sampler);
}

static int64_t lateness_ns(const jf_sensors *sensors) {
    const jf_sensor_info *info;
    for (size_t i = 0; (info = jf_sensors_get(sensors, i)); i++)
        if (info->kind == JF_KIND_GPU)
            return LATEST_GPU_WORK_NS;
    return LATEST_SPAN_NS;
}

jf_status jf_sampler_start(const jf_sampler_setup *setup, jf_recording *earlier,
                           jf_sampler **started, jf_error *err) {
    jf_sampler *sampler =
        calloc(1, sizeof *sampler + setup->sensors->probes.count * sizeof(jf_probe_levels));
    if (!sampler)
        return jf_fail_memory(err);
    sampler->setup = *setup;
    sampler->keeper = (jf_keeper){
        {setup->writer, setup->path, setup->max_bytes, .late_ns = lateness_ns(setup->sensors)},
        follow,
        .context = sampler};
    sampler->follower = jf_follower_make(setup->channel, setup->sensors, setup->period_ns);
    sampler->ranks = (jf_rank_finder){.own = *setup->launch, .id_suffix = setup->id_suffix};
    sampler->gathered = *earlier;
    const bool has_samples = earlier->series.count > 0;
    sampler->setup.run.idle_start_ns = has_samples ? earlier->run.start_ns : jf_now_ns();
    *earlier = (jf_recording){0};
    pthread_cond_init(&sampler->writer_wake, NULL);
    pthread_mutex_init(&sampler->lock, NULL);

    sampler->due_ns = calloc(setup->sensors->probes.count + 1, sizeof *sampler->due_ns);
    sampler->collector = jf_collector_create(setup->channel);
    const bool listed = has_samples || jf_list_series(setup->sensors, &sampler->gathered);
    sampler->total = listed ? jf_running_total_create(&sampler->gathered) : NULL;
    jf_status status =
        sampler->due_ns && sampler->collector && sampler->total ? JF_OK : jf_fail_memory(err);
    /* The channel may still show an earlier meter's figure. */
    if (status == JF_OK)
        post_total(sampler);
    if (status == JF_OK && !start_threads(sampler))
        status = jf_fail(err, JF_SYSTEM, "cannot start the sampler's threads");
    if (status != JF_OK) {
        stop_threads(sampler);
        free_sampler(sampler);
        return status;
    }
    *started = sampler;
    return JF_OK;
}

static void enter_phase(jf_sampler *sampler, job_phase phase) {
    pthread_mutex_lock(&sampler->lock);
    sampler->setup.channel->recording = phase == IN_JOB && sampler->failure.status == JF_OK;
    read_probes(sampler, false);
    sampler->phase = phase;
    if (phase == IN_JOB) {
        jf_running_total_begin(sampler->total, &sampler->setup.run);
        post_total(sampler);
    }
    pthread_mutex_unlock(&sampler->lock);
}

void jf_sampler_begin_job(jf_sampler *sampler) {
    enter_phase(sampler, IN_JOB);
}

void jf_sampler_end_job(jf_sampler *sampler) {
    enter_phase(sampler, AFTER_JOB);
}

void jf_sampler_disown_idle(jf_sampler *sampler) {
    pthread_mutex_lock(&sampler->lock);
    sampler->setup.run.idle_start_ns = sampler->setup.run.idle_end_ns;
    pthread_mutex_unlock(&sampler->lock);
}

bool jf_sampler_sees_tail(jf_sampler *sampler) {
    pthread_mutex_lock(&sampler->lock);
    const bool in_tail = jf_any_gpu_in_tail(sampler->setup.sensors, sampler->levels);
    pthread_mutex_unlock(&sampler->lock);
    return in_tail;
}

jf_status jf_sampler_finish(jf_sampler *sampler, jf_error *err) {
    stop_threads(sampler);
    pthread_mutex_lock(&sampler->lock);
    read_probes(sampler, false);
    sampler->setup.run.finished = true;
    commit(sampler);
    pthread_mutex_unlock(&sampler->lock);
    const jf_status status = sampler->failure.status != JF_OK
                                 ? jf_fail(err, sampler->failure.status,
                                           "%s; the recording ends early", sampler->failure.message)
                                 : jf_keeper_check(&sampler->keeper, &sampler->setup.run, err);
    free_sampler(sampler);
    return status;
}
