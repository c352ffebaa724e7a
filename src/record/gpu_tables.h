/* The tables of GPU work, which a recording has only if some was traced. */
#ifndef JF_RECORD_GPU_TABLES_H
#define JF_RECORD_GPU_TABLES_H

#include "record/database.h"
#include "record/recording.h"

/* Adds a part of a run's trace. Its open gaps replace the earlier ones. The scratch holds
 * JF_CHUNK_BYTES. */
void jf_gpu_tables_write(jf_database *database, int64_t run_number, const jf_gpu_trace *part,
                         uint8_t *scratch);

/* Loads what bears on the recording's job. */
void jf_gpu_tables_read(jf_database *database, int64_t run_number, jf_recording *recording);

#endif
