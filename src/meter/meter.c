/* A meter that has started: what it tells, and its end. */
#include "meter/meter.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "analysis/summary.h"
#include "base/size.h"
#include "meter/cuda/tracer.h"
#include "meter/series.h"
#include "meter/state.h"
#include "meter/timing.h"
#include "record/reader.h"
#include "record/run_list.h"
#include "report/summary_tables.h"

/* A GPU's tail can last far longer, but so would the user's wait. */
static const double LONGEST_TAIL_S = 5;
enum { TAIL_POLLS = 50 };

/* A job waits this long for the recorder that its meter has joined. */
static const int64_t LONGEST_COMMIT_WAIT_NS = 5 * JF_NS_PER_S;

bool jf_meter_await_commit(jf_channel *channel) {
    const uint64_t ticket = ++channel->commits_asked;
    const int64_t deadline_ns = jf_now_ns() + LONGEST_COMMIT_WAIT_NS;
    while (channel->commits_done < ticket && jf_channel_is_recording(channel)) {
        if (channel->commits_done < channel->commit_overdue)
            return false;
        if (jf_now_ns() > deadline_ns)
            channel->commit_overdue = ticket;
        jf_pause_s(0.001);
    }
    return true;
}

bool jf_meter_add_warnings(const jf_meter *meter, jf_recording *part) {
    const char *const warnings[] = {
        meter->calibration.warning, meter->settling.warning, meter->trouble,
        meter->has_joined && meter->sensors->env.gpus
            ? "This meter joined another recording, so the GPUs are the ones that that chose."
            : ""};
    for (size_t i = 0; i < JF_COUNT_OF(warnings); i++)
        if (*warnings[i] && !jf_array_push(&part->warnings, warnings[i]))
            return false;
    return true;
}

static jf_status finish_sampler(jf_meter *meter, double wait_s, jf_error *err) {
    jf_sampler *sampler = meter->sampler;
    meter->sampler = NULL;
    jf_sampler_end_job(sampler);
    jf_pause_s(wait_s);
    jf_tracer_catch_up();
    if (meter->traces_gpus)
        jf_tracer_stop();
    for (int poll = 0; wait_s > 0 && poll < TAIL_POLLS && jf_sampler_sees_tail(sampler); poll++)
        jf_pause_s(LONGEST_TAIL_S / TAIL_POLLS);
    return jf_sampler_finish(sampler, err);
}

/* A forked child has a copy without the threads, and must leave the parent's file alone. */
static bool is_ours(const jf_meter *meter) {
    return meter && meter->owner_id == getpid();
}

static void release(jf_meter *meter) {
    jf_peers_reach(&meter->peers, JF_PEER_ENDED, 0);
    jf_watch_free(&meter->watch);
    jf_sensors_free(meter->sensors);
    free(meter);
}

void jf_meter_discard(jf_meter *meter) {
    if (!is_ours(meter))
        return;
    if (meter->sampler)
        finish_sampler(meter, 0, NULL);
    if (!meter->place.writer)
        jf_writer_discard(meter->writer);
    release(meter);
}

const char *jf_meter_environment(const jf_meter *meter) {
    return meter->environment;
}

const char *jf_meter_energy_environment(const jf_meter *meter) {
    return meter->energy_environment;
}

bool jf_meter_energy(const jf_meter *meter, jf_energy_so_far *energy) {
    if (!meter || !meter->running || !jf_channel_is_recording(meter->channel) ||
        !jf_odometer_read(&meter->channel->odometer, energy))
        return false;
    jf_energy_subtract(energy, &meter->energy_before);
    return true;
}

bool jf_meter_process_has_ended(const jf_meter *meter) {
    const jf_sensor_env *env = &meter->sensors->env;
    return env->process_id &&
           jf_process_has_ended(env->procfs_root, env->process_id, meter->process.start_ticks);
}

const char *jf_meter_path(const jf_meter *meter) {
    return jf_writer_path(meter->writer);
}

const char *jf_meter_trouble(const jf_meter *meter) {
    return *meter->trouble ? meter->trouble : NULL;
}

const char *jf_meter_earlier_path(const jf_meter *meter) {
    return jf_writer_earlier_path(meter->writer);
}

static jf_status copy_own_stretch(jf_meter *meter, jf_error *err) {
    const jf_window window = {meter->run.start_ns, jf_now_ns()};
    jf_pause_s(jf_sensor_lag_s(meter->sensors));
    jf_tracer_catch_up();
    if (!jf_meter_await_commit(meter->channel))
        return jf_fail(err, JF_SYSTEM, "the recorder that this meter joined is stopped or held up");
    if (meter->channel->board.followed)
        jf_await_recent_joules(meter->channel, window.end_ns);
    char source[PATH_MAX];
    snprintf(source, sizeof source, "%.*s", PATH_MAX - 1, meter->channel->recording_path);
    jf_recording stretch;
    jf_status status = jf_recording_load(source, JF_LAST_RUN, &window, &stretch, err);
    if (status == JF_OK && stretch.run.end_ns < window.start_ns)
        status = jf_fail(err, JF_SYSTEM, "%s, which this meter joined, ends before it", source);
    if (status == JF_OK) {
        /* Inside torchrun, say, each rank's stretch holds the whole node, and must not be added to
         * another's. */
        const bool holds_others = stretch.process_ranks.count > 0 && meter->launch.place.launcher;
        stretch.run.job_id = holds_others ? meter->own_job_id : meter->run.job_id;
        stretch.run.study = meter->run.study;
        stretch.run.parameters = meter->run.parameters;
        stretch.run.label = meter->run.label;
        stretch.run.program = meter->run.program;
        stretch.run.rest_name = meter->run.rest_name;
        stretch.run.settle_s = meter->run.settle_s;
        stretch.run.settled = meter->run.settled;
        status = jf_meter_add_warnings(meter, &stretch)
                     ? jf_writer_append(meter->writer, &stretch, err)
                     : jf_fail_memory(err);
    }
    jf_recording_free(&stretch);
    return status;
}

void jf_meter_note_failure(jf_meter *meter) {
    meter->job_failed = true;
}

static jf_status complete_file(jf_meter *meter, jf_error *err) {
    JF_TRY(meter->sampler ? finish_sampler(meter, jf_sensor_lag_s(meter->sensors), err)
                          : copy_own_stretch(meter, err));
    return meter->job_failed ? jf_writer_note(meter->writer, JF_OUTCOME_KEY, JF_OUTCOME_FAILED, err)
                             : JF_OK;
}

/* What did reach the file is still worth a report. */
static jf_status report_on_file(jf_meter *meter, jf_error failure, jf_report **result,
                                jf_error *err) {
    jf_report *report;
    const jf_status status = jf_report_open(meter->path, NULL, &report, err);
    if (status != JF_OK)
        return failure.status == JF_OK ? status
                                       : jf_fail(err, failure.status, "%s", failure.message);
    if (failure.status == JF_OK && jf_report_store_summary(report, meter->path, &failure) != JF_OK)
        jf_error_prefix(&failure, "it lacks only its summary tables");
    if (failure.status != JF_OK) {
        *meter->trouble = '\0';
        jf_line_append(meter->trouble, "The recording could not be completed (%s).",
                       failure.message);
        jf_report_warn(report, "%s", meter->trouble);
    }
    if (result) {
        *result = report;
        return JF_OK;
    }
    jf_report_free(report);
    return failure.status == JF_OK ? JF_OK : jf_fail(err, failure.status, "%s", failure.message);
}

jf_status jf_meter_stop(jf_meter *meter, jf_report **result, jf_error *err) {
    if (!is_ours(meter))
        return jf_fail(err, JF_BAD_ARGUMENT, "only the process that started a meter can stop it");
    if (!meter->running)
        return jf_fail(err, JF_BAD_ARGUMENT, "the meter has already stopped");
    if (jf_meter_process_has_ended(meter))
        jf_warn("The process ended while it was being recorded.");
    meter->running = false;
    if (meter->place.writer)
        return complete_file(meter, err);
    jf_error failure;
    failure.status = complete_file(meter, &failure);
    return report_on_file(meter, failure, result, err);
}

void jf_meter_await_node(jf_meter *meter) {
    jf_peers_reach(&meter->peers, JF_PEER_ENDED, JF_PEER_WAIT_S);
}

void jf_meter_free(jf_meter *meter) {
    if (!is_ours(meter))
        return;
    if (meter->running)
        jf_meter_stop(meter, NULL, NULL);
    if (!meter->place.writer)
        jf_writer_free(meter->writer);
    release(meter);
}
