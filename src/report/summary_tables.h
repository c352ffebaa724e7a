#ifndef JF_REPORT_SUMMARY_TABLES_H
#define JF_REPORT_SUMMARY_TABLES_H

#include "jouleflow/report.h"

/* Puts the report into its recording as plain tables, for people to query. We never read them. */
jf_status jf_report_store_summary(const jf_report *report, const char *path, jf_error *err);

/* Analyses the recording and stores its summary. If result is not NULL, it receives the report. */
jf_status jf_report_and_store(const char *path, jf_report **result, jf_error *err);

#endif
