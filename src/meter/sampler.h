/* Two threads: one reads the sensors and drains the channel on time, and one commits what it has
 * gathered, however long the disk takes, and finds recent joules. */
#ifndef JF_METER_SAMPLER_H
#define JF_METER_SAMPLER_H

#include "meter/channel.h"
#include "record/launch.h"
#include "record/writer.h"
#include "sensor/sensors.h"

typedef struct jf_sampler jf_sampler;

/* All of it is borrowed until jf_sampler_finish. */
typedef struct {
    jf_sensors *sensors;
    jf_channel *channel;
    jf_writer *writer;
    jf_run_info run; /* The sampler fills in the times. */
    int64_t period_ns;
    const jf_launch *launch;
    const char *id_suffix; /* What follows a launcher's job id in this run's. */
    const char *path;      /* The writer's, but absolute. */
    int64_t max_bytes;
} jf_sampler_setup;

/* The time from here to jf_sampler_begin_job is the idle stretch. The sampler takes over what
 * earlier holds: warnings and, if it lists the series, samples that extend the idle stretch back to
 * its run.start_ns. */
jf_status jf_sampler_start(const jf_sampler_setup *setup, jf_recording *earlier,
                           jf_sampler **started, jf_error *err);

/* Spans are recorded between these two. */
void jf_sampler_begin_job(jf_sampler *sampler);
void jf_sampler_end_job(jf_sampler *sampler);

/* Once the job has begun: the stretch before it was not idle after all. */
void jf_sampler_disown_idle(jf_sampler *sampler);

/* Whether a GPU is still coming to rest. */
bool jf_sampler_sees_tail(jf_sampler *sampler);

/* Takes a last reading, commits it, and frees the sampler. Fails if the file lacks its end. */
jf_status jf_sampler_finish(jf_sampler *sampler, jf_error *err);

#endif
