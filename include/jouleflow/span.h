/* Marking stretches of work. These calls are thread-safe, never block on the recorder, and do
 * next to nothing while the process is not measured. */
#ifndef JOULEFLOW_SPAN_H
#define JOULEFLOW_SPAN_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "jouleflow/status.h"

/* What a span is called. A label lasts as long as the process, through forks and across meters. */
typedef uint32_t jf_label;

/* An open span. */
typedef uint64_t jf_span;

/* The label for a name, with an optional type (such as an operator's) and site (such as
 * "train.py:12"). Equal texts give the same label. This takes a lock, so keep the result rather
 * than asking in a loop. Returns 0, which the calls below ignore, if memory runs out. */
JF_API jf_label jf_label_get(const char *name, const char *type, const char *site);

/* Whether a meter, or `jouleflow run`, is recording this process now. */
JF_API bool jf_measuring(void);

/* Opens a span on this thread. Spans opened before it ends are nested in it. Returns 0 if the span
 * is not recorded. */
JF_API jf_span jf_span_begin(jf_label label);

/* Ends a span, which need not be the innermost one or this thread's. Ignores 0. */
JF_API void jf_span_end(jf_span span);

/* Ends one span and opens another at the same instant, with a single reading of the clock. */
JF_API jf_span jf_span_next(jf_span span, jf_label label);

/* Gives another label to a span that is open on this thread, for work whose kind is known only
 * once it is done. Ignores 0 for either. */
JF_API void jf_span_rename(jf_span span, jf_label label);

/* A task is a span that waits while its thread works on others, such as a request in an event loop.
 * Tasks that overlap are not nested in one another, and share the energy of their time. This opens
 * one on this thread, nested in the parent task if that is not 0, and resumes it. */
JF_API jf_span jf_task_begin(jf_label label, jf_span parent);

/* Says which of its open tasks this thread is working on; with 0, none. Spans that it opens from
 * now on are nested in that task, and have the thread's energy to themselves. */
JF_API void jf_task_resume(jf_span task);

/* Ends a task, as jf_span_end does. If it was the resumed one, none is. A task that has never
 * waited becomes an ordinary span, since the thread did nothing else in its time. */
JF_API void jf_task_end(jf_span task, bool has_waited);

/* Adds to a named total of work done, such as tokens. Ignores NaN and infinities. */
JF_API void jf_count(jf_label label, double amount);

/* Records a sample of the arguments of a label's calls, which stands for up to 65,535 of them:
 * their size, and a text such as "float32[32, 784]", which may be NULL. It takes a lock, and each
 * distinct text lasts as long as the process, so sample rarely and keep the texts few. */
JF_API void jf_note_arguments(jf_label label, double bytes, const char *shapes, uint32_t calls);

/* Notes the version of a library that the job uses. Each text ends at a line break. */
JF_API void jf_note_version(const char *library, const char *version);

/* Notes that sites such as "NAME:12" lie in the file at an absolute path, so that a report can show
 * those lines. Only a hash of the content is recorded. It holds for this process's later meters
 * too. For a notebook (.ipynb), the content is one cell's source without the white space around it.
 */
JF_API void jf_note_script(const char *name, const char *path, const char *content, size_t size);

/* Adds a line to the warnings of the report. Equal lines appear once. */
JF_API void jf_warn(const char *message);

#endif
