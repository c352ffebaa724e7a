#include "support/model_text.h"

#include <ctype.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include <pb_encode.h>

#include "support/test.h"

/* A protobuf message in growing memory. The numbers below are fields of onnx.proto. */
typedef struct {
    pb_ostream_t stream;
    uint8_t *bytes;
} message;

static bool grow(pb_ostream_t *stream, const pb_byte_t *bytes, size_t count) {
    message *m = (message *)stream;
    uint8_t *grown = realloc(m->bytes, stream->bytes_written + count + 1);
    require(grown, "out of memory");
    m->bytes = grown;
    if (count)
        memcpy(grown + stream->bytes_written, bytes, count);
    return true;
}

static message new_message(void) {
    return (message){.stream = {.callback = grow, .max_size = SIZE_MAX}};
}

static void put_integer(message *m, uint32_t field, int64_t value) {
    pb_encode_tag(&m->stream, PB_WT_VARINT, field);
    pb_encode_varint(&m->stream, (uint64_t)value);
}

static void put_float(message *m, uint32_t field, float value) {
    pb_encode_tag(&m->stream, PB_WT_32BIT, field);
    pb_encode_fixed32(&m->stream, &value);
}

static void put_bytes(message *m, uint32_t field, const void *bytes, size_t count) {
    pb_encode_tag(&m->stream, PB_WT_STRING, field);
    pb_encode_string(&m->stream, bytes, count);
}

static void put_text(message *m, uint32_t field, const char *text) {
    require(text, "a statement is incomplete");
    put_bytes(m, field, text, strlen(text));
}

/* Frees the part. */
static void put_message(message *m, uint32_t field, message *part) {
    put_bytes(m, field, part->bytes, part->stream.bytes_written);
    free(part->bytes);
}

static char *next(char **rest, const char *separators) {
    return *rest ? strtok_r(NULL, separators, rest) : NULL;
}

static void put_input(message *graph, jf_type element, const char *name, char *dims) {
    message port = new_message(), type = new_message(), tensor = new_message(),
            shape = new_message();
    for (const char *size; (size = next(&dims, ","));) {
        message dim = new_message();
        if (isdigit(*size))
            put_integer(&dim, 1, atoll(size));
        else
            put_text(&dim, 2, size);
        put_message(&shape, 1, &dim);
    }
    put_integer(&tensor, 1, element);
    put_message(&tensor, 2, &shape);
    put_message(&type, 1, &tensor);
    put_text(&port, 1, name);
    put_message(&port, 2, &type);
    put_message(graph, 11, &port);
}

static void put_initializer(message *graph, const char *kind, const char *name, char *list) {
    message tensor = new_message();
    const bool integers = strcmp(kind, "ints") == 0;
    put_text(&tensor, 8, name);
    put_integer(&tensor, 2, integers ? JF_INT64 : JF_FLOAT32);
    size_t count = integers ? 0 : 1;
    if (strcmp(kind, "float") == 0) {
        put_float(&tensor, 4, list ? strtof(list, NULL) : 0);
    } else if (integers) {
        for (const char *item; (item = next(&list, ",")); count++)
            put_integer(&tensor, 7, atoll(item));
        put_integer(&tensor, 1, (int64_t)count);
    } else {
        for (const char *dim; (dim = next(&list, ",")); count *= (size_t)atoll(dim))
            put_integer(&tensor, 1, atoll(dim));
        unsigned short seed[3] = {(unsigned short)graph->stream.bytes_written, 7, 7};
        float *values = calloc(count + 1, sizeof *values);
        require(values, "out of memory");
        for (size_t i = 0; i < count; i++)
            values[i] = (float)(*kind == 'p' ? erand48(seed) + 0.5 : 2 * erand48(seed) - 1);
        put_bytes(&tensor, 9, values, count * sizeof *values);
        free(values);
    }
    put_message(graph, 5, &tensor);
}

static void put_attribute(message *node, char *setting) {
    message attribute = new_message();
    put_text(&attribute, 1, strsep(&setting, "="));
    require(setting, "an attribute has no value");
    if (isalpha(*setting)) {
        put_text(&attribute, 4, setting);
    } else if (strchr(setting, '.')) {
        put_float(&attribute, 2, strtof(setting, NULL));
    } else {
        put_integer(&attribute, 3, atoll(setting));
        for (const char *item; (item = next(&setting, ","));)
            put_integer(&attribute, 8, atoll(item));
    }
    put_message(node, 5, &attribute);
}

static void put_node(message *graph, char *outputs, char *rest) {
    message node = new_message();
    put_text(&node, 3, outputs);
    put_text(&node, 4, next(&rest, " "));
    for (char *inputs = next(&rest, " "); inputs;)
        put_text(&node, 1, strsep(&inputs, ","));
    while (outputs)
        put_text(&node, 2, strsep(&outputs, ","));
    for (char *setting; (setting = next(&rest, " "));)
        put_attribute(&node, setting);
    put_message(graph, 1, &node);
}

static void put_statement(message *graph, char *rest, int64_t *opset) {
    char *first = next(&rest, " "), *second = next(&rest, " ");
    if (!first || !second)
        return;
    if (strcmp(second, "=") == 0) {
        put_node(graph, first, rest);
    } else if (strcmp(first, "opset") == 0) {
        *opset = atoll(second);
    } else if (strcmp(first, "output") == 0) {
        message port = new_message();
        put_text(&port, 1, second);
        put_message(graph, 12, &port);
    } else if (strcmp(first, "input") == 0 || strcmp(first, "indices") == 0) {
        put_input(graph, first[2] == 'p' ? JF_FLOAT32 : JF_INT64, second, next(&rest, " "));
    } else {
        put_initializer(graph, first, second, next(&rest, " "));
    }
}

const char *model_write_bytes(const void *bytes, size_t size) {
    static int file = -1;
    static char path[32];
    if (file < 0)
        file = memfd_create("model", MFD_CLOEXEC);
    require(ftruncate(file, 0) == 0 && pwrite(file, bytes, size, 0) == (ssize_t)size,
            "cannot write");
    snprintf(path, sizeof path, "/proc/self/fd/%d", file);
    return path;
}

const char *model_write(const char *text) {
    message model = new_message(), graph = new_message(), opset = new_message();
    int64_t version = 20;
    char *copy = strdup(text), *rest = copy;
    for (char *statement; (statement = next(&rest, ";"));)
        put_statement(&graph, statement, &version);
    free(copy);
    put_integer(&opset, 2, version);
    put_message(&model, 7, &graph);
    put_message(&model, 8, &opset);
    const char *path = model_write_bytes(model.bytes, model.stream.bytes_written);
    free(model.bytes);
    return path;
}

jf_graph *model_load(const char *text) {
    jf_graph *graph;
    jf_error err;
    assert_ok(jf_graph_load_onnx(model_write(text), &graph, &err), err);
    return graph;
}

static jf_status make_input(const jf_port *port, size_t index, int64_t free_size,
                            jf_tensor **tensor, jf_error *err) {
    int64_t dims[8];
    for (int axis = 0; axis < jf_port_rank(port); axis++)
        dims[axis] = jf_port_dim(port, axis) == JF_FREE ? free_size : jf_port_dim(port, axis);
    const jf_status status =
        jf_tensor_create(jf_port_type(port), jf_port_rank(port), dims, tensor, err);
    unsigned short seed[3] = {3, (unsigned short)index, 5};
    for (size_t i = 0; status == JF_OK && i < jf_tensor_element_count(*tensor); i++) {
        if (jf_port_type(port) == JF_FLOAT32)
            ((float *)jf_tensor_data(*tensor))[i] = (float)(2 * erand48(seed) - 1);
        else if (jf_port_type(port) == JF_INT64)
            ((int64_t *)jf_tensor_data(*tensor))[i] = erand48(seed) < 0.7;
    }
    return status;
}

jf_status model_run(const jf_graph *graph, jf_session *session, int64_t free_size,
                    jf_tensor *outputs[MODEL_MOST_PORTS], jf_error *err) {
    jf_tensor *inputs[MODEL_MOST_PORTS] = {0};
    jf_feed feeds[MODEL_MOST_PORTS];
    const size_t count = jf_graph_input_count(graph);
    require(count <= MODEL_MOST_PORTS && jf_graph_output_count(graph) <= MODEL_MOST_PORTS,
            "too many ports");
    memset(outputs, 0, sizeof inputs);
    jf_status status = JF_OK;
    for (size_t i = 0; status == JF_OK && i < count; i++) {
        status = make_input(jf_graph_input(graph, i), i, free_size, &inputs[i], err);
        feeds[i] = (jf_feed){jf_port_name(jf_graph_input(graph, i)), inputs[i]};
    }
    if (status == JF_OK)
        status = jf_session_run(session, feeds, count, outputs, err);
    model_free_tensors(inputs);
    return status;
}

void model_free_tensors(jf_tensor *tensors[MODEL_MOST_PORTS]) {
    for (size_t i = 0; i < MODEL_MOST_PORTS; i++)
        jf_tensor_free(tensors[i]);
}
