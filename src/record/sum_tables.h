/* The tables of sums. docs/recordings.md gives their format. */
#ifndef JF_RECORD_SUM_TABLES_H
#define JF_RECORD_SUM_TABLES_H

#include "record/database.h"
#include "record/recording.h"

/* Adds the part's sums of spans and of samples. Returns about how many bytes they take. */
int64_t jf_sum_tables_write(jf_database *database, int64_t run_number, const jf_recording *part);

/* Reads those near the job, once its series and labels are read. */
void jf_sum_tables_read(jf_database *database, int64_t run_number, jf_recording *recording);

#endif
