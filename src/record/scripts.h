/* The files that a job's sites lie in, and how to know them again. Their text is never stored. */
#ifndef JF_RECORD_SCRIPTS_H
#define JF_RECORD_SCRIPTS_H

#include "record/database.h"
#include "record/recording.h"

/* The size in bytes, a hyphen, and a hash in hexadecimal. */
typedef struct {
    char text[40];
} jf_script_digest;

jf_script_digest jf_digest_script(const char *content, size_t size);

/* A run with no scripts adds no table. */
void jf_script_table_write(jf_database *database, int64_t run_number,
                           const jf_recorded_scripts *scripts);
void jf_script_table_read(jf_database *database, int64_t run_number, jf_recording *recording);

#endif
