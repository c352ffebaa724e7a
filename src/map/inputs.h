/* The files that the options give for a model's inputs. */
#ifndef JF_MAP_INPUTS_H
#define JF_MAP_INPUTS_H

#include "map/model.h"

typedef struct {
    const char *path;
    size_t port; /* Its index among the graph's inputs. */
    size_t size;
    int64_t changed_ns;
} jf_input_file;

/* In the graph's order. Release it with free(items). */
typedef JF_ARRAY(jf_input_file) jf_input_files;

/* Every input needs a file. Only the port list_port, which may be SIZE_MAX, can have several. Adds
 * them to the model's identity. */
jf_status jf_input_files_find(jf_map_model *model, size_t list_port, jf_input_files *files,
                              jf_error *err);

jf_status jf_input_files_check_unchanged(const jf_input_files *files, jf_error *err);

/* Fails if an output could not be saved, or would replace the model or an input. */
jf_status jf_check_destinations(const jf_map_model *model, const jf_input_files *files,
                                jf_error *err);

#endif
