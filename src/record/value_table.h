/* The table of values, which a recording has only if its job recorded some. */
#ifndef JF_RECORD_VALUE_TABLE_H
#define JF_RECORD_VALUE_TABLE_H

#include "record/database.h"
#include "record/recording.h"

/* The scratch holds JF_CHUNK_BYTES. */
void jf_value_table_write(jf_database *database, int64_t run_number,
                          const jf_recorded_values *values, uint8_t *scratch);

/* Loads those that lie within the recording's job. Its labels must be loaded already. */
void jf_value_table_read(jf_database *database, int64_t run_number, jf_recording *recording);

/* Of the chunks that end in an interval, keeps the last value of each subject and quantity. Returns
 * the bytes that those take. */
int64_t jf_value_table_thin(jf_database *database, int64_t run_number, int64_t start_ns,
                            int64_t end_ns, size_t label_count, uint8_t *scratch);

#endif
