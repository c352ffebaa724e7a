/* Which channel this process writes its spans to. */
#ifndef JF_METER_EMIT_H
#define JF_METER_EMIT_H

#include "meter/channel.h"

/* The one that was last set or inherited, else the one that the environment names, else NULL. */
jf_channel *jf_emit_channel(void);

void jf_emit_set_channel(jf_channel *channel);

#endif
