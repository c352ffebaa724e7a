/* Which calls of a run get a record in FECoM's format. */
#ifndef JF_REPORT_FECOM_CALLS_H
#define JF_REPORT_FECOM_CALLS_H

#include "jouleflow/fecom.h"
#include "record/recording.h"

typedef struct {
    jf_fecom_call call;
    const char *row_name; /* If it is not the call's name; or NULL. */
} jf_fecom_chosen_call;

/* free(calls.items) releases it. Its texts are the recording's. */
typedef struct {
    JF_ARRAY(jf_fecom_chosen_call) calls; /* In order of completion. */
    size_t left_out;
} jf_fecom_choice;

/* Past the limit it keeps the longest call of each label, and then the longest of the others. A run
 * with no call is one call, named "project-level". False with no memory. */
bool jf_fecom_choose_calls(const jf_recording *recording, size_t most_calls,
                           jf_fecom_choice *choice);

#endif
