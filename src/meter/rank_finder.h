/* Finds the ranks of a launcher that runs inside the job, as in `jouleflow run -- torchrun`. It
 * reads their environments from outside, so they may be in any language. */
#ifndef JF_METER_RANK_FINDER_H
#define JF_METER_RANK_FINDER_H

#include "meter/channel.h"
#include "record/launch.h"
#include "record/recording.h"
#include "sensor/sensors.h"

typedef struct {
    pid_t id;
    bool is_rank, is_present;
    int64_t found_ns, due_ns;
} jf_watched_process;

typedef struct {
    jf_launch own;
    const char *id_suffix; /* What follows the launcher's in the run's job id. */
    bool has_found_any;
    int64_t due_ns;
    JF_ARRAY(jf_watched_process) processes;
} jf_rank_finder;

/* Adds new ranks to the part, and tells the run of their launcher. False with no memory. */
bool jf_rank_finder_look(jf_rank_finder *finder, jf_sensors *sensors, const jf_channel *channel,
                         jf_run_info *run, jf_recording *part);

void jf_rank_finder_free(jf_rank_finder *finder);

#endif
