/* Taking a name for a new recording, without harm to any earlier one. */
#ifndef JF_RECORD_CLAIM_H
#define JF_RECORD_CLAIM_H

#include <stdbool.h>

#include "base/arena.h"

typedef struct {
    jf_arena arena;
    const char *path;
    const char *earlier_path; /* The new name of the file that was there; or NULL. */
    int descriptor;           /* Open for writing, and locked against other writers; or -1. */
} jf_claim;

/* Creates an empty file, as jf_writer_create_tagged says. Free the claim even if this fails. */
jf_status jf_claim_new(jf_claim *claim, const char *path, const char *tag, bool continues_job,
                       jf_error *err);

/* Likewise, but takes a file that exists. */
jf_status jf_claim_existing(jf_claim *claim, const char *path, jf_error *err);

/* Lets another run set the file aside. */
void jf_claim_unlock(const jf_claim *claim);

/* Removes the file, and gives the earlier one its name back. */
void jf_claim_undo(jf_claim *claim);

void jf_claim_free(jf_claim *claim);

#endif
