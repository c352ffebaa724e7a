/* Marking the phases and epochs of training; see docs/measuring/phases.md. They show only in
 * reports by phase and by epoch, and leave every other row as it is. Like spans, they belong to a
 * thread, never block on the recorder, and do next to nothing while the process is not measured. */
#ifndef JOULEFLOW_PHASE_H
#define JOULEFLOW_PHASE_H

#include "jouleflow/span.h"

/* Opens a phase, such as "data" or "forward". Phases nest, and the innermost gets the energy. */
JF_API jf_span jf_phase_begin(const char *name);

/* Opens the row "epoch NUMBER". It covers the work of every thread and process meanwhile. */
JF_API jf_span jf_epoch_begin(int64_t number);

/* Ends a phase, an epoch or an inferred stretch. Ignores 0. */
JF_API void jf_mark_end(jf_span mark);

/* The rest is for adapters of frameworks. What they infer gives way to the user's own marks: to a
 * phase while it is open, to any epoch, and to any count of the same name. */

/* Opens a phase; or with NULL, a stretch that is ignored unless it is named before it ends. */
JF_API jf_span jf_inferred_begin(const char *phase);

/* Given as the phase, this opens a framework's training loop, which gets no row. Within it, a pause
 * of under 5 ms counts with the phase before it. */
#define JF_FRAMEWORK_LOOP "(loop)"

/* These name a stretch that is open on this thread. An epoch ends where the next one begins, and
 * the last with its last phase. */
JF_API void jf_inferred_is_phase(jf_span stretch, const char *phase);
JF_API void jf_inferred_is_epoch(jf_span stretch, int64_t number);

JF_API void jf_inferred_count(const char *name, double amount);

#endif
