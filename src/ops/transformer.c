/* RotaryEmbedding, and com.microsoft's fused steps of a transformer other than attention. */
#include <string.h>

#include "ops/widen.h"

static size_t width_of(const jf_value *value) {
    return (size_t)jf_last_dim(value);
}

static jf_status run_rows(const jf_step *step, const jf_context *context, jf_loop_body *body) {
    const size_t width = width_of(step->outputs[0]);
    if (jf_value_count(step->outputs[0]))
        jf_step_parallel(step, context, jf_value_count(step->outputs[0]) / width, width, body);
    return JF_OK;
}

static jf_status require_indices(const jf_value *ids, jf_error *err) {
    if (ids && jf_type_kind(ids->type) != 'i')
        return jf_fail(err, JF_BAD_MODEL, "\"%s\" is %s, but must be of signed integers", ids->name,
                       jf_type_name(ids->type));
    return JF_OK;
}

/* Each of the ids, if there are any, must be a row of the table. */
static jf_status check_indices(const jf_value *ids, const jf_value *table, jf_error *err) {
    for (size_t i = 0; ids && i < jf_value_count(ids); i++)
        if ((uint64_t)jf_integer_at(ids, i) >= (uint64_t)table->shape.dims[0])
            return jf_fail(err, JF_BAD_ARGUMENT,
                           "\"%s\" holds %" PRId64 ", but \"%s\" has %" PRId64 " rows", ids->name,
                           jf_integer_at(ids, i), table->name, table->shape.dims[0]);
    return JF_OK;
}

enum { ROTATED, COSINES, SINES, ROTARY_POSITIONS };

typedef struct {
    size_t heads, tokens, width, pairs;
} rotary_params;

static jf_status rotary_infer(jf_step *step, jf_error *err) {
    JF_TRY(jf_require_floats(step, ~JF_INPUT(ROTARY_POSITIONS), err));
    const jf_value *positions = step->inputs[ROTARY_POSITIONS];
    JF_TRY(require_indices(positions, err));
    const jf_shape *x = &step->inputs[ROTATED]->shape;
    const int64_t heads = x->rank == 4 ? x->dims[1] : jf_node_integer(step->node, "num_heads", 0);
    if (x->rank != 4 && (x->rank != 3 || heads < 1 || x->dims[2] % heads))
        return jf_fail(err, JF_BAD_MODEL, "shape %s cannot be split into %" PRId64 " heads",
                       jf_shape_format(x).text, heads);
    const int64_t tokens = x->dims[x->rank - 2];
    const int64_t width = x->rank == 4 ? x->dims[3] : x->dims[2] / heads;
    const int64_t stated = jf_node_integer(step->node, "rotary_embedding_dim", 0);
    const int64_t turned = stated ? stated : width;
    if (turned < 0 || turned > width || turned % 2)
        return jf_fail(err, JF_BAD_MODEL, "cannot rotate %" PRId64 " of %" PRId64 " in pairs",
                       turned, width);
    const jf_shape cache = positions
                               ? (jf_shape){2, {step->inputs[COSINES]->shape.dims[0], turned / 2}}
                               : (jf_shape){3, {x->dims[0], tokens, turned / 2}};
    JF_TRY(jf_require_shape(step, COSINES, cache, err));
    JF_TRY(jf_require_shape(step, SINES, cache, err));
    JF_TRY(jf_require_shape(step, ROTARY_POSITIONS, (jf_shape){2, {x->dims[0], tokens}}, err));
    *(rotary_params *)step->params =
        (rotary_params){(size_t)heads, (size_t)tokens, (size_t)width, (size_t)turned / 2};
    jf_set_output(step, x);
    return jf_widen_floats(step, NULL, err);
}

static void rotate_heads(void *context, size_t begin, size_t end, int thread) {
    (void)thread;
    const jf_step *step = ((const jf_job *)context)->step;
    const rotary_params *p = step->params;
    const jf_value *positions = step->inputs[ROTARY_POSITIONS];
    const bool interleaved = jf_node_integer(step->node, "interleaved", 0);
    const size_t stride = interleaved ? 2 : 1, partner = interleaved ? 1 : p->pairs;
    for (size_t row = begin; row < end; row++) {
        const size_t token = step->inputs[ROTATED]->shape.rank == 3
                                 ? row / p->heads
                                 : row / p->tokens / p->heads * p->tokens + row % p->tokens;
        const size_t first =
            (positions ? (size_t)jf_integer_at(positions, token) : token) * p->pairs;
        const float *cosines = jf_input_floats(step, COSINES) + first;
        const float *sines = jf_input_floats(step, SINES) + first;
        const float *x = jf_input_floats(step, ROTATED) + row * p->width;
        float *y = (float *)step->outputs[0]->data + row * p->width;
        for (size_t i = 0; i < p->pairs; i++) {
            const float real = x[i * stride], imaginary = x[i * stride + partner];
            y[i * stride] = cosines[i] * real - sines[i] * imaginary;
            y[i * stride + partner] = sines[i] * real + cosines[i] * imaginary;
        }
        memcpy(y + 2 * p->pairs, x + 2 * p->pairs, (p->width - 2 * p->pairs) * sizeof *y);
    }
}

static jf_status rotary_run(const jf_step *step, const jf_context *context, jf_error *err) {
    const rotary_params *p = step->params;
    JF_TRY(check_indices(step->inputs[ROTARY_POSITIONS], step->inputs[COSINES], err));
    jf_step_parallel(step, context, jf_value_count(step->outputs[0]) / p->width, p->width,
                     rotate_heads);
    return JF_OK;
}

static jf_status gelu_infer(jf_step *step, jf_error *err) {
    JF_TRY(jf_require_floats(step, JF_ALL_INPUTS, err));
    const jf_value *x = step->inputs[0];
    JF_TRY(jf_require_shape(step, 1, (jf_shape){1, {(int64_t)width_of(x)}}, err));
    step->overwritable = JF_INPUT(0);
    jf_set_output(step, &x->shape);
    return jf_widen_floats(step, NULL, err);
}

static void gelu_rows(void *context, size_t begin, size_t end, int thread) {
    (void)thread;
    const jf_step *step = ((const jf_job *)context)->step;
    const jf_kernels *kernels = ((const jf_job *)context)->context->kernels;
    const size_t width = width_of(step->outputs[0]);
    const float *bias = jf_input_floats(step, 1);
    for (size_t row = begin; row < end; row++) {
        const float *x = jf_input_floats(step, 0) + row * width;
        float *y = (float *)step->outputs[0]->data + row * width;
        if (bias)
            kernels->binary(JF_BINARY_ADD, width, x, 1, bias, 1, y);
        kernels->unary((jf_unary){.kind = step->op->variant}, width, bias ? y : x, y);
    }
}

static jf_status gelu_run(const jf_step *step, const jf_context *context, jf_error *err) {
    (void)err;
    return run_rows(step, context, gelu_rows);
}

enum { SKIP_X, SKIP, SKIP_GAMMA, SKIP_BETA, SKIP_BIAS };
enum { SKIP_MEAN = 1, SKIP_INVERSE, SKIP_SUM };

static jf_status skip_infer(jf_step *step, jf_error *err) {
    JF_TRY(jf_require_floats(step, JF_ALL_INPUTS, err));
    const jf_value *x = step->inputs[SKIP_X], *skip = step->inputs[SKIP];
    const int rank = x->shape.rank;
    if (rank < 2 || rank > 3 ||
        !(jf_shape_equal(&skip->shape, &x->shape) || jf_spans_axes(skip, &x->shape, ~1U)))
        return jf_fail(err, JF_BAD_MODEL, "skip %s does not fit an input of shape %s",
                       jf_shape_format(&skip->shape).text, jf_shape_format(&x->shape).text);
    for (size_t i = SKIP_GAMMA; i <= SKIP_BIAS; i++)
        JF_TRY(jf_require_shape(step, i, (jf_shape){1, {x->shape.dims[rank - 1]}}, err));
    if (width_of(x) == 0)
        return jf_fail(err, JF_UNSUPPORTED, "empty rows are not supported");
    jf_shape moments = x->shape;
    moments.dims[rank - 1] = 1;
    jf_set_optional_output(step, SKIP_MEAN, JF_FLOAT32, moments);
    jf_set_optional_output(step, SKIP_INVERSE, JF_FLOAT32, moments);
    jf_set_optional_output(step, SKIP_SUM, x->type, x->shape);
    jf_set_output(step, &x->shape);
    return jf_widen_floats(step, NULL, err);
}

static void skip_rows(void *context, size_t begin, size_t end, int thread) {
    (void)thread;
    const jf_step *step = ((const jf_job *)context)->step;
    const jf_kernels *kernels = ((const jf_job *)context)->context->kernels;
    const size_t width = width_of(step->outputs[0]), skips = jf_value_count(step->inputs[SKIP]);
    const jf_value *sums = jf_optional_output(step, SKIP_SUM);
    const float epsilon = jf_node_real(step->node, "epsilon", 1e-12F);
    for (size_t row = begin; row < end; row++) {
        float *y = (float *)step->outputs[0]->data + row * width, moments[2];
        float *sum = sums ? (float *)sums->data + row * width : y;
        kernels->binary(JF_BINARY_ADD, width, jf_input_floats(step, SKIP_X) + row * width, 1,
                        jf_input_floats(step, SKIP) + row * width % skips, 1, sum);
        if (step->inputs[SKIP_BIAS])
            kernels->binary(JF_BINARY_ADD, width, sum, 1, jf_input_floats(step, SKIP_BIAS), 1, sum);
        kernels->normalize(width, sum, jf_input_floats(step, SKIP_GAMMA),
                           jf_input_floats(step, SKIP_BETA), epsilon, y, moments);
        for (size_t i = SKIP_MEAN; i <= SKIP_INVERSE; i++)
            if (jf_optional_output(step, i))
                ((float *)step->outputs[i]->data)[row] = moments[i - SKIP_MEAN];
    }
}

static jf_status skip_run(const jf_step *step, const jf_context *context, jf_error *err) {
    (void)err;
    return run_rows(step, context, skip_rows);
}

enum { WORD_IDS, SEGMENT_IDS, WORDS, POSITIONS, SEGMENTS, GAMMA, BETA, MASK, POSITION_IDS };
enum { MASK_LENGTHS = 1, EMBEDDING_SUM };

static jf_status embed_infer(jf_step *step, jf_error *err) {
    const jf_shape *ids = &step->inputs[WORD_IDS]->shape;
    const jf_value *words = step->inputs[WORDS], *places = jf_optional_input(step, POSITION_IDS);
    if (!words || !step->inputs[POSITIONS] || !jf_optional_input(step, GAMMA) ||
        (step->inputs[SEGMENT_IDS] && !step->inputs[SEGMENTS]))
        return jf_fail(err, JF_BAD_MODEL, "an embedding or gamma is missing");
    const jf_shape all = {2, {ids->dims[0], ids->dims[1]}}, one = {2, {1, ids->dims[1]}};
    const int64_t width = (int64_t)width_of(words);
    for (size_t i = 0; i < step->input_count; i++) {
        const jf_value *input = step->inputs[i];
        if (input && i >= WORDS && i <= BETA) {
            JF_TRY(jf_require_floats(step, JF_INPUT(i), err));
            const jf_shape table = {2, {input->shape.dims[0], width}};
            JF_TRY(jf_require_shape(step, i, i < GAMMA ? table : (jf_shape){1, {width}}, err));
        } else if (input) {
            JF_TRY(require_indices(input, err));
            const bool is_shared = i == POSITION_IDS && input->shape.dims[0] == 1;
            JF_TRY(jf_require_shape(step, i, is_shared ? one : all, err));
        }
    }
    if (words->type == JF_FLOAT64)
        return jf_fail(err, JF_UNSUPPORTED, "float64 is not supported");
    if (!places && ids->dims[1] > step->inputs[POSITIONS]->shape.dims[0])
        return jf_fail(err, JF_BAD_MODEL, "there are %" PRId64 " tokens, but %" PRId64 " positions",
                       ids->dims[1], step->inputs[POSITIONS]->shape.dims[0]);
    const jf_shape out = {3, {ids->dims[0], ids->dims[1], width}};
    step->outputs[0]->type = words->type;
    step->outputs[0]->shape = out;
    jf_set_optional_output(step, MASK_LENGTHS, JF_INT32, (jf_shape){1, {ids->dims[0]}});
    jf_set_optional_output(step, EMBEDDING_SUM, words->type, out);
    return jf_widen_floats(step, NULL, err);
}

static const float *embedding(const jf_step *step, size_t table, size_t ids_input, size_t token) {
    const jf_value *ids = jf_optional_input(step, ids_input);
    const size_t row = ids ? (size_t)jf_integer_at(ids, token % jf_value_count(ids))
                           : token % (size_t)step->outputs[0]->shape.dims[1];
    return jf_input_floats(step, table) + row * width_of(step->outputs[0]);
}

static void embed_rows(void *context, size_t begin, size_t end, int thread) {
    (void)thread;
    const jf_step *step = ((const jf_job *)context)->step;
    const jf_kernels *kernels = ((const jf_job *)context)->context->kernels;
    const size_t width = width_of(step->outputs[0]);
    const jf_value *sums = jf_optional_output(step, EMBEDDING_SUM);
    for (size_t row = begin; row < end; row++) {
        float *y = (float *)step->outputs[0]->data + row * width, moments[2];
        float *sum = sums ? (float *)sums->data + row * width : y;
        kernels->binary(JF_BINARY_ADD, width, embedding(step, WORDS, WORD_IDS, row), 1,
                        embedding(step, POSITIONS, POSITION_IDS, row), 1, sum);
        if (step->inputs[SEGMENT_IDS])
            kernels->binary(JF_BINARY_ADD, width, sum, 1,
                            embedding(step, SEGMENTS, SEGMENT_IDS, row), 1, sum);
        kernels->normalize(width, sum, jf_optional_data(step, GAMMA), jf_optional_data(step, BETA),
                           jf_node_real(step->node, "epsilon", 1e-12F), y, moments);
    }
}

static jf_status embed_run(const jf_step *step, const jf_context *context, jf_error *err) {
    JF_TRY(check_indices(step->inputs[WORD_IDS], step->inputs[WORDS], err));
    JF_TRY(check_indices(step->inputs[SEGMENT_IDS], step->inputs[SEGMENTS], err));
    JF_TRY(check_indices(jf_optional_input(step, POSITION_IDS), step->inputs[POSITIONS], err));
    const jf_value *mask = jf_optional_input(step, MASK);
    const jf_value *lengths = jf_optional_output(step, MASK_LENGTHS);
    if (lengths)
        memset(lengths->data, 0, jf_value_bytes(lengths));
    for (size_t i = 0; lengths && mask && i < jf_value_count(mask); i++)
        ((int32_t *)lengths->data)[i / width_of(mask)] += jf_integer_at(mask, i) == 1;
    return run_rows(step, context, embed_rows);
}

const jf_op jf_transformer_ops[] = {
    {"RotaryEmbedding", 3, 4, rotary_infer, rotary_run, .params_bytes = sizeof(rotary_params)},
    {"com.microsoft.Gelu", 1, 1, gelu_infer, gelu_run, .variant = JF_UNARY_GELU},
    {"com.microsoft.BiasGelu", 2, 2, gelu_infer, gelu_run, .variant = JF_UNARY_GELU},
    {"com.microsoft.FastGelu", 1, 2, gelu_infer, gelu_run, .variant = JF_UNARY_GELU_TANH},
    {"com.microsoft.SkipLayerNormalization", 3, 5, skip_infer, skip_run, .extra_outputs = 3},
    {"com.microsoft.EmbedLayerNormalization", 1, 9, embed_infer, embed_run, .extra_outputs = 2},
    {0},
};
