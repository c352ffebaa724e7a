#include "tune/export_int8.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { LARGEST_CODE = 127, MOST_TAPS = 64 };

/* Its reciprocal is finite. */
static const float SMALLEST_SCALE = 1e-37f;

/* In ONNX Runtime, a product gains only with this many multiply-adds for each element that the
 * operators around it read and write. */
enum { MATMUL_BREAK_EVEN = 128, CONV_BREAK_EVEN = 40 };
static const char TOO_SMALL[] = "int8 is slower in ONNX Runtime at that size";

static size_t depth_of(const jf_export_weights *w) {
    return w->taps * w->channels;
}

static bool gains(const jf_export_weights *w, size_t break_even) {
    return depth_of(w) * w->columns >= break_even * (depth_of(w) + w->columns);
}

static float weight_at(const jf_export_weights *w, size_t row, size_t column) {
    return (
        (const float *)w->tensor->data)[row / w->channels + row % w->channels * w->channel_stride +
                                        column * w->column_stride];
}

/* The scale keeps the sum of each pair of rows within a code, so that AVX2's products of pairs
 * cannot saturate. It is NaN for a column that is not finite. */
static float column_scale(const jf_export_weights *w, size_t column) {
    float largest = 0, zero_if_finite = 0, before = 0;
    for (size_t row = 0; row < depth_of(w); row++) {
        const float weight = weight_at(w, row, column);
        largest = fmaxf(largest, fmaxf(fabsf(weight), fabsf(weight + before)));
        zero_if_finite += weight * 0;
        before = row % 2 ? 0 : weight;
    }
    return largest / LARGEST_CODE + zero_if_finite;
}

/* Adds the codes as a constant. Multiplies each of the scales by its column's, and gives what a
 * row of ones would come to. */
static size_t add_codes(jf_rewrite *r, const jf_export_weights *w, float *scales, float *sums) {
    int8_t *codes = calloc(JF_MAX(depth_of(w) * w->columns, 1), 1);
    r->store->out_of_memory |= !codes;
    for (size_t column = 0; codes && column < w->columns; column++) {
        const float scale = column_scale(w, column);
        int32_t sum = 0;
        for (size_t row = 0; isnormal(scale) && row < depth_of(w); row++) {
            const int32_t code = (int32_t)rintf(weight_at(w, row, column) / scale);
            codes[row * w->columns + column] = (int8_t)code;
            sum += code;
        }
        scales[column] *= scale;
        if (sums)
            sums[column] = (float)sum * scales[column];
    }
    const jf_shape shape = {2, {(int64_t)depth_of(w), (int64_t)w->columns}};
    const size_t edge = jf_rewrite_constant(r, JF_INT8, shape, codes);
    free(codes);
    return edge;
}

static size_t add_list(jf_rewrite *r, const float *values, size_t count) {
    return jf_rewrite_constant(r, JF_FLOAT32, (jf_shape){1, {(int64_t)count}}, values);
}

static size_t reduce_rows(jf_rewrite *r, const char *type, size_t x) {
    static const int64_t last = -1;
    jf_attribute axes = {"axes", JF_ATTRIBUTE_INTEGERS, .integers = &last, .integer_count = 1};
    if (jf_graph_opset(r->graph) < 18)
        return JF_EMIT_WITH(r, type, &axes, x);
    const size_t axis = jf_rewrite_integers(r, &last, 1);
    return JF_EMIT(r, type, x, axis);
}

/* Gives each row a scale and a zero point of its own. */
static void encode_rows(jf_rewrite *r, size_t x, jf_edge_facts *rows) {
    const size_t zero = jf_rewrite_scalar(r, 0), one = jf_rewrite_scalar(r, 1),
                 steps = jf_rewrite_scalar(r, UINT8_MAX),
                 smallest = jf_rewrite_scalar(r, SMALLEST_SCALE),
                 no_offset = jf_rewrite_constant(r, JF_UINT8, (jf_shape){0}, &(uint8_t){0});
    const size_t most = reduce_rows(r, "ReduceMax", x), least = reduce_rows(r, "ReduceMin", x);
    const size_t above = JF_EMIT(r, "Max", most, zero), lowest = JF_EMIT(r, "Min", least, zero);
    const size_t below = JF_EMIT(r, "Neg", lowest), range = JF_EMIT(r, "Add", above, below);
    const size_t step = JF_EMIT(r, "Div", range, steps);
    rows->scale = JF_EMIT(r, "Max", step, smallest);
    const size_t factor = JF_EMIT(r, "Reciprocal", rows->scale);
    const size_t offset = JF_EMIT(r, "Mul", below, factor);
    rows->zero = JF_EMIT(r, "Round", offset);
    const size_t scaled = JF_EMIT(r, "Mul", x, factor);
    const size_t shifted = JF_EMIT(r, "Add", scaled, rows->zero);
    rows->codes = JF_EMIT(r, "QuantizeLinear", shifted, one, no_offset);
}

static void add_gemm_term(jf_rewrite *r, const jf_node *node, size_t product) {
    const float beta = jf_node_real(node, "beta", 1);
    if (node->input_count < 3 || beta == 0)
        return;
    const size_t factor = jf_rewrite_scalar(r, beta);
    const size_t term = beta == 1 ? node->inputs[2] : JF_EMIT(r, "Mul", node->inputs[2], factor);
    JF_EMIT(r, "Add", product, term);
}

/* ONNX Runtime's MatMulInteger takes one zero point only, so those of the rows are taken off
 * afterwards. */
const char *jf_export_int8_matmul(jf_rewrite *r, const jf_node *node, const jf_export_weights *w) {
    if (w->tensor->shape.rank != 2)
        return "int8 is exported only for weights that are one matrix";
    if (!gains(w, MATMUL_BREAK_EVEN))
        return TOO_SMALL;
    float *scales = jf_rewrite_alloc(r, 2 * w->columns, sizeof *scales);
    if (!scales)
        return NULL;
    const bool is_gemm = strcmp(node->op_type, "Gemm") == 0;
    jf_edge_facts transposed = {0}, *rows = &r->facts[node->inputs[0]];
    if (is_gemm && jf_node_integer(node, "transA", 0))
        encode_rows(r, JF_EMIT(r, "Transpose", node->inputs[0]), rows = &transposed);
    else if (!rows->codes)
        encode_rows(r, node->inputs[0], rows);
    for (size_t i = 0; i < w->columns; i++)
        scales[i] = is_gemm ? jf_node_real(node, "alpha", 1) : 1;
    size_t inputs[] = {rows->codes, add_codes(r, w, scales, scales + w->columns)};
    const size_t column_scales = add_list(r, scales, w->columns),
                 sums = add_list(r, scales + w->columns, w->columns);
    size_t y = jf_rewrite_add(r, (jf_node){r->stem, "MatMulInteger", inputs, .input_count = 2});
    y = jf_rewrite_cast(r, y, JF_FLOAT32);
    y = JF_EMIT(r, "Mul", y, column_scales);
    const size_t offsets = JF_EMIT(r, "Mul", rows->zero, sums);
    y = JF_EMIT(r, "Sub", y, offsets);
    y = JF_EMIT(r, "Mul", y, rows->scale);
    if (is_gemm)
        add_gemm_term(r, node, y);
    jf_rewrite_finish(r, node->outputs[0]);
    return NULL;
}

/* The pads are those of one image whose channels come last. */
typedef struct {
    int rank;
    const int64_t *sizes;
    int64_t strides[JF_MAX_RANK], dilations[JF_MAX_RANK], pads[2 * JF_MAX_RANK];
    bool has_pads, has_strides;
} window;

static bool read_list(const jf_node *node, const char *name, int count, int64_t least,
                      int64_t *values) {
    const jf_attribute *given = jf_node_attribute(node, name);
    if (given && given->integer_count != (size_t)count)
        return false;
    for (int i = 0; i < count; i++) {
        values[i] = given ? given->integers[i] : least;
        if (values[i] < least || values[i] > INT32_MAX)
            return false;
    }
    return true;
}

static bool read_window(const jf_node *node, const jf_shape *weights, window *w) {
    *w = (window){.rank = weights->rank - 2, .sizes = weights->dims + 2};
    int64_t pads[2 * JF_MAX_RANK] = {0};
    const char *mode = jf_node_text(node, "auto_pad", "NOTSET");
    const bool is_lower = strcmp(mode, "SAME_LOWER") == 0,
               is_same = is_lower || strcmp(mode, "SAME_UPPER") == 0;
    if (!read_list(node, "strides", w->rank, 1, w->strides) ||
        !read_list(node, "dilations", w->rank, 1, w->dilations) ||
        (strcmp(mode, "VALID") != 0 && !read_list(node, "pads", 2 * w->rank, 0, pads)))
        return false;
    for (int axis = 0; axis < w->rank; axis++) {
        const int64_t reach = (w->sizes[axis] - 1) * w->dilations[axis];
        if (is_same && reach && w->strides[axis] > 1)
            return false;
        const int64_t before = is_same ? (reach + is_lower) / 2 : pads[axis];
        const int64_t after = is_same ? reach - before : pads[w->rank + axis];
        w->pads[axis] = before;
        w->pads[w->rank + 1 + axis] = after;
        w->has_pads |= before || after;
        w->has_strides |= w->strides[axis] > 1;
    }
    return true;
}

/* Lays all the codes that an output sees side by side, where the channels were. */
static size_t gather_taps(jf_rewrite *r, const window *w, size_t tap_count, size_t image) {
    if (tap_count == 1 && !w->has_strides)
        return image;
    const size_t axes = jf_rewrite_integers(r, (int64_t[JF_MAX_RANK]){0, 1, 2, 3, 4, 5}, w->rank),
                 strides = jf_rewrite_integers(r, w->strides, w->rank);
    size_t taps[MOST_TAPS] = {0};
    for (size_t tap = 0; tap < tap_count; tap++) {
        int64_t starts[JF_MAX_RANK], ends[JF_MAX_RANK], rest = (int64_t)tap;
        for (int axis = w->rank - 1; axis >= 0; rest /= w->sizes[axis--]) {
            const int64_t place = rest % w->sizes[axis], later = w->sizes[axis] - 1 - place;
            starts[axis] = place * w->dilations[axis];
            ends[axis] = later ? -later * w->dilations[axis] : INT64_MAX;
        }
        const size_t from = jf_rewrite_integers(r, starts, w->rank),
                     to = jf_rewrite_integers(r, ends, w->rank);
        taps[tap] = JF_EMIT(r, "Slice", image, from, to, axes, strides);
    }
    jf_attribute last = {"axis", JF_ATTRIBUTE_INTEGER, .integer = w->rank};
    return tap_count == 1
               ? taps[0]
               : jf_rewrite_add(r, (jf_node){NULL, "Concat", taps, NULL, tap_count, 0, &last, 1});
}

/* A body for Scan, so that DynamicQuantizeLinear sees one image at a time. ONNX Runtime fuses all
 * from MatMulInteger on into one operator. NULL with no memory. */
static const jf_graph *image_body(jf_rewrite *outer, const window *shape,
                                  const jf_export_weights *w, float *scales, const float *biases) {
    jf_rewrite body = {.store = outer->store, .stem = outer->stem}, *r = &body;
    if (!jf_array_push(&r->store->graphs, NULL) || jf_graph_create(&r->graph, NULL) != JF_OK)
        return NULL;
    r->store->graphs.items[r->store->graphs.count - 1] = r->graph;
    size_t x = jf_rewrite_edge(r), coding[3];
    for (size_t i = 0; i < JF_COUNT_OF(coding); i++)
        coding[i] = jf_rewrite_edge(r);
    jf_rewrite_add(r, (jf_node){NULL, "DynamicQuantizeLinear", &x, coding, 1, .output_count = 3});
    if (shape->has_pads) {
        const size_t pads = jf_rewrite_integers(r, shape->pads, 2 * shape->rank + 2);
        coding[0] = JF_EMIT(r, "Pad", coding[0], pads, coding[2]);
    }
    const size_t patches = gather_taps(r, shape, w->taps, coding[0]);
    size_t inputs[] = {patches, add_codes(r, w, scales, NULL), coding[2]};
    const size_t column_scales = add_list(r, scales, w->columns),
                 bias = add_list(r, biases, w->columns);
    const size_t factors = JF_EMIT(r, "Mul", coding[1], column_scales);
    size_t y = jf_rewrite_add(r, (jf_node){r->stem, "MatMulInteger", inputs, .input_count = 3});
    y = jf_rewrite_cast(r, y, JF_FLOAT32);
    y = JF_EMIT(r, "Mul", y, factors);
    y = JF_EMIT(r, "Add", y, bias);
    if (r->store->out_of_memory)
        return NULL;
    jf_shape any = {.rank = shape->rank + 1};
    for (int axis = 0; axis < any.rank; axis++)
        any.dims[axis] = JF_FREE;
    const jf_edge *edges = r->graph->edges.items;
    return jf_array_push(&r->graph->inputs, (jf_port){edges[x].name, x, JF_FLOAT32, any, {0}}) &&
                   jf_array_push(&r->graph->outputs,
                                 (jf_port){edges[y].name, y, JF_FLOAT32, any, {0}})
               ? r->graph
               : NULL;
}

static const float *list_of(const jf_rewrite *r, size_t edge, size_t count) {
    const jf_tensor *tensor = jf_rewrite_floats(r, edge, NULL);
    return tensor && jf_shape_count(&tensor->shape) == count ? tensor->data : NULL;
}

/* Takes in a BatchNormalization that alone reads the edge, and gives the edge that is now made. */
static size_t fold_normalization(jf_rewrite *r, size_t edge, size_t count, float *scales,
                                 float *biases) {
    enum { GAIN = 1, SHIFT, MEAN, VARIANCE, INPUTS };
    const jf_node *next = r->facts[edge].last_reader;
    if (!next || r->facts[edge].readers != 1 || strcmp(next->op_type, "BatchNormalization") != 0 ||
        next->input_count != INPUTS || next->output_count != 1 ||
        jf_node_integer(next, "training_mode", 0))
        return edge;
    const float *lists[INPUTS];
    for (size_t i = GAIN; i < INPUTS; i++)
        if (!(lists[i] = list_of(r, next->inputs[i], count)))
            return edge;
    for (size_t c = 0; c < count; c++) {
        scales[c] =
            lists[GAIN][c] / sqrtf(lists[VARIANCE][c] + jf_node_real(next, "epsilon", 1e-5f));
        biases[c] = (biases[c] - lists[MEAN][c]) * scales[c] + lists[SHIFT][c];
    }
    r->facts[next->outputs[0]].is_done = true;
    return next->outputs[0];
}

/* Moves the channels to the last axis, or back. ONNX Runtime cancels these between layers. */
static size_t move_channels(jf_rewrite *r, size_t x, int rank, bool to_last) {
    int64_t order[JF_MAX_RANK] = {0};
    for (int axis = 1; axis < rank; axis++)
        order[axis] = 1 + (to_last ? axis : axis + rank - 3) % (rank - 1);
    jf_attribute perm = {"perm", JF_ATTRIBUTE_INTEGERS, .integers = order,
                         .integer_count = (size_t)rank};
    return JF_EMIT_WITH(r, "Transpose", &perm, x);
}

/* ONNX Runtime's ConvInteger is slower than its Conv, and QLinearConv needs the output's range
 * beforehand. So this is a product of matrices. */
const char *jf_export_int8_conv(jf_rewrite *r, const jf_node *node, const jf_export_weights *w) {
    window shape;
    const int rank = w->tensor->shape.rank;
    if (jf_node_integer(node, "group", 1) != 1 || w->taps > MOST_TAPS ||
        !read_window(node, &w->tensor->shape, &shape))
        return "int8 is not exported for a convolution with groups, more than 64 taps, or "
               "auto_pad and strides";
    if (!gains(w, CONV_BREAK_EVEN))
        return TOO_SMALL;
    float *scales = jf_rewrite_alloc(r, 2 * w->columns, sizeof *scales);
    if (!scales)
        return NULL;
    float *biases = scales + w->columns;
    const float *given = node->input_count > 2 ? list_of(r, node->inputs[2], w->columns) : NULL;
    for (size_t c = 0; c < w->columns; c++) {
        scales[c] = 1;
        biases[c] = given ? given[c] : 0;
    }
    const bool bias_varies = node->input_count > 2 && !given;
    const size_t output = bias_varies
                              ? node->outputs[0]
                              : fold_normalization(r, node->outputs[0], w->columns, scales, biases);
    jf_attribute scan[] = {
        {"body", JF_ATTRIBUTE_GRAPH, .graph = image_body(r, &shape, w, scales, biases)},
        {"num_scan_inputs", JF_ATTRIBUTE_INTEGER, .integer = 1}};
    r->store->out_of_memory |= !scan[0].graph;
    size_t y = move_channels(r, node->inputs[0], rank, true);
    y = jf_rewrite_add(r, (jf_node){r->stem, "Scan", &y, NULL, 1, 0, scan, JF_COUNT_OF(scan)});
    if (bias_varies)
        y = JF_EMIT(r, "Add", y, node->inputs[2]);
    move_channels(r, y, rank, false);
    jf_rewrite_finish(r, output);
    return NULL;
}
