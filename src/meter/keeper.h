/* Gets the parts of a run into its file: within the size limit, and through times in which nothing
 * can be written. */
#ifndef JF_METER_KEEPER_H
#define JF_METER_KEEPER_H

#include "meter/size_limit.h"

/* Set the first three, and zero the rest. */
typedef struct {
    jf_size_limit limit;
    /* This gets each part once it is in the file, and may take things out of it. */
    void (*when_written)(void *context, jf_recording *part);
    void *context;

    JF_ARRAY(jf_recording) waiting; /* The oldest first. */
    size_t waiting_bytes;
    jf_error failure;         /* Why they wait. */
    int64_t written_until_ns; /* The end of the last part in the file. */
    int64_t lost_from_ns, lost_until_ns;
    bool has_begun, has_warned_of_size;
    jf_arena texts;
    const char *warning; /* For the next part; or NULL. */
} jf_keeper;

/* Takes the part over, and writes it after any that wait. Where that fails, they all wait for the
 * next call. Those that have no room in memory lose their spans, and later their samples. It fails
 * only for lack of memory. */
jf_status jf_keeper_add(jf_keeper *keeper, jf_recording *part, jf_error *err);

/* At the end of the run: fails if parts still wait, and says how much is lost. */
jf_status jf_keeper_check(const jf_keeper *keeper, const jf_run_info *run, jf_error *err);

void jf_keeper_free(jf_keeper *keeper);

#endif
