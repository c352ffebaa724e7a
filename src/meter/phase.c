#include "jouleflow/phase.h"

#include <inttypes.h>
#include <stdio.h>

#include "meter/emit.h"
#include "record/marks.h"

/* Each epoch is a row and an unknown of the fit, and some loops make one of every step. */
enum { MOST_INFERRED_EPOCHS = 2000 };

static jf_label epoch_label(const char *ending, int64_t number, const char *type) {
    char name[48];
    snprintf(name, sizeof name, "epoch %" PRId64 "%s", number, ending);
    return jf_label_get(name, type, NULL);
}

jf_span jf_phase_begin(const char *name) {
    return jf_measuring() ? jf_emit_mark(0, jf_label_get(name, JF_PHASE_TYPE, NULL)) : 0;
}

jf_span jf_epoch_begin(int64_t number) {
    return jf_measuring() ? jf_emit_mark(0, epoch_label("", number, JF_EPOCH_TYPE)) : 0;
}

void jf_mark_end(jf_span mark) {
    if (mark)
        jf_emit_mark(mark, 0);
}

jf_span jf_inferred_begin(const char *phase) {
    return jf_measuring() ? jf_emit_mark(0, jf_label_get(phase, JF_INFERRED_PHASE_TYPE, NULL)) : 0;
}

void jf_inferred_is_phase(jf_span stretch, const char *phase) {
    if (stretch)
        jf_span_rename(stretch, jf_label_get(phase, JF_INFERRED_PHASE_TYPE, NULL));
}

void jf_inferred_is_epoch(jf_span stretch, int64_t number) {
    if (stretch && number > MOST_INFERRED_EPOCHS)
        jf_span_rename(stretch,
                       epoch_label(" and later", MOST_INFERRED_EPOCHS + 1, JF_INFERRED_EPOCH_TYPE));
    else if (stretch)
        jf_span_rename(stretch, epoch_label("", number, JF_INFERRED_EPOCH_TYPE));
}

void jf_inferred_count(const char *name, double amount) {
    if (name && *name && jf_measuring())
        jf_count(jf_label_get(name, JF_INFERRED_COUNT_TYPE, NULL), amount);
}
