/* What a report's data suggests trying next. See docs/measuring/findings.md. */
#ifndef JOULEFLOW_FINDINGS_H
#define JOULEFLOW_FINDINGS_H

#include "jouleflow/report.h"

/* Later releases may add kinds, and fields at the end. */
typedef struct {
    const char *kind; /* "idle_gpu", "spinning", "throttling", "growth" or "straggler". */
    const char *title, *evidence, *advice;
    double joules;   /* At stake, as a mean per run. */
    bool estimated;  /* Those joules rest on a model, or on joules that are an estimate. */
    const char *row; /* The name of the call or phase that it is about; or empty. */
} jf_finding;

/* In falling order of joules, and the same whatever the rows are by. NULL past the last. It lasts
 * until jf_report_free. */
JF_API const jf_finding *jf_report_finding(const jf_report *report, size_t index);

#endif
