/* The joules of a job so far, for its own log. */
#ifndef JOULEFLOW_ENERGY_H
#define JOULEFLOW_ENERGY_H

#include "jouleflow/meter.h"

/* Sums over the sensors in the total, as of their latest readings. The joules never fall. */
typedef struct {
    double seconds; /* Since the start. */
    double joules;
    double net_joules; /* Above idle, and so it can fall a little. NaN if idle power is unknown. */
    double joules_by_kind[JF_KIND_OTHER + 1]; /* NaN for a kind that is not in the total. */
    bool estimated;                           /* Some part is an estimate. */
} jf_energy_so_far;

/* From the start of the recording that measures this process: `jouleflow run`, or the outermost
 * meter. False if there is none. It never blocks, and any thread or process of the job may ask. */
JF_API bool jf_energy_get(jf_energy_so_far *energy);

/* From the start of this meter, which differs where it has joined another. False once it stops. */
JF_API bool jf_meter_energy(const jf_meter *meter, jf_energy_so_far *energy);

/* With this "NAME=VALUE" in its environment, a child that execs can call jf_energy_get, but records
 * no spans. One that has jf_meter_environment does not need it. */
JF_API const char *jf_meter_energy_environment(const jf_meter *meter);

#endif
