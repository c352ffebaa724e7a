/* `run --pid`: waiting while a process that was already running is recorded. No signal is ever sent
 * to that process. */
#ifndef JF_CLI_ATTACH_H
#define JF_CLI_ATTACH_H

#include "cli/job.h"
#include "jouleflow/meter.h"

/* Waits for the first of these: the end of the load, if the job has started one; the duration,
 * unless that is 0; the end of the meter's process; a signal to stop. A load that is still running
 * is then asked to end. Returns a wait status to exit with. The meter is NULL in a warm-up. */
int attach_wait(job *load, const jf_meter *meter, double duration_s, bool is_one_of_many);

/* Waits for a load that was slow to end, and kills it after a few seconds. */
void attach_dismiss_load(job *load);

#endif
