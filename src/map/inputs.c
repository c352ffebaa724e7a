#include "map/inputs.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "base/draft.h"
#include "base/output_path.h"

/* What follows "NAME=", or NULL if the setting is for something else. */
static const char *path_for(const char *setting, const char *name) {
    const size_t length = strlen(name);
    return strncmp(setting, name, length) == 0 && setting[length] == '=' ? setting + length + 1
                                                                         : NULL;
}

static jf_status check_setting(const jf_graph *graph, const char *setting, jf_error *err) {
    jf_line names = "";
    for (size_t port = 0; port < graph->inputs.count; port++) {
        if (path_for(setting, graph->inputs.items[port].name))
            return JF_OK;
        jf_line_list(names, graph->inputs.items[port].name);
    }
    return jf_fail(err, JF_BAD_ARGUMENT,
                   "--input %s: expected NAME=FILE, and the model's inputs are: %s", setting,
                   *names ? names : "none");
}

static jf_status examine(jf_input_file *file, jf_error *err) {
    struct stat facts;
    if (stat(file->path, &facts) != 0)
        return jf_fail_errno(err, "cannot open %s", file->path);
    if (!S_ISREG(facts.st_mode))
        return jf_fail(err, JF_BAD_FILE, "%s is not a regular file", file->path);
    file->size = (size_t)facts.st_size;
    file->changed_ns = jf_timespec_ns(facts.st_mtim);
    return JF_OK;
}

static jf_status find_for_port(jf_map_model *model, size_t port, bool takes_list,
                               jf_input_files *files, jf_error *err) {
    const char *name = model->graph->inputs.items[port].name;
    const size_t earlier_count = files->count;
    jf_line what = "";
    jf_line_append(what, "the file of input \"%s\"", name);
    for (size_t i = 0; i < model->options->input_count; i++) {
        jf_input_file file = {.path = path_for(model->options->inputs[i], name), .port = port};
        if (!file.path)
            continue;
        if (files->count > earlier_count && !takes_list)
            return jf_fail(err, JF_BAD_ARGUMENT, "--input %s is given twice", name);
        JF_TRY(examine(&file, err));
        if (!jf_array_push(files, file))
            return jf_fail_memory(err);
        jf_identity_add(&model->identity, what, "%zu bytes written at %" PRId64 ".%09" PRId64,
                        file.size, file.changed_ns / JF_NS_PER_S, file.changed_ns % JF_NS_PER_S);
    }
    return files->count > earlier_count
               ? JF_OK
               : jf_fail(err, JF_BAD_ARGUMENT, "input \"%s\" has no file; pass --input %s=FILE",
                         name, name);
}

jf_status jf_input_files_find(jf_map_model *model, size_t list_port, jf_input_files *files,
                              jf_error *err) {
    for (size_t i = 0; i < model->options->input_count; i++)
        JF_TRY(check_setting(model->graph, model->options->inputs[i], err));
    for (size_t port = 0; port < model->graph->inputs.count; port++)
        JF_TRY(find_for_port(model, port, port == list_port, files, err));
    return JF_OK;
}

jf_status jf_input_files_check_unchanged(const jf_input_files *files, jf_error *err) {
    for (size_t i = 0; i < files->count; i++) {
        jf_input_file now = files->items[i];
        JF_TRY(examine(&now, err));
        if (now.size != files->items[i].size || now.changed_ns != files->items[i].changed_ns)
            return jf_fail(err, JF_BAD_FILE, "%s changed while it was read", now.path);
    }
    return JF_OK;
}

static jf_status check_destination(const jf_graph *graph, const jf_source_list *sources,
                                   const char *path, jf_error *err) {
    struct stat facts;
    if (stat(path, &facts) != 0)
        return errno == ENOENT ? JF_OK : jf_fail_errno(err, "cannot write %s", path);
    if (!S_ISREG(facts.st_mode))
        return jf_fail(err, JF_BAD_ARGUMENT, "%s is not a regular file", path);
    if (jf_sources_have(sources, path) || jf_graph_came_from(graph, path))
        return jf_fail(err, JF_BAD_ARGUMENT,
                       "the output %s is the model or an input; choose another folder", path);
    return jf_draft_check(path, err);
}

jf_status jf_check_destinations(const jf_map_model *model, const jf_input_files *files,
                                jf_error *err) {
    const jf_graph *graph = model->graph;
    jf_source_list sources = {0};
    jf_status status = JF_OK;
    for (size_t i = 0; status == JF_OK && i < files->count; i++)
        status = jf_sources_add(&sources, files->items[i].path, err);
    for (size_t i = 0; status == JF_OK && i < graph->outputs.count; i++)
        status = check_destination(
            graph, &sources,
            jf_output_path_of(model->options->outputs_folder, graph->outputs.items[i].name).text,
            err);
    free(sources.items);
    return status;
}
