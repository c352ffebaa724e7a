/* The recorder's side of recent joules: when to analyse the end of the job, and posting them. */
#ifndef JF_METER_FOLLOWER_H
#define JF_METER_FOLLOWER_H

#include "meter/channel.h"
#include "record/latest.h"
#include "sensor/sensors.h"

typedef struct {
    jf_board *board;
    jf_latest latest;
    size_t routine_items; /* For an analysis that nobody waits for. */
    int64_t due_ns;
    jf_bulletin *bulletin;
    int64_t bulletin_due_ns; /* 0 while nobody watches. */
    bool out_of_memory;      /* It has lost a part, and posts no figures from then on. */
} jf_follower;

jf_follower jf_follower_make(jf_channel *channel, const jf_sensors *sensors, int64_t period_ns);

/* Whether somebody waits for an analysis that the samples up to this time allow. Another thread may
 * ask during jf_follower_take. */
bool jf_follower_is_awaited(const jf_follower *follower, int64_t sampled_ns);

/* Takes each part once it is committed, and may move its spans out. It analyses if that is due. */
void jf_follower_take(jf_follower *follower, jf_recording *part, bool job_goes_on);

void jf_follower_free(jf_follower *follower);

#endif
