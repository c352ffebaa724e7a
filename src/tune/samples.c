#include "tune/samples.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/hash.h"
#include "base/line.h"
#include "base/size.h"

static bool has_fixed_rows(const jf_port *port) {
    return port->shape.rank > 0 && port->shape.dims[0] != JF_FREE;
}

/* A model that fixes its first axis takes that many rows as one sample. */
static size_t rows_per_sample(const jf_port *port) {
    return has_fixed_rows(port) ? (size_t)port->shape.dims[0] : 1;
}

static size_t samples_in(const jf_port *port, const jf_tensor *tensor) {
    return tensor->shape.rank == 0 || rows_per_sample(port) == 0
               ? 1
               : (size_t)tensor->shape.dims[0] / rows_per_sample(port);
}

static jf_status place_feed(jf_samples *samples, const jf_feed *feed, jf_error *err) {
    jf_line names = "";
    for (size_t i = 0; i < samples->graph->inputs.count; i++) {
        const char *name = samples->graph->inputs.items[i].name;
        if (strcmp(name, feed->name) == 0 && samples->inputs[i])
            return jf_fail(err, JF_BAD_ARGUMENT, "input \"%s\" is given twice", name);
        if (strcmp(name, feed->name) == 0) {
            samples->inputs[i] = feed->tensor;
            return JF_OK;
        }
        jf_line_list(names, name);
    }
    return jf_fail(err, JF_BAD_ARGUMENT, "the model has no input \"%.200s\", only: %.700s",
                   feed->name, names);
}

static jf_status count_samples(jf_samples *samples, jf_error *err) {
    const char *longest = "";
    bool is_fixed = false;
    for (size_t i = 0; i < samples->graph->inputs.count; i++) {
        const jf_port *port = &samples->graph->inputs.items[i];
        const jf_tensor *tensor = samples->inputs[i];
        if (!tensor)
            return jf_fail(err, JF_BAD_ARGUMENT, "input \"%s\" is missing", port->name);
        const size_t count = samples_in(port, tensor), rows = rows_per_sample(port);
        if (count == 0 || (tensor->shape.rank > 0 && (size_t)tensor->shape.dims[0] != count * rows))
            return jf_fail(err, JF_BAD_ARGUMENT,
                           "input \"%s\" has shape %s, but its first axis must list one or more "
                           "samples of %zu row%s",
                           port->name, jf_shape_format(&tensor->shape).text, rows,
                           rows == 1 ? "" : "s");
        if (count > 1 && samples->count > 1 && count != samples->count)
            return jf_fail(err, JF_BAD_ARGUMENT, "input \"%s\" has %zu samples, but \"%s\" has %zu",
                           port->name, count, longest, samples->count);
        longest = count > 1 ? port->name : longest;
        samples->count = JF_MAX(samples->count, count);
        is_fixed |= count > 1 && has_fixed_rows(port);
        samples->can_batch |= tensor->shape.rank > 0 && !has_fixed_rows(port);
    }
    samples->can_batch &= !is_fixed;
    return JF_OK;
}

jf_status jf_samples_init(jf_samples *samples, const jf_graph *graph, const jf_feed *feeds,
                          size_t feed_count, jf_error *err) {
    *samples =
        (jf_samples){graph, calloc(graph->inputs.count + 1, sizeof(const jf_tensor *)), .count = 1};
    if (!samples->inputs)
        return jf_fail_memory(err);
    for (size_t i = 0; i < feed_count; i++) {
        if (!feeds[i].name || !feeds[i].tensor)
            return jf_fail(err, JF_BAD_ARGUMENT, "feed %zu has no name or no tensor", i);
        JF_TRY(place_feed(samples, &feeds[i], err));
    }
    JF_TRY(count_samples(samples, err));
    samples->order = calloc(samples->count + 1, sizeof *samples->order);
    samples->hashes = calloc(samples->count + 1, sizeof *samples->hashes);
    if (!samples->order || !samples->hashes)
        return jf_fail_memory(err);
    /* Files are often sorted, as by class or length, and only the first samples may be used. */
    for (size_t i = 0; i < samples->count; i++) {
        const size_t other = jf_hash_mix(i) % (i + 1);
        samples->order[i] = samples->order[other];
        samples->order[other] = i;
    }
    return JF_OK;
}

void jf_samples_free(jf_samples *samples) {
    free(samples->inputs);
    free(samples->order);
    free(samples->hashes);
}

static const char *find_sample(const jf_samples *samples, size_t input, size_t sample,
                               size_t *bytes) {
    const jf_tensor *all = samples->inputs[input];
    const size_t count = samples_in(&samples->graph->inputs.items[input], all);
    *bytes = jf_tensor_bytes(all) / count;
    return (const char *)all->data + samples->order[sample % samples->count] % count * *bytes;
}

bool jf_samples_repeats(jf_samples *samples, size_t sample) {
    uint64_t hash = 0;
    for (size_t input = 0, bytes; input < samples->graph->inputs.count; input++) {
        const char *data = find_sample(samples, input, sample, &bytes);
        const jf_string *strings = (const jf_string *)data;
        if (samples->inputs[input]->type != JF_STRING)
            hash = jf_hash_mix(hash) ^ jf_hash_bytes(data, bytes);
        else
            for (size_t i = 0; i < bytes / sizeof *strings; i++)
                hash = jf_hash_mix(hash) ^ jf_hash_bytes(strings[i].bytes, strings[i].length);
    }
    samples->hashes[sample] = hash;
    for (size_t earlier = 0; earlier < sample; earlier++)
        if (samples->hashes[earlier] == hash)
            return true;
    return false;
}

void jf_samples_drop(jf_samples *samples, size_t sample) {
    samples->order[sample] = samples->order[--samples->count];
}

jf_tensor jf_batch_part(const jf_tensor *output, size_t index, size_t size) {
    jf_tensor part = {output->type, output->shape, .data = output->data};
    if (part.shape.rank > 0 && (size_t)part.shape.dims[0] % size == 0) {
        part.shape.dims[0] /= (int64_t)size;
        part.data = (char *)part.data + index * jf_tensor_bytes(&part);
    }
    return part;
}

static jf_status take_input(const jf_samples *samples, size_t input, jf_batch batch,
                            jf_tensor **taken, jf_error *err) {
    const jf_port *port = &samples->graph->inputs.items[input];
    const jf_tensor *all = samples->inputs[input];
    const size_t copies = all->shape.rank == 0 || has_fixed_rows(port) ? 1 : batch.size;
    jf_shape shape = all->shape;
    if (shape.rank > 0)
        shape.dims[0] = (int64_t)(copies * rows_per_sample(port));
    JF_TRY(jf_shape_check(&shape, err));
    JF_TRY(jf_tensor_allocate(all->type, &shape, taken, err));
    for (size_t i = 0, bytes; i < copies; i++) {
        const char *data = find_sample(samples, input, batch.first + i * batch.stride, &bytes);
        if (bytes)
            memcpy((char *)(*taken)->data + i * bytes, data, bytes);
    }
    return JF_OK;
}

jf_status jf_samples_take(const jf_samples *samples, jf_batch batch, jf_feed_set *set,
                          jf_error *err) {
    const jf_graph *graph = samples->graph;
    *set = (jf_feed_set){calloc(graph->inputs.count + 1, sizeof *set->feeds), 0};
    if (!set->feeds)
        return jf_fail_memory(err);
    for (; set->count < graph->inputs.count; set->count++) {
        jf_tensor *taken;
        JF_TRY(take_input(samples, set->count, batch, &taken, err));
        set->feeds[set->count] = (jf_feed){graph->inputs.items[set->count].name, taken};
    }
    return JF_OK;
}

void jf_feed_set_free(jf_feed_set *set) {
    for (size_t i = 0; i < set->count; i++)
        jf_tensor_free((jf_tensor *)set->feeds[i].tensor);
    free(set->feeds);
    *set = (jf_feed_set){0};
}
