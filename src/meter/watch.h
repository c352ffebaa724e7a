/* Reading the sensors into memory, on the calling thread. */
#ifndef JF_METER_WATCH_H
#define JF_METER_WATCH_H

#include "base/ticker.h"
#include "record/recording.h"
#include "sensor/sensors.h"

/* Set the first three fields and zero the rest. No sampler may be reading the same sensors. */
typedef struct {
    const jf_sensors *sensors;
    int64_t period_ns;
    bool heeds_signals; /* Gives up when a handler runs, so that the program can act on Ctrl-C. */
    jf_recording seen;  /* A series for each probe, from run.start_ns to run.end_ns. */
    int64_t *due_ns;
} jf_watch;

/* Goes on reading for this long. */
jf_status jf_watch_read(jf_watch *watch, int64_t duration_ns, jf_error *err);

/* The same, and shows the text as its progress. */
jf_status jf_watch_show(jf_watch *watch, double seconds, const jf_ticker *ticker, const char *text,
                        jf_error *err);

void jf_watch_forget_before(jf_watch *watch, int64_t time_ns);
void jf_watch_free(jf_watch *watch);

/* Adds an empty series for each probe. False with no memory. */
bool jf_list_series(const jf_sensors *sensors, jf_recording *recording);

/* Adds a sample to the series, unless the read fails. False with no memory. */
bool jf_sample_probe(const jf_probe *probe, jf_recorded_series *series);

/* Not cut short by signals. */
void jf_sleep_until(int64_t time_ns);

#endif
