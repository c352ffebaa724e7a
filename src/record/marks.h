/* Phases and epochs are recorded as spans, and inferred counts as counts. The type of their label
 * tells them apart. */
#ifndef JF_RECORD_MARKS_H
#define JF_RECORD_MARKS_H

#include <string.h>

#include "jouleflow/phase.h"
#include "record/recording.h"

#define JF_PHASE_TYPE "(phase)"
#define JF_EPOCH_TYPE "(epoch)"
#define JF_INFERRED_PHASE_TYPE "(inferred phase)" /* With an empty name, it is none. */
#define JF_INFERRED_EPOCH_TYPE "(inferred epoch)"
#define JF_INFERRED_COUNT_TYPE "(inferred count)"

typedef enum {
    JF_MARK_NONE,
    JF_MARK_PHASE,
    JF_MARK_EPOCH,
    JF_MARK_INFERRED_PHASE,
    JF_MARK_INFERRED_EPOCH,
    JF_MARK_INFERRED_COUNT,
    JF_MARK_UNNAMED,
    JF_MARK_LOOP,
    JF_MARK_KINDS
} jf_mark_kind;

static inline jf_mark_kind jf_mark_kind_of(const jf_recorded_label *label) {
    static const char *const types[] = {[JF_MARK_PHASE] = JF_PHASE_TYPE,
                                        [JF_MARK_EPOCH] = JF_EPOCH_TYPE,
                                        [JF_MARK_INFERRED_PHASE] = JF_INFERRED_PHASE_TYPE,
                                        [JF_MARK_INFERRED_EPOCH] = JF_INFERRED_EPOCH_TYPE,
                                        [JF_MARK_INFERRED_COUNT] = JF_INFERRED_COUNT_TYPE};
    for (int kind = JF_MARK_PHASE; *label->type == '(' && kind < JF_MARK_UNNAMED; kind++)
        if (strcmp(label->type, types[kind]) == 0)
            return !*label->name                                 ? JF_MARK_UNNAMED
                   : strcmp(label->name, JF_FRAMEWORK_LOOP) == 0 ? JF_MARK_LOOP
                                                                 : (jf_mark_kind)kind;
    return JF_MARK_NONE;
}

#endif
