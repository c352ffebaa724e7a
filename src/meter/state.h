/* What the start and the end of a meter share. */
#ifndef JF_METER_STATE_H
#define JF_METER_STATE_H

#include "base/clock.h"
#include "base/line.h"
#include "meter/calibration_file.h"
#include "meter/meter.h"
#include "meter/peers.h"
#include "meter/sampler.h"
#include "meter/settle.h"
#include "sensor/process.h"

/* For the node's other ranks, at each step that they take together. */
#define JF_PEER_WAIT_S 3.0

struct jf_meter {
    pid_t owner_id;
    bool job_failed, running, has_joined, traces_gpus;
    char path[PATH_MAX]; /* Absolute, since the job may change its working folder. */
    char environment[sizeof JF_CHANNEL_VARIABLE + JF_CHANNEL_ADDRESS_BYTES];
    char energy_environment[sizeof JF_ODOMETER_VARIABLE + JF_CHANNEL_ADDRESS_BYTES];
    jf_process_status process;      /* Of the option process_id. */
    jf_energy_so_far energy_before; /* Of the recording that it has joined. */
    jf_run_info run;
    jf_sensors *sensors;
    jf_channel *channel;
    jf_study_place place; /* Zeroed unless the writer is a study's. */
    jf_writer *writer;
    jf_sampler *sampler; /* NULL if it has joined another. */
    jf_applied_calibration calibration;
    jf_watch watch; /* The steady stretch, until the sampler takes it over. */
    jf_settling settling;
    jf_launch launch;
    char id_suffix[24];
    const char *own_job_id; /* Not the launcher's. */
    jf_peers peers;
    jf_line trouble;
};

static inline void jf_pause_s(double seconds) {
    jf_sleep_until(jf_now_ns() + (int64_t)(seconds * 1e9));
}

/* Returns once the recorder has committed all that came before, or has ended. False if it is held
 * up, after which no meter waits for it until it has caught up. */
bool jf_meter_await_commit(jf_channel *channel);

/* Those from before the job. False with no memory. */
bool jf_meter_add_warnings(const jf_meter *meter, jf_recording *part);

#endif
