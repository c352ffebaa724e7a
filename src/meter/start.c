/* A meter either starts a sampler, or joins the one that already records this process. */
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/options.h"
#include "base/size.h"
#include "meter/cuda/tracer.h"
#include "meter/emit.h"
#include "meter/state.h"
#include "meter/timing.h"
#include "record/identity.h"
#include "record/notes.h"
#include "record/paths.h"

static const double DEFAULT_PERIOD_S = 0.01, SHORTEST_PERIOD_S = 0.0005, LONGEST_PERIOD_S = 10;
static const double LONGEST_SETTLE_S = 86400, LONGEST_SETTLE_PERIOD_S = 0.1;

/* The report of a full recording then takes seconds, and under 2 GB. */
static const uint64_t DEFAULT_MAX_BYTES = 100000000, LEAST_MAX_BYTES = 100000;

static const char NO_CALLS_WARNING[] =
    "This process was already running, so it has totals and a timeline only. Rows per call need a "
    "restart under `jouleflow run`.";

/* Holds the id of the process in which a thread is starting a meter. Unlike a mutex, it cannot stay
 * locked in a forked child. */
static _Atomic pid_t starting_in;

static jf_status check_required(const jf_sensors *sensors, unsigned kinds, jf_error *err) {
    for (int kind = 0; kind < JF_KIND_COUNT; kind++)
        if (kinds >> kind & 1 && !jf_sensors_measure(sensors, (jf_sensor_kind)kind))
            return jf_fail(err, JF_UNAVAILABLE,
                           "%s %s sensor is required, and none can be read; "
                           "`jouleflow sensors` says why",
                           kind == JF_KIND_OTHER ? "an" : "a",
                           jf_sensor_kind_name((jf_sensor_kind)kind));
    return JF_OK;
}

static bool has_real_sensor(const jf_sensors *sensors) {
    const jf_sensor_info *info;
    for (size_t i = 0; (info = jf_sensors_get(sensors, i)); i++)
        if (!info->estimated)
            return true;
    return false;
}

static bool has_nvidia_gpu(const jf_sensors *sensors) {
    const jf_sensor_info *info;
    for (size_t i = 0; (info = jf_sensors_get(sensors, i)); i++)
        if (info->in_total && strcmp(info->source, "nvml") == 0)
            return true;
    return false;
}

jf_status jf_meter_check_path(const char *path, jf_error *err) {
    jf_channel *channel = jf_emit_channel();
    char absolute_path[PATH_MAX];
    if (jf_channel_is_recording(channel) && realpath(path, absolute_path) &&
        strncmp(absolute_path, channel->recording_path, PATH_MAX) == 0)
        return jf_fail(
            err, JF_BAD_ARGUMENT,
            "%s is the recording that already measures this process; choose another name", path);
    return JF_OK;
}

static jf_status settle(jf_meter *meter, const jf_meter_options *options, double period_s,
                        jf_error *err) {
    const jf_ticker ticker = {options->progress, options->progress_context, jf_now_ns(),
                              options->settle_s};
    meter->watch =
        (jf_watch){.sensors = meter->sensors,
                   .period_ns = (int64_t)(fmin(period_s, LONGEST_SETTLE_PERIOD_S) * 1e9)};
    JF_TRY(
        jf_settle(&meter->watch, meter->calibration.idle_celsius, &ticker, &meter->settling, err));
    meter->run.settle_s = meter->settling.seconds;
    meter->run.settled = meter->settling.met;
    meter->run.started_unix_s = time(NULL);
    /* The analysis expects a series to keep one pace. */
    if (!meter->settling.met || period_s > LONGEST_SETTLE_PERIOD_S)
        jf_watch_free(&meter->watch);
    return JF_OK;
}

static jf_status start_sampler(jf_meter *meter, double period_s, uint64_t max_bytes,
                               jf_error *err) {
    /* A channel cannot be unmapped, so later meters of a process take over the first one's, until
     * the jobs before them have used up half of its room for names. */
    if (!meter->channel || meter->channel->recorder_id != getpid() ||
        jf_life_goes_on(&meter->channel->recorder_life) ||
        meter->channel->text_used_bytes > JF_CHANNEL_TEXT_BYTES / 2)
        JF_TRY(jf_channel_create(&meter->channel, err));
    memcpy(meter->channel->recording_path, meter->path, PATH_MAX);
    jf_emit_set_channel(meter->channel);
    const jf_sampler_setup setup = {meter->sensors,
                                    meter->channel,
                                    meter->writer,
                                    meter->run,
                                    (int64_t)(period_s * 1e9),
                                    &meter->launch,
                                    meter->id_suffix,
                                    meter->path,
                                    (int64_t)JF_MIN(max_bytes, INT64_MAX)};
    const bool has_idle_stretch = meter->watch.seen.series.count > 0;
    if (!jf_meter_add_warnings(meter, &meter->watch.seen))
        return jf_fail_memory(err);
    const double idle_s = has_idle_stretch ? 0 : jf_idle_wait_s(meter->sensors, period_s);
    jf_peers_arrive(&meter->peers, meter->channel, idle_s > 0 ? JF_PEER_WAIT_S : 0);
    JF_TRY(jf_sampler_start(&setup, &meter->watch.seen, &meter->sampler, err));
    meter->traces_gpus =
        !meter->sensors->env.job_is_children && has_nvidia_gpu(meter->sensors) && jf_tracer_start();
    jf_pause_s(idle_s);
    const bool was_idle = jf_peers_finish_idling(&meter->peers, idle_s + JF_PEER_WAIT_S);
    jf_sampler_begin_job(meter->sampler);
    if (!was_idle && !has_idle_stretch)
        jf_sampler_disown_idle(meter->sampler);
    jf_peers_reach(&meter->peers, JF_PEER_BEGUN, JF_PEER_WAIT_S);
    jf_emit_scripts();
    return JF_OK;
}

static jf_status open_sensors(jf_meter *meter, const jf_meter_options *options, jf_error *err) {
    jf_sensor_env env = jf_sensor_env_default();
    env.process_id = options->process_id == getpid() ? 0 : options->process_id;
    env.job_is_children = options->job_is_children || env.process_id;
    env.gpus = options->gpus;
    if (env.process_id && jf_channel_is_recording(jf_emit_channel()))
        return jf_fail(err, JF_BAD_ARGUMENT,
                       "cannot record process %d from inside another recording", env.process_id);
    if (env.process_id)
        JF_TRY(jf_process_find(env.procfs_root, env.process_id, &meter->process, err));
    JF_TRY(jf_sensors_open_in(&env, &meter->sensors, err));
    if (env.process_id)
        jf_sensors_warn(meter->sensors, NO_CALLS_WARNING);
    return JF_OK;
}

static jf_status describe_run(jf_meter *meter, const jf_meter_options *options, jf_error *err) {
    jf_sensors *sensors = meter->sensors;
    meter->run = (jf_run_info){
        .program = jf_sensors_text(sensors, "%s",
                                   options->program ? options->program : meter->process.name),
        .rest_name = jf_sensors_text(sensors, "%s",
                                     options->rest_name        ? options->rest_name
                                     : sensors->env.process_id ? "(process)"
                                                               : "(program)"),
        .study = meter->place.study,
        .parameters = meter->place.parameters,
        .label = jf_sensors_text(sensors, "%s", options->label ? options->label : ""),
        .cpu = sensors->cpu,
        .process_id = sensors->env.process_id,
        .calibrated_unix_s = meter->calibration.unix_s,
    };
    if (!options->ignores_launcher)
        jf_launch_read(&meter->launch);
    if (meter->place.writer)
        snprintf(meter->id_suffix, sizeof meter->id_suffix, "#%" PRId64,
                 jf_writer_run_number(meter->writer));
    bool ok = jf_run_identify(&meter->run, &sensors->arena);
    meter->own_job_id = meter->run.job_id;
    ok = ok && jf_run_place(&meter->run, &meter->launch, meter->id_suffix, &sensors->arena) &&
         jf_run_take_notes(&meter->run, sensors, options->script);
    return ok && !sensors->out_of_memory ? JF_OK : jf_fail_memory(err);
}

static bool create_elsewhere(jf_meter *meter, const char *wanted_path) {
    jf_arena *arena = &meter->sensors->arena;
    const char *parent = secure_getenv("TMPDIR");
    char *folder =
        jf_arena_printf(arena, "%s/jouleflow-XXXXXX", parent && *parent ? parent : P_tmpdir);
    if (!folder || !mkdtemp(folder))
        return false;
    const char *path = jf_arena_printf(arena, "%s/%s", folder, basename(wanted_path));
    if (path && jf_writer_create(path, &meter->writer, NULL) == JF_OK)
        return true;
    rmdir(folder);
    return false;
}

static jf_status create_writer(jf_meter *meter, const char *path, const jf_meter_options *options,
                               jf_error *err) {
    jf_arena *arena = &meter->sensors->arena;
    const char *tag = jf_recorder_tag(&meter->launch, options->is_one_of_many_nodes, arena);
    const char *tagged_path = tag ? jf_path_insert(arena, path, tag) : NULL;
    if (!tagged_path)
        return jf_fail_memory(err);
    JF_TRY(jf_meter_check_path(tagged_path, err));
    jf_error why;
    const jf_status status =
        jf_writer_create_tagged(path, tag, meter->launch.segment > 0, &meter->writer, &why);
    if (status == JF_OK)
        return JF_OK;
    /* A folder that is not there is a slip, but one that is full or read-only is no reason to lose
     * the job. */
    const bool is_refused = status == JF_SYSTEM && jf_path_can_exist(tagged_path);
    if (!is_refused || !create_elsewhere(meter, tagged_path))
        return jf_fail(err, status == JF_SYSTEM && !is_refused ? JF_BAD_ARGUMENT : status, "%s",
                       why.message);
    jf_line_append(meter->trouble, "The recording was made in %s instead (%s).",
                   jf_writer_path(meter->writer), why.message);
    return JF_OK;
}

static jf_status start(jf_meter *meter, const char *path, const jf_meter_options *options,
                       jf_error *err) {
    const double period_s = options->period_s ? options->period_s : DEFAULT_PERIOD_S;
    if (!(SHORTEST_PERIOD_S <= period_s && period_s <= LONGEST_PERIOD_S))
        return jf_fail(err, JF_BAD_ARGUMENT, "the period is %g s, and must be from %g to %g s",
                       period_s, SHORTEST_PERIOD_S, LONGEST_PERIOD_S);
    if (!(0 <= options->settle_s && options->settle_s <= LONGEST_SETTLE_S))
        return jf_fail(err, JF_BAD_ARGUMENT, "the time to settle is %g s; it must be from 0 to %g",
                       options->settle_s, LONGEST_SETTLE_S);
    const uint64_t max_bytes = options->max_bytes ? options->max_bytes : DEFAULT_MAX_BYTES;
    if (max_bytes < LEAST_MAX_BYTES)
        return jf_fail(err, JF_BAD_ARGUMENT,
                       "the size limit is %" PRIu64 " bytes, and must be at least %" PRIu64,
                       max_bytes, LEAST_MAX_BYTES);
    if (options->label && strpbrk(options->label, "\r\n"))
        return jf_fail(err, JF_BAD_ARGUMENT, "a label must be one line");
    JF_TRY(open_sensors(meter, options, err));
    JF_TRY(check_required(meter->sensors, options->required_kinds, err));
    if (has_real_sensor(meter->sensors) && !options->ignore_calibration)
        jf_calibration_apply(meter->sensors, &meter->calibration);
    JF_TRY(describe_run(meter, options, err));

    meter->channel = jf_emit_channel();
    meter->has_joined = jf_channel_is_recording(meter->channel);
    if (!meter->writer)
        JF_TRY(create_writer(meter, path, options, err));
    if (!realpath(jf_writer_path(meter->writer), meter->path))
        return jf_fail_errno(err, "cannot find %s", path);
    if (!meter->has_joined)
        jf_peers_open(&meter->peers, &meter->launch, &meter->run, meter->sensors);
    if (options->settle_s > 0)
        JF_TRY(settle(meter, options, period_s, err));
    if (meter->has_joined) {
        (void)jf_meter_await_commit(meter->channel);
        meter->run.start_ns = jf_now_ns();
        jf_odometer_read(&meter->channel->odometer, &meter->energy_before);
    } else {
        JF_TRY(start_sampler(meter, period_s, max_bytes, err));
    }
    char address[JF_CHANNEL_ADDRESS_BYTES];
    jf_channel_address(meter->channel, address);
    snprintf(meter->environment, sizeof meter->environment, JF_CHANNEL_VARIABLE "=%s", address);
    snprintf(meter->energy_environment, sizeof meter->energy_environment,
             JF_ODOMETER_VARIABLE "=%s", address);
    meter->running = true;
    return JF_OK;
}

jf_status jf_meter_start_in(const char *path, const jf_study_place *place,
                            const jf_meter_options *given, jf_meter **started, jf_error *err) {
    jf_meter_options options;
    JF_TRY(jf_options_copy(&options, sizeof options, given, err));
    if (!path || !*path)
        return jf_fail(err, JF_BAD_ARGUMENT, "a meter needs the path of its recording");
    jf_meter *meter = calloc(1, sizeof *meter);
    if (!meter)
        return jf_fail_memory(err);
    meter->owner_id = getpid();
    meter->place = *place;
    meter->writer = place->writer;
    while (atomic_exchange(&starting_in, meter->owner_id) == meter->owner_id)
        jf_pause_s(0.001);
    const jf_status status = start(meter, path, &options, err);
    starting_in = 0;
    if (status == JF_OK)
        *started = meter;
    else
        jf_meter_discard(meter);
    return status;
}

jf_status jf_meter_start(const char *path, const jf_meter_options *options, jf_meter **started,
                         jf_error *err) {
    return jf_meter_start_in(path, &(jf_study_place){0}, options, started, err);
}
