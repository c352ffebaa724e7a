/* The energy of calls that ran alone, between a wait for a steady machine and a watch of the tail.
 */
#ifndef JF_ANALYSIS_ISOLATION_H
#define JF_ANALYSIS_ISOLATION_H

#include "analysis/readings/readings.h"
#include "analysis/summary.h"

/* The spans that end just as an isolated call begins, and begin just as it ends. */
#define JF_SETTLING_NAME "(settling)"
#define JF_TAIL_NAME "(tail)"

/* The resting power is the mean of this last part of the wait, judged in this many batches. */
enum { JF_RESTING_WINDOW_S = 4, JF_RESTING_BATCHES = 8 };

/* The most power that still counts as rest, from the mean and the deviation of those batches. */
double jf_most_resting_watts(double mean_watts, double deviation_watts);

/* Adds a sensor's share to each isolated call of a run's summary, and lists the calls if this is
 * the first sensor. The scale of an estimate is in doubt by this factor, which is otherwise 1.
 * False with no memory. */
bool jf_add_isolated_calls(const jf_recording *recording, const jf_readings *readings,
                           double scale_doubt, jf_report *summary);

/* Gives a report the means for each name, over the isolated calls of all its runs. False with no
 * memory. */
bool jf_average_isolated_calls(jf_report *report);

#endif
