/* The text of a script that ran, if it can still be found as it was. */
#ifndef JF_REPORT_CHARTS_SCRIPT_TEXT_H
#define JF_REPORT_CHARTS_SCRIPT_TEXT_H

#include <jansson.h>

#include "record/recording.h"

typedef struct {
    const char **lines; /* In UTF-8, without their ends, and cut short if they are very long. */
    size_t line_count;
    const char *note; /* Why there are none; else NULL. */
} jf_script_text;

/* Looks at the script's path, and then under its name beside the recording and in the working
 * folder. The recording is not trusted: only content that has its digest is given. Pass the same
 * object, empty at first, for all scripts, so that each notebook is read once. False with no
 * memory. */
bool jf_read_script(const jf_recorded_script *script, const char *recording_path, json_t *notebooks,
                    jf_arena *arena, jf_script_text *text);

#endif
