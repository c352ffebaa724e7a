/* When the job was waiting for data. */
#ifndef JF_ANALYSIS_FINDINGS_DATA_WAITS_H
#define JF_ANALYSIS_FINDINGS_DATA_WAITS_H

#include "analysis/findings/inspection.h"

typedef struct {
    jf_stretches stretches; /* Joined. */
    double seconds;
    const char *name; /* Of the phase or call that holds the most of them. */
} jf_data_waits;

/* False with no memory; free the stretches even then. */
bool jf_find_data_waits(const jf_inspection *run, jf_data_waits *waits);

#endif
