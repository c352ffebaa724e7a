#include "cli/model_inputs.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#include "cli/cli.h"

enum { MOST_AXES = 16 };

/* A sentence's length in tokens, and the side of an ImageNet picture. */
enum { DEFAULT_LENGTH = 128, DEFAULT_IMAGE_SIDE = 224 };

/* What follows "NAME=" in a setting, or NULL if it sets something else. */
static const char *value_for(const char *setting, const char *name) {
    const size_t length = strlen(name);
    return strncmp(setting, name, length) == 0 && setting[length] == '=' ? setting + length + 1
                                                                         : NULL;
}

static jf_status read_input(const jf_graph *graph, const char *setting, jf_tensor **tensors,
                            jf_error *err) {
    jf_line names = "";
    for (size_t i = 0; i < jf_graph_input_count(graph); i++) {
        const char *name = jf_port_name(jf_graph_input(graph, i));
        const char *path = value_for(setting, name);
        if (path && tensors[i])
            return jf_fail(err, JF_BAD_ARGUMENT, "--input %s is given twice", name);
        if (path)
            return jf_tensor_load_npy(path, &tensors[i], err);
        jf_line_list(names, name);
    }
    return jf_fail(err, JF_BAD_ARGUMENT,
                   "--input %s: expected NAME=FILE.npy, and the model's inputs are: %s", setting,
                   *names ? names : "none");
}

/* The size that a file gives a named dimension, or JF_FREE. */
static int64_t size_from_tensors(const jf_graph *graph, jf_tensor *const *tensors,
                                 const char *name) {
    for (size_t i = 0; i < jf_graph_input_count(graph); i++) {
        for (int axis = 0; tensors[i] && axis < jf_tensor_rank(tensors[i]); axis++) {
            const char *other = jf_port_dim_name(jf_graph_input(graph, i), axis);
            if (other && strcmp(other, name) == 0)
                return jf_tensor_dims(tensors[i])[axis];
        }
    }
    return JF_FREE;
}

static jf_status check_size(const char *setting, const char *text, int64_t from_files,
                            jf_error *err) {
    char *end;
    errno = 0;
    const int64_t size = strtoll(text, &end, 10);
    if (!isdigit((unsigned char)*text) || *end || errno)
        return jf_fail(err, JF_BAD_ARGUMENT, "--dim %s: the size must be a whole number", setting);
    if (from_files != JF_FREE && from_files != size)
        return jf_fail(err, JF_BAD_ARGUMENT, "--dim %s: an --input file makes it %" PRId64, setting,
                       from_files);
    return JF_OK;
}

static jf_status check_dim(const jf_graph *graph, jf_tensor *const *tensors, const char *setting,
                           jf_error *err) {
    jf_line names = "";
    for (size_t i = 0; i < jf_graph_input_count(graph); i++) {
        const jf_port *port = jf_graph_input(graph, i);
        for (int axis = 0; axis < jf_port_rank(port); axis++) {
            const char *name = jf_port_dim_name(port, axis);
            const char *text = name ? value_for(setting, name) : NULL;
            if (text)
                return check_size(setting, text, size_from_tensors(graph, tensors, name), err);
            if (name)
                jf_line_list(names, name);
        }
    }
    return jf_fail(err, JF_BAD_ARGUMENT,
                   "--dim %s: expected NAME=N, and the model's free dimensions are: %s", setting,
                   *names ? names : "none");
}

static bool names_channels(const char *name) {
    return name && strcasestr(name, "channel");
}

/* Images have their channels on axis 1, unless the last axis looks like them. */
static bool is_channel_axis(const jf_port *port, int axis) {
    return jf_port_rank(port) == 4 && axis == 1 && jf_port_dim(port, 3) == JF_FREE &&
           !names_channels(jf_port_dim_name(port, 3));
}

/* Axes of one name need one size, so the last of them stands for all. */
static int last_axis_named(const jf_port *port, int axis, const char *name) {
    for (int later = jf_port_rank(port) - 1; name && later > axis; later--) {
        const char *other = jf_port_dim_name(port, later);
        if (other && strcmp(other, name) == 0)
            return later;
    }
    return axis;
}

static int64_t default_size(const jf_port *port, int axis, const char *name) {
    if (name && strcasestr(name, "batch"))
        return 1;
    if (name && (strcasestr(name, "seq") || strcasestr(name, "len")))
        return DEFAULT_LENGTH;
    if (names_channels(name) || is_channel_axis(port, axis))
        return 3;
    if (axis == 0)
        return 1;
    return jf_port_rank(port) == 4 ? DEFAULT_IMAGE_SIDE : DEFAULT_LENGTH;
}

static int64_t choose_size(const jf_graph *graph, const model_job_options *options,
                           jf_tensor *const *tensors, const jf_port *port, int axis) {
    const char *name = jf_port_dim_name(port, axis);
    int64_t size = name ? size_from_tensors(graph, tensors, name) : jf_port_dim(port, axis);
    for (size_t i = 0; name && i < options->dim_count; i++) {
        const char *text = value_for(options->dims[i], name);
        if (text)
            size = strtoll(text, NULL, 10);
    }
    return size == JF_FREE ? default_size(port, last_axis_named(port, axis, name), name) : size;
}

/* Returns what it filled the tensor with. The values are the same at every run. */
static const char *fill(jf_tensor *tensor, const char *name) {
    const jf_type type = jf_tensor_type(tensor);
    const size_t count = jf_tensor_element_count(tensor);
    const bool is_mask = strcasestr(name, "mask");
    void *data = jf_tensor_data(tensor);
    unsigned short state[3] = {1, 2, 3};
    if (type == JF_FLOAT32 || type == JF_FLOAT64) {
        for (size_t i = 0; i < count; i++) {
            const double x = is_mask ? 1 : 2 * erand48(state) - 1;
            if (type == JF_FLOAT32)
                ((float *)data)[i] = (float)x;
            else
                ((double *)data)[i] = x;
        }
        return is_mask ? "ones" : "random values from -1 to 1";
    }
    if (type == JF_STRING)
        return "empty strings";
    /* 0 is an index into any table, and a mask of ones leaves nothing out. */
    if (!is_mask)
        return "zeros";
    const uint64_t one = type == JF_FLOAT16 ? 0x3c00 : type == JF_BFLOAT16 ? 0x3f80 : 1;
    for (size_t i = 0; i < count; i++)
        memcpy((char *)data + i * jf_type_bytes(type), &one, jf_type_bytes(type));
    return "ones";
}

static jf_status make_input(const jf_graph *graph, const model_job_options *options,
                            jf_tensor **tensors, size_t index, jf_error *err) {
    const jf_port *port = jf_graph_input(graph, index);
    const char *name = jf_port_name(port);
    const int rank = jf_port_rank(port);
    if (rank == JF_FREE || rank > MOST_AXES)
        return jf_fail(err, JF_BAD_ARGUMENT,
                       "the model gives no shape for input \"%s\"; pass --input %s=FILE.npy", name,
                       name);
    int64_t dims[MOST_AXES];
    jf_line shape = "";
    for (int axis = 0; axis < rank; axis++) {
        dims[axis] = choose_size(graph, options, tensors, port, axis);
        const char *dim_name = jf_port_dim_name(port, axis);
        jf_line_append(shape, "%s%s%s%" PRId64, axis ? ", " : "", dim_name ? dim_name : "",
                       dim_name ? "=" : "", dims[axis]);
    }
    const jf_status status = jf_tensor_create(jf_port_type(port), rank, dims, &tensors[index], err);
    if (status != JF_OK) {
        jf_error_prefix(err, "input \"%s\"", name);
        return status;
    }
    cli_say("made up input \"%s\": %s [%s], %s", name, jf_type_name(jf_port_type(port)), shape,
            fill(tensors[index], name));
    return JF_OK;
}

jf_status model_inputs_get(const jf_graph *graph, const model_job_options *options,
                           jf_tensor **tensors, jf_error *err) {
    for (size_t i = 0; i < options->input_count; i++)
        JF_TRY(read_input(graph, options->inputs[i], tensors, err));
    for (size_t i = 0; i < options->dim_count; i++)
        JF_TRY(check_dim(graph, tensors, options->dims[i], err));
    for (size_t i = 0; i < jf_graph_input_count(graph); i++)
        if (!tensors[i])
            JF_TRY(make_input(graph, options, tensors, i, err));
    return JF_OK;
}
