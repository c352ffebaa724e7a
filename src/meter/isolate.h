/* Isolating chosen calls: a wait for a steady machine before each, and a watch of its tail after.
 */
#ifndef JF_METER_ISOLATE_H
#define JF_METER_ISOLATE_H

#include "jouleflow/span.h"

/* Reads the JOULEFLOW_ISOLATE variables, once for a process. Whether they choose any call. */
bool jf_isolate_configure(void);

/* jf_span_next, with the waits around a chosen call. */
jf_span jf_isolate_next(jf_span span, jf_label label);

#endif
