/* Whether a machine has come to rest, from its readings so far. */
#ifndef JF_ANALYSIS_MACHINE_STEADINESS_H
#define JF_ANALYSIS_MACHINE_STEADINESS_H

#include "base/line.h"
#include "record/recording.h"

/* Older samples make no difference to the judgement. */
#define JF_STEADINESS_MEMORY_NS INT64_C(30000000000)

typedef enum {
    JF_UNSTEADY,
    JF_STEADY,
    JF_STEADY_CPU_USE, /* Steady, but no sensor gives power, so CPU use stood in for it. */
    JF_NOTHING_TO_JUDGE,
} jf_steady_state;

typedef struct {
    jf_steady_state state;
    int64_t since_ns; /* Where the steady stretch starts. */
    jf_line reason;   /* If unsteady, such as "cpu0 is falling by 2.1 W in 4 s". */
} jf_steadiness;

/* The machine has been watched from run.start_ns to run.end_ns. A series with a calibrated idle
 * power, or with an entry of idle_celsius that is not NaN, must also be back near it. idle_celsius
 * has one entry for each series, or is NULL. False with no memory. */
bool jf_steadiness_judge(const jf_recording *watched, const double *idle_celsius,
                         jf_steadiness *steadiness);

#endif
