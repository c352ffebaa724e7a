/* What a run notes of its machine and its code, so that it can be told from others and repeated. */
#ifndef JF_RECORD_NOTES_H
#define JF_RECORD_NOTES_H

#include "record/recording.h"
#include "sensor/sensors.h"

/* Notes Jouleflow's version, the kernel, the CPUs' governors, the GPUs' names, drivers and power
 * limits, and the git commit of the script (which may be NULL) or else of the working folder. What
 * cannot be read is left out. The text lasts as long as the sensors. False with no memory. */
bool jf_run_take_notes(jf_run_info *run, jf_sensors *sensors, const char *script);

#endif
