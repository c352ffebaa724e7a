/* A kind of map. Its work is a row of units, whose results do not depend on who computes them or on
 * which others share their chunk. */
#ifndef JF_MAP_WORK_H
#define JF_MAP_WORK_H

#include "map/inputs.h"
#include "map/message.h"
#include "map/ranges.h"
#include "map/store.h"

typedef struct jf_work jf_work;

/* Each kind's own struct starts with this. */
struct jf_work {
    const struct jf_work_kind *kind;
    jf_map_model *model;
    jf_input_files files; /* This and the next are set by open_inputs. */
    size_t unit_count;
};

typedef struct jf_work_kind {
    const char *item_name, *items_name; /* One of them, and several. */
    size_t struct_bytes;

    /* On every rank. Compute is on a thread of its own, so it uses only what load has set. */
    jf_status (*load)(jf_work *work, jf_error *err);
    jf_status (*compute)(jf_work *work, jf_range range, jf_cursor *request, jf_parcel *result,
                         jf_error *err);
    void (*release)(jf_work *work);

    /* On rank 0. */
    jf_status (*open_inputs)(jf_work *work, jf_error *err);
    double (*items_in)(const jf_work *work, jf_range range);
    jf_status (*read)(jf_work *work, jf_range range, jf_parcel *request, jf_error *err);
    jf_status (*keep)(jf_work *work, jf_store *store, jf_range range, jf_cursor *result,
                      jf_error *err);

    /* What a checkpoint needs besides the parts. */
    void (*save)(const jf_work *work, jf_parcel *state);
    jf_status (*restore)(jf_work *work, const jf_store *store, jf_cursor *state, jf_error *err);

    /* Makes each part a whole .npy file. */
    jf_status (*finish)(jf_work *work, jf_store *store, jf_error *err);
} jf_work_kind;

/* A unit is a batch of rows, and results are joined. */
extern const jf_work_kind jf_rows_work;

/* A unit is a stretch of a text file, and histograms are added up. */
extern const jf_work_kind jf_words_work;

#endif
