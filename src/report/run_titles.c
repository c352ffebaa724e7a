#include "report/run_titles.h"

#include "analysis/runs/parameters.h"
#include "base/text.h"
#include "record/ranks.h"

const char *jf_run_title(const jf_source *source, jf_arena *arena) {
    const char *title = source->label, *lines = source->parameters;
    for (jf_parameter p; title && jf_parameter_next(&lines, &p);)
        title = jf_arena_printf(arena, "%s%s%.*s=%.*s", title, *title ? " " : "",
                                (int)p.name_length, p.name, (int)p.value_length, p.value);
    if (title && source->layout->stay_count > 1)
        title =
            jf_arena_printf(arena, "%s%s%s", title, *title ? ", " : "",
                            source->summary->is_of_nodes ? "all nodes" : source->stay->node_name);
    if (title && source->layout->segment_count > 1 && !source->summary->is_of_nodes)
        title = jf_arena_printf(arena, "%s, segment %lld", title,
                                (long long)jf_segment_of(source->stay));
    return title ? jf_text_valid_utf8(arena, *title ? title : source->path) : NULL;
}

const char *jf_thread_title(const jf_recording *recording, const jf_recorded_thread *thread,
                            jf_arena *arena) {
    const bool is_main = thread->process_id && thread->thread_id == thread->process_id;
    const int64_t rank = jf_rank_of_process(recording, thread->process_id);
    if (recording->ranks.count > 1 && rank != JF_NO_RANK)
        return jf_arena_printf(arena, "rank %lld %s %lld", (long long)rank,
                               is_main ? "main" : "thread", (long long)thread->thread_id);
    return jf_arena_printf(arena, "%s %lld", is_main ? "main" : "thread",
                           (long long)thread->thread_id);
}
