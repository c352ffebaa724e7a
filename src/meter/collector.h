/* The recorder's side of a channel: turns events into the spans, labels and counts of a recording.
 */
#ifndef JF_METER_COLLECTOR_H
#define JF_METER_COLLECTOR_H

#include "meter/channel.h"
#include "record/recording.h"

typedef struct jf_collector jf_collector;

/* Events that are already in the channel belong to an earlier meter, and are skipped. */
jf_collector *jf_collector_create(jf_channel *channel);

/* Empties the lanes, and frees those whose thread has ended. */
void jf_collector_drain(jf_collector *collector);

/* Moves all that was drained into part, whose texts then belong to the collector. Spans that are
 * still open are marked so, and come again. False with no memory. */
bool jf_collector_take(jf_collector *collector, jf_recording *part);

void jf_collector_free(jf_collector *collector);

#endif
