#include "report/run_titles.h"

#include "analysis/parameters.h"
#include "base/text.h"

const char *jf_run_title(const jf_source *source, jf_arena *arena) {
    const char *title = source->label, *lines = source->parameters;
    for (jf_parameter p; title && jf_parameter_next(&lines, &p);)
        title = jf_arena_printf(arena, "%s%s%.*s=%.*s", title, *title ? " " : "",
                                (int)p.name_length, p.name, (int)p.value_length, p.value);
    return title ? jf_text_valid_utf8(arena, *title ? title : source->path) : NULL;
}

const char *jf_thread_title(const jf_recorded_thread *thread, jf_arena *arena) {
    const bool is_main = thread->process_id && thread->thread_id == thread->process_id;
    return jf_arena_printf(arena, "%s %lld", is_main ? "main" : "thread",
                           (long long)thread->thread_id);
}
