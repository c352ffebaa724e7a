/* The part of a channel in which the recorder posts each label's recent joules.
 *
 * It fills one of two sheets while readers use the other. A reader that finds a new edition after
 * its look tries again, so nobody waits, even for a recorder that was killed half way. */
#ifndef JF_METER_BOARD_H
#define JF_METER_BOARD_H

#include <stdatomic.h>
#include <stddef.h>

#include "jouleflow/series.h"

enum { JF_BOARD_ENTRIES = 1 << 15 };

typedef struct {
    uint64_t key; /* See jf_board_key. */
    jf_recent_joules joules;
} jf_board_entry;

typedef struct {
    _Atomic uint32_t count;
    /* In order of their keys, and as words, since a slow reader may meet the writer. */
    _Atomic uint64_t entries[JF_BOARD_ENTRIES][sizeof(jf_board_entry) / sizeof(uint64_t)];
} jf_board_sheet;

typedef struct {
    _Atomic bool followed;
    _Atomic int64_t wanted_ns; /* Somebody waits for an analysis that reaches this time. */
    _Atomic int64_t until_ns;  /* How far the latest reached; 0 if this job has had none. */
    _Atomic uint64_t edition;
    jf_board_sheet sheets[2];
} jf_board;

/* A hash of a label's texts, which is all that is the same about it in every process. */
uint64_t jf_board_key(const char *name, const char *type, const char *site);

/* For the start of a job. */
void jf_board_clear(jf_board *board);

/* Replaces the figures with the first JF_BOARD_ENTRIES of these, which it reorders. */
void jf_board_post(jf_board *board, jf_board_entry *entries, size_t count, int64_t until_ns);

bool jf_board_find(const jf_board *board, uint64_t key, jf_recent_joules *joules);

#endif
