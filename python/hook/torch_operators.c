/* A span for each of PyTorch's operators, through the observer interface that its profiler uses
 * (ATen/record_function.h). The callbacks run on any thread, without the GIL.
 *
 * The interface is C++, and is reached here by its mangled names. jouleflow/instrument/torch_ops.py
 * first compares `observer` with the header of the PyTorch that is loaded. */
#include "hook.h"

#include <dlfcn.h>

#ifdef __x86_64__

enum { SCOPE_FUNCTION, SCOPE_BACKWARD_FUNCTION, SCOPE_COUNT = 10 };

/* at::RecordFunctionCallback. `start` returns a unique_ptr, through a hidden first argument. */
typedef struct {
    void **(*start)(void **context, const void *record);
    void (*end)(const void *record, void *context);
    double sampled_share;
    bool scopes[SCOPE_COUNT];
    bool needs_inputs, needs_outputs, needs_ids;
} observer;

enum { DEEPEST_OPERATORS = 64 };

static const char *(*name_of_record)(const void *record);

static _Thread_local struct {
    size_t count;
    struct {
        const void *record;
        jf_span span;
        unsigned traits;
    } items[DEEPEST_OPERATORS];
} open_operators;

/* The starts of records' names. The first would only repeat the backward function within it. */
static const char *const left_out[] = {"autograd::engine::evaluate_function", "TorchDynamo Cache",
                                       NULL};
static const char *const compiled[] = {"Torch-Compiled Region", "CompiledFunction", NULL};

static bool starts_with_any(const char *text, const char *const *starts) {
    while (*starts && strncmp(text, *starts, strlen(*starts)) != 0)
        starts++;
    return *starts;
}

static void **begin_operator(void **context, const void *record) {
    *context = NULL;
    if (hook_is_in_compiled_span() || open_operators.count == DEEPEST_OPERATORS)
        return context;
    const char *name = name_of_record(record);
    if (!name || starts_with_any(name, left_out))
        return context;
    const hook_row row = {.label = jf_label_get(name, name, NULL),
                          .traits = starts_with_any(name, compiled) ? HOOK_COMPILED : 0};
    const size_t depth = open_operators.count++;
    open_operators.items[depth].record = record;
    open_operators.items[depth].traits = row.traits;
    open_operators.items[depth].span = hook_begin(&row);
    return context;
}

static void end_operator(const void *record, void *context) {
    (void)context;
    size_t depth = open_operators.count;
    while (depth > 0 && open_operators.items[depth - 1].record != record)
        depth--;
    /* One that is still open above it has been left to end on another thread. */
    while (depth > 0 && open_operators.count >= depth) {
        const size_t last = --open_operators.count;
        hook_end(&(hook_row){.traits = open_operators.items[last].traits},
                 open_operators.items[last].span);
    }
}

const char *hook_watch_operators(const char *library_path) {
    if (name_of_record)
        return NULL;
    void *library = dlopen(library_path, RTLD_LAZY | RTLD_NOLOAD);
    if (!library)
        return "its libtorch_cpu.so is not loaded";
    void *add = dlsym(library, "_ZN2at17addGlobalCallbackENS_22RecordFunctionCallbackE");
    void *name = dlsym(library, "_ZNK2at14RecordFunction4nameEv");
    if (!add || !name)
        return "its libtorch_cpu.so does not export the observer interface";
    name_of_record = (const char *(*)(const void *))name;
    ((uint64_t(*)(observer))add)((observer){
        .start = begin_operator,
        .end = end_operator,
        .sampled_share = 1,
        .scopes = {[SCOPE_FUNCTION] = true, [SCOPE_BACKWARD_FUNCTION] = true},
    });
    return NULL;
}

#else

const char *hook_watch_operators(const char *library_path) {
    (void)library_path;
    return "they can be observed only on x86-64";
}

#endif
