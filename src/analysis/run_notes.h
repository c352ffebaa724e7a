/* What runs noted of their machine and their code. docs/experiments.md lists the names. */
#ifndef JF_ANALYSIS_RUN_NOTES_H
#define JF_ANALYSIS_RUN_NOTES_H

#include "analysis/summary.h"

/* Gives a run's summary its notes, in order of name. False with no memory. */
bool jf_list_notes(const jf_run_info *run, jf_report *summary);

/* The value of a note, such as "cpu_name", "cpu_count" or "gpu_names"; or NULL. */
const char *jf_note_value(const jf_notes *notes, const char *name);

/* Adds notes to others. One that differs lists its values, as in "2.5.1 | 2.6.0". False with no
 * memory. */
bool jf_merge_notes(jf_notes *into, const jf_notes *more, jf_arena *arena);

#endif
