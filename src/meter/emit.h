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

/* Empty for what is no label. */
const char *jf_emit_label_name(jf_label label);

#endif
