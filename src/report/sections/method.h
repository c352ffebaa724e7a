/* A statement of hardware, sensors and method, for a paper. */
#ifndef JF_REPORT_SECTIONS_METHOD_H
#define JF_REPORT_SECTIONS_METHOD_H

#include "analysis/summary.h"

/* Gives a report that is otherwise complete its statement. */
jf_status jf_state_method(jf_report *report, jf_error *err);

#endif
