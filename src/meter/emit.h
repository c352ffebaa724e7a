/* Which channel this process writes its spans to. */
#ifndef JF_METER_EMIT_H
#define JF_METER_EMIT_H

#include "jouleflow/span.h"
#include "meter/channel.h"

/* The one that was last set or inherited, else the one that the environment names, else NULL. */
jf_channel *jf_emit_channel(void);

void jf_emit_set_channel(jf_channel *channel);

/* jf_span_next, without the waits of isolation. */
jf_span jf_emit_next(jf_span span, jf_label label);

/* The same, but with the wait for a GPU under `--sync`. */
jf_span jf_emit_mark(jf_span span, jf_label label);

/* Empty for what is no label. A label's type and site follow its name, each terminated. */
const char *jf_emit_label_name(jf_label label);

/* What stands for a label in an event; 0 if the channel has no room for it. */
uint32_t jf_emit_label_offset(jf_channel *channel, jf_label label);

/* Writes all of the events, even outside the job, or none if this thread's lane has no room. */
bool jf_emit_together(jf_channel *channel, const jf_event *events, uint32_t count);

/* Tells a new recording of the scripts that were noted before it began. */
void jf_emit_scripts(void);

#endif
