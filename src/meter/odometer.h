/* The part of a channel in which the recorder posts the job's joules so far. */
#ifndef JF_METER_ODOMETER_H
#define JF_METER_ODOMETER_H

#include <stdatomic.h>

#include "jouleflow/energy.h"

#define JF_ODOMETER_VARIABLE "JOULEFLOW_ENERGY"

typedef struct {
    _Atomic uint64_t edition;
    _Atomic uint64_t sheets[2 * (sizeof(jf_energy_so_far) / sizeof(uint64_t))];
} jf_odometer;

/* Joules that are NaN say that there is no figure. */
void jf_odometer_post(jf_odometer *odometer, const jf_energy_so_far *energy);

bool jf_odometer_read(const jf_odometer *odometer, jf_energy_so_far *energy);

/* Takes off what an earlier reading showed. */
void jf_energy_subtract(jf_energy_so_far *energy, const jf_energy_so_far *earlier);

#endif
