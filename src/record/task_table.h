/* The table of spans that are tasks, or lie directly in one. A recording has it only if it needs
 * to. */
#ifndef JF_RECORD_TASK_TABLE_H
#define JF_RECORD_TASK_TABLE_H

#include "record/database.h"
#include "record/recording.h"

/* Replaces the spans that were open at the last commit. The scratch holds JF_CHUNK_BYTES. */
void jf_task_table_write(jf_database *database, int64_t run_number,
                         const jf_recorded_threads *threads, uint8_t *scratch);

/* Adds those that touch the recording's job to its threads, which must be loaded already. */
void jf_task_table_read(jf_database *database, int64_t run_number, jf_recording *recording);

#endif
