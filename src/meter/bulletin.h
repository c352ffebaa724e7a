/* The part of a channel in which the recorder posts the costliest calls, while somebody watches. */
#ifndef JF_METER_BULLETIN_H
#define JF_METER_BULLETIN_H

#include <stdatomic.h>

#include "analysis/live/costliest.h"

typedef struct {
    /* Watchers keep putting this off, so the recorder's work ends even if they are killed. */
    _Atomic int64_t watched_until_ns;
    _Atomic int64_t begun_ns; /* Tells apart the jobs that use one channel in turn. */
    _Atomic uint64_t edition;
    _Atomic uint64_t sheets[2 * (sizeof(jf_costliest) / sizeof(uint64_t))];
} jf_bulletin;

/* For the start of a job. */
void jf_bulletin_begin(jf_bulletin *bulletin);

/* NULL takes the figures down. */
void jf_bulletin_post(jf_bulletin *bulletin, const jf_costliest *costliest);

void jf_bulletin_read(const jf_bulletin *bulletin, jf_costliest *costliest);

#endif
