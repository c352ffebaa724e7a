#include "record/imported.h"

#include <stdlib.h>

jf_status jf_imported_add_run(jf_imported *imported, jf_recording **run, jf_error *err) {
    if (!jf_array_push(&imported->runs, (jf_recording){0}))
        return jf_fail_memory(err);
    *run = &imported->runs.items[imported->runs.count - 1];
    return JF_OK;
}

jf_status jf_import_warn(jf_recording *run, jf_error *err, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    const char *text = jf_arena_vprintf(&run->arena, format, arguments);
    va_end(arguments);
    return text && jf_array_push(&run->warnings, text) ? JF_OK : jf_fail_memory(err);
}

void jf_imported_free(jf_imported *imported) {
    for (size_t i = 0; i < imported->runs.count; i++)
        jf_recording_free(&imported->runs.items[i]);
    free(imported->runs.items);
    jf_arena_free(&imported->texts);
    *imported = (jf_imported){0};
}
