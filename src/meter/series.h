/* The measured side of jouleflow/series.h. */
#ifndef JF_METER_SERIES_H
#define JF_METER_SERIES_H

#include "meter/channel.h"

/* Asks for an analysis that reaches a time in the past, and waits a few seconds at most. */
void jf_await_recent_joules(jf_channel *channel, int64_t until_ns);

#endif
