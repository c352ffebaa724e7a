/* A job's ranks and nodes in each format. Text shows the first run that had several. */
#ifndef JF_REPORT_SECTIONS_CLUSTER_H
#define JF_REPORT_SECTIONS_CLUSTER_H

#include "analysis/summary.h"
#include "report/columns.h"
#include "report/json_values.h"

/* Lines of the headline. */
void jf_write_job_summary(const jf_report *report, FILE *out);

/* Sentences of the statement of method. */
void jf_write_job_method(const jf_report *report, FILE *out);

/* The nodes, the ranks, and with rows by rank each one's calls. False with no memory. */
bool jf_write_job_tables(const jf_report *report, const jf_format_options *options,
                         jf_columns_writer *write, FILE *out, bool *any_unresolved);

/* Indexes of the ranks, or the nodes, in order. Where there are more than the most, it keeps the
 * costliest and the cheapest. The caller frees them. NULL with no memory. */
size_t *jf_choose_extremes(const jf_cluster_job *job, bool of_nodes, size_t most, size_t *count);

/* The keys "partial" and "jobs". Like the next, it gives NULL with no memory. */
json_t *jf_jobs_json(const jf_report *report);

/* With at most so many ranks and nodes, and so many rows for each rank. */
json_t *jf_job_json(const jf_cluster_job *job, size_t most_places, size_t most_rows);

#endif
