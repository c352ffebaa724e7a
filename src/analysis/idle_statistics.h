/* How steady a sensor's power was while nothing ran. */
#ifndef JF_ANALYSIS_IDLE_STATISTICS_H
#define JF_ANALYSIS_IDLE_STATISTICS_H

#include "analysis/readings/readings.h"
#include "analysis/timeline.h"
#include "jouleflow/report.h"

/* From the stretch before the job; or, for an import that has none, from its time with no span. */
void jf_idle_statistics_find(const jf_recording *recording, const jf_timeline *timeline,
                             const jf_series *series, const jf_readings *readings,
                             jf_idle_statistics *statistics);

#endif
