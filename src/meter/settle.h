/* The wait for a steady machine. */
#ifndef JF_METER_SETTLE_H
#define JF_METER_SETTLE_H

#include "base/line.h"
#include "meter/watch.h"

typedef struct {
    bool met;
    double seconds;
    jf_line warning; /* For the report; empty if there is nothing to add. */
} jf_settling;

/* Watches until the machine is steady, or up to the ticker's limit, which is no failure. If it was
 * met, the watch is left with the steady stretch alone. idle_celsius is as in steadiness.h. */
jf_status jf_settle(jf_watch *watch, const double *idle_celsius, const jf_ticker *ticker,
                    jf_settling *settling, jf_error *err);

#endif
