/* Linear quantisation, and the products of quantised tensors. */
#include <math.h>

#include "base/pages.h"
#include "ops/bytes.h"
#include "ops/narrow.h"
#include "ops/shared.h"
#include "ops/widen.h"

enum { QUANTIZE, DEQUANTIZE };
enum { X, SCALE, ZERO };

typedef struct {
    jf_axis_split split;
    size_t block;      /* How many in a row along the axis share a scale, or 0 with no blocks. */
    jf_type precision; /* Of the division. */
} linear_params;

static jf_status stated_type(const jf_step *step, const char *attribute, jf_type otherwise,
                             jf_type *type, jf_error *err) {
    const int64_t number = jf_node_integer(step->node, attribute, 0);
    *type = otherwise;
    return number ? jf_type_from_onnx(number, type, err) : JF_OK;
}

static jf_status place_scales(const jf_step *step, jf_error *err) {
    linear_params *p = step->params;
    const jf_shape *x = &step->inputs[X]->shape;
    const jf_value *scale = step->inputs[SCALE], *zero = step->inputs[ZERO];
    const int64_t block = jf_node_integer(step->node, "block_size", 0);
    p->split = (jf_axis_split){1, 1, jf_shape_count(x)};
    if (jf_value_count(scale) == 1 && (!zero || jf_value_count(zero) == 1))
        return JF_OK;
    int axis;
    JF_TRY(jf_resolve_axis(jf_node_integer(step->node, "axis", 1), x->rank, &axis, err));
    p->split = jf_split_at(x, 1U << axis);
    jf_shape wanted = {1, {x->dims[axis]}};
    if (block > 0) {
        p->block = (size_t)block;
        wanted = *x;
        wanted.dims[axis] = (int64_t)jf_divide_up(p->split.length, p->block);
    }
    JF_TRY(jf_require_shape(step, SCALE, wanted, err));
    return jf_require_shape(step, ZERO, wanted, err);
}

static jf_status whole_tensor_run(const jf_step *step, const jf_context *context, jf_error *err) {
    (void)err;
    const jf_value *x = step->inputs[X], *y = step->outputs[0];
    const bool quantizes = step->op->variant == QUANTIZE;
    const jf_byte_coding coding =
        jf_byte_coding_of((quantizes ? y : x)->type, step->inputs[SCALE], step->inputs[ZERO]);
    if (quantizes)
        jf_quantize(context, jf_value_count(x), x->data, coding, y->data);
    else
        jf_dequantize(context, jf_value_count(x), x->data, coding, y->data);
    return JF_OK;
}

/* Between float32 and bytes with one scale, there are kernels, and any layout will do. */
#define WHOLE_TENSOR(kind)                                                                         \
    .run = whole_tensor_run, .variant = (kind), .layout = JF_LAYOUT_ANY,                           \
    .layout_inputs = JF_INPUT(X)
static const jf_op whole_tensor_ops[] = {{"QuantizeLinear", WHOLE_TENSOR(QUANTIZE)},
                                         {"DequantizeLinear", WHOLE_TENSOR(DEQUANTIZE)}};

static jf_status linear_infer(jf_step *step, jf_error *err) {
    linear_params *p = step->params;
    const jf_value *x = step->inputs[X], *scale = step->inputs[SCALE], *zero = step->inputs[ZERO];
    const bool quantizes = step->op->variant == QUANTIZE;
    jf_value *y = step->outputs[0];
    JF_TRY(jf_require_floats(step, JF_INPUT(SCALE), err));
    const jf_type usual = !quantizes ? scale->type : zero ? zero->type : JF_UINT8;
    JF_TRY(stated_type(step, "output_dtype", usual, &y->type, err));
    JF_TRY(stated_type(step, "precision", scale->type, &p->precision, err));
    const jf_type whole = quantizes ? y->type : x->type, real = quantizes ? x->type : y->type;
    const char kind = jf_type_kind(whole);
    if ((kind != 'i' && kind != 'u') || jf_type_bytes(whole) > 4 || (zero && zero->type != whole) ||
        jf_type_kind(p->precision) != 'f' ||
        (jf_type_kind(real) != 'f' && !(quantizes && real == JF_INT32)))
        return jf_fail(err, JF_UNSUPPORTED, "%s to %s is not supported with these parameters",
                       jf_type_name(x->type), jf_type_name(y->type));
    y->shape = x->shape;
    if (jf_is_byte(whole) && real == JF_FLOAT32 && scale->type == JF_FLOAT32 &&
        p->precision == JF_FLOAT32 && jf_value_count(scale) == 1)
        step->op = &whole_tensor_ops[step->op->variant];
    return place_scales(step, err);
}

static void load_reals(const jf_value *value, size_t first, ptrdiff_t step, size_t count,
                       jf_number *numbers) {
    const char kind = value ? jf_type_kind(value->type) : 'f';
    if (value)
        jf_numbers_load(value->type, value->data, (ptrdiff_t)first, step, count, numbers);
    for (size_t i = 0; i < count; i++)
        numbers[i].real = value ? jf_number_real(kind, numbers[i]) : 0;
}

static void round_to_type(jf_type type, size_t count, jf_number *numbers) {
    jf_number narrow[JF_NUMBER_BATCH];
    jf_numbers_store('f', numbers, count, type, narrow, 0);
    jf_numbers_load(type, narrow, 0, 1, count, numbers);
}

static void linear_elements(void *context, size_t begin, size_t end, int thread) {
    (void)thread;
    const jf_step *step = ((const jf_job *)context)->step;
    const linear_params *p = step->params;
    const size_t inner = p->split.inner, length = p->split.length;
    jf_number x[JF_NUMBER_BATCH], scales[JF_NUMBER_BATCH], zeros[JF_NUMBER_BATCH];
    for (size_t first = begin, count; first < end; first += count) {
        const size_t along = first / inner % length, outer = first / inner / length;
        size_t place = along, left = inner - first % inner;
        if (p->block)
            place =
                (outer * jf_divide_up(length, p->block) + along / p->block) * inner + first % inner;
        else if (inner == 1)
            left = length - along;
        count = JF_MIN(JF_MIN(left, end - first), JF_NUMBER_BATCH);
        load_reals(step->inputs[X], first, 1, count, x);
        load_reals(step->inputs[SCALE], place, p->block || inner == 1, count, scales);
        load_reals(step->inputs[ZERO], place, p->block || inner == 1, count, zeros);
        if (step->op->variant == QUANTIZE) {
            for (size_t i = 0; i < count; i++)
                x[i].real /= scales[i].real;
            round_to_type(p->precision, count, x);
            for (size_t i = 0; i < count; i++)
                x[i].real = nearbyint(x[i].real) + zeros[i].real;
        } else {
            for (size_t i = 0; i < count; i++)
                x[i].real = (x[i].real - zeros[i].real) * scales[i].real;
        }
        jf_numbers_store('f', x, count, step->outputs[0]->type, step->outputs[0]->data,
                         (ptrdiff_t)first);
    }
}

static jf_status linear_run(const jf_step *step, const jf_context *context, jf_error *err) {
    (void)err;
    jf_step_parallel(step, context, jf_value_count(step->outputs[0]), 1, linear_elements);
    return JF_OK;
}

static jf_status dynamic_infer(jf_step *step, jf_error *err) {
    JF_TRY(jf_require_float32(step, err));
    step->outputs[0]->type = JF_UINT8;
    step->outputs[0]->shape = step->inputs[X]->shape;
    jf_set_optional_output(step, SCALE, JF_FLOAT32, (jf_shape){0});
    jf_set_optional_output(step, ZERO, JF_UINT8, (jf_shape){0});
    return JF_OK;
}

static jf_status dynamic_run(const jf_step *step, const jf_context *context, jf_error *err) {
    (void)err;
    const float *x = jf_input_floats(step, X);
    const size_t count = jf_value_count(step->inputs[X]);
    const jf_byte_coding coding = jf_byte_coding_fit(context->kernels, context->pool, count, x);
    jf_quantize(context, count, x, coding, step->outputs[0]->data);
    if (jf_optional_output(step, SCALE))
        *(float *)step->outputs[SCALE]->data = coding.scale;
    if (jf_optional_output(step, ZERO))
        *(uint8_t *)step->outputs[ZERO]->data = (uint8_t)coding.zero;
    return JF_OK;
}

/* Products with constant weights run on the int8 kernels. The others run in float64, which holds
 * their sums exactly. */
enum { MATMUL = 0, CONV = 1, RESCALES = 2 };
enum { OUT_SCALE = 6, OUT_ZERO, CONV_BIAS };

typedef struct {
    size_t data, scale, zero; /* Which inputs they are. */
    jf_shape zero_shape;      /* As it broadcasts to the operand. */
    jf_shape scale_shape;     /* As it broadcasts to the output. */
} quantized_operand;

typedef struct {
    quantized_operand operands[2];
    jf_step *product;
} product_params;

/* Lines up a scale or a zero point with a shape. In a Conv, filter_axis is where the filters are.
 */
static jf_status align(const jf_step *step, size_t input, size_t side, const jf_shape *target,
                       int filter_axis, jf_shape *aligned, jf_error *err) {
    const jf_value *value = jf_optional_input(step, input);
    if (!value || jf_value_count(value) == 1)
        return JF_OK;
    *aligned = value->shape;
    bool fits;
    if (step->op->variant & CONV) {
        fits = side == 1 && aligned->rank == 1;
        while (aligned->rank < target->rank - filter_axis)
            aligned->dims[aligned->rank++] = 1;
    } else {
        const jf_step *product = ((const product_params *)step->params)->product;
        if (side == 0 && aligned->rank == 1)
            aligned->dims[aligned->rank++] = 1;
        fits = product->inputs[0]->shape.rank > 1 && product->inputs[1]->shape.rank > 1 &&
               (aligned->rank == 1 || aligned->dims[aligned->rank - 1 - (int)side] == 1);
    }
    if (!fits || !jf_broadcasts_to(aligned, target))
        return jf_fail(err, JF_UNSUPPORTED, "\"%s\" is not supported with shape %s", value->name,
                       jf_shape_format(&value->shape).text);
    return JF_OK;
}

/* Whether a scale or a zero point is absent, or has one item, or one for each of so many columns.
 */
static bool fits_columns(const jf_value *value, size_t columns) {
    const size_t count = value ? jf_value_count(value) : 1;
    return count == 1 ||
           (count == columns && value->shape.dims[value->shape.rank - 1] == (int64_t)count);
}

static bool suits_kernels(const jf_step *step) {
    const quantized_operand *a = ((const product_params *)step->params)->operands, *b = a + 1;
    const jf_value *weights = step->inputs[b->data], *zero = jf_optional_input(step, b->zero);
    const bool is_conv = step->op->variant & CONV;
    if (weights->known != JF_KNOWN_PER_SESSION || (zero && zero->known != JF_KNOWN_PER_SESSION) ||
        jf_value_count(weights) == 0 || (!is_conv && weights->shape.rank != 2))
        return false;
    const size_t columns = (size_t)weights->shape.dims[!is_conv];
    const jf_value *bias = jf_optional_input(step, CONV_BIAS);
    if (step->op->variant & RESCALES &&
        (step->inputs[a->scale]->type != JF_FLOAT32 || step->inputs[b->scale]->type != JF_FLOAT32 ||
         step->inputs[OUT_SCALE]->type != JF_FLOAT32 || (bias && bias->type != JF_INT32)))
        return false;
    return jf_value_count(weights) / columns <= JF_MOST_INTEGER_DEPTH &&
           fits_columns(jf_optional_input(step, a->scale), 1) &&
           fits_columns(jf_optional_input(step, a->zero), 1) &&
           fits_columns(jf_optional_input(step, b->scale), columns) && fits_columns(zero, columns);
}

/* Whether a scale or a zero point is sure to have the same shape in every plan. */
static bool keeps_its_shape(const jf_value *value) {
    return !value || value->known == JF_KNOWN_PER_SESSION ||
           (value->producer && value->producer->op->infer == dynamic_infer &&
            value != value->producer->outputs[0]);
}

/* The step turns into a MatMul or a Conv whose operands are bytes. */
static jf_status become_product(jf_step *step, jf_error *err) {
    const quantized_operand *a = ((const product_params *)step->params)->operands, *b = a + 1;
    jf_value shapes[] = {{.type = JF_FLOAT32, .shape = step->inputs[a->data]->shape},
                         {.type = JF_FLOAT32, .shape = step->inputs[b->data]->shape}};
    jf_step *product;
    JF_TRY(jf_substep(step, step->op->variant & CONV ? "Conv" : "MatMul",
                      (jf_value *[]){&shapes[0], &shapes[1]}, 2, &product, err));
    const size_t sources[JF_PRODUCT_BYTE_INPUTS] = {[JF_PRODUCT_A] = a->data,
                                                    [JF_PRODUCT_B] = b->data,
                                                    [JF_PRODUCT_BIAS] = SIZE_MAX,
                                                    [JF_PRODUCT_ADDEND] = SIZE_MAX,
                                                    [JF_PRODUCT_A_SCALE] = a->scale,
                                                    [JF_PRODUCT_A_ZERO] = a->zero,
                                                    [JF_PRODUCT_B_SCALE] = b->scale,
                                                    [JF_PRODUCT_B_ZERO] = b->zero,
                                                    [JF_PRODUCT_OUT_SCALE] = OUT_SCALE,
                                                    [JF_PRODUCT_OUT_ZERO] = OUT_ZERO,
                                                    [JF_PRODUCT_INTEGER_BIAS] = CONV_BIAS};
    const jf_step given = *step;
    if (!jf_narrow_add_slots(step))
        return jf_fail_memory(err);
    for (size_t i = 0; i < JF_PRODUCT_BYTE_INPUTS; i++)
        step->inputs[i] = jf_optional_input(&given, sources[i]);
    /* Other shapes may not suit the kernels, and that plan would read the weights as they came. */
    for (size_t i = JF_PRODUCT_A_SCALE; i <= JF_PRODUCT_B_SCALE; i++)
        step->inputs[JF_PRODUCT_B]->is_disposable &= keeps_its_shape(step->inputs[i]);
    step->op = product->op;
    step->params = product->params;
    step->axes = product->axes;
    return JF_OK;
}

static jf_status product_infer(jf_step *step, jf_error *err) {
    product_params *p = step->params;
    const bool rescales = step->op->variant & RESCALES;
    const jf_value *bias = jf_optional_input(step, CONV_BIAS);
    jf_value a, b, wide_bias = {.type = JF_FLOAT64, .shape = bias ? bias->shape : (jf_shape){0}};
    jf_value *inputs[] = {&a, &b, &wide_bias};
    for (size_t side = 0; side < 2; side++) {
        quantized_operand *operand = &p->operands[side];
        operand->data = rescales ? 3 * side : side;
        operand->scale = rescales ? operand->data + 1 : SIZE_MAX;
        operand->zero = operand->data + 2;
        const jf_value *data = step->inputs[operand->data];
        const jf_value *zero = jf_optional_input(step, operand->zero);
        if (!jf_is_byte(data->type) || (zero && zero->type != data->type))
            return jf_fail(err, JF_UNSUPPORTED,
                           "\"%s\" is not supported unless it and its zero point are int8 or uint8",
                           data->name);
        *inputs[side] = (jf_value){.name = data->name, .type = JF_FLOAT64, .shape = data->shape};
    }
    JF_TRY(jf_substep(step, step->op->variant & CONV ? "Conv" : "MatMul", inputs, bias ? 3 : 2,
                      &p->product, err));
    const jf_shape *out = &p->product->outputs[0]->shape;
    for (size_t side = 0; side < 2; side++) {
        quantized_operand *operand = &p->operands[side];
        JF_TRY(
            align(step, operand->zero, side, &inputs[side]->shape, 0, &operand->zero_shape, err));
        JF_TRY(align(step, operand->scale, side, out, 1, &operand->scale_shape, err));
    }
    if (rescales) {
        JF_TRY(jf_require_floats(step, JF_INPUT(1) | JF_INPUT(4) | JF_INPUT(OUT_SCALE), err));
        if (jf_value_count(step->inputs[OUT_SCALE]) != 1 ||
            jf_value_count(step->inputs[OUT_ZERO]) != 1 ||
            !jf_is_byte(step->inputs[OUT_ZERO]->type))
            return jf_fail(err, JF_UNSUPPORTED,
                           "an output is not supported unless it has one scale and one 8-bit zero");
    }
    step->outputs[0]->type = rescales ? step->inputs[OUT_ZERO]->type : JF_INT32;
    step->outputs[0]->shape = *out;
    return suits_kernels(step) ? become_product(step, err)
                               : jf_widen(step, step->op, JF_FLOAT64, err);
}

static size_t room_for(const jf_value *value) {
    return jf_round_up(jf_value_bytes(value), JF_CACHE_LINE_BYTES);
}

static jf_status product_prepare(jf_step *step, const jf_context *context, jf_error *err) {
    jf_step *product = ((product_params *)step->params)->product;
    JF_TRY(product->op->prepare(product, context, err));
    step->scratch_bytes =
        room_for(product->inputs[0]) + room_for(product->inputs[1]) + product->scratch_bytes;
    step->thread_scratch_bytes = product->thread_scratch_bytes;
    return JF_OK;
}

static void rescale(void *context, const ptrdiff_t *offsets, const ptrdiff_t *steps,
                    size_t length) {
    const jf_step *step = context;
    const quantized_operand *operands = ((const product_params *)step->params)->operands;
    const double *a = step->inputs[operands[0].scale]->data;
    const double *b = step->inputs[operands[1].scale]->data;
    const float unit = (float)*(const double *)step->inputs[OUT_SCALE]->data;
    const double zero = *(const double *)step->inputs[OUT_ZERO]->data;
    for (ptrdiff_t i = 0; i < (ptrdiff_t)length; i++) {
        double *y = (double *)step->outputs[0]->data + offsets[0] + i * steps[0];
        const float factor =
            (float)a[offsets[1] + i * steps[1]] * (float)b[offsets[2] + i * steps[2]] / unit;
        *y = nearbyint(*y * factor) + zero;
    }
}

static jf_status product_run(const jf_step *step, const jf_context *context, jf_error *err) {
    const product_params *p = step->params;
    const jf_step *product = p->product;
    const jf_shape *out = &step->outputs[0]->shape;
    jf_strides strides[JF_WALK_OPERANDS] = {jf_dense_strides(out, out->rank)};
    jf_context inner = *context;
    for (size_t side = 0; side < 2; side++) {
        const quantized_operand *operand = &p->operands[side];
        jf_value *centred = product->inputs[side];
        const jf_value zero = {.type = JF_FLOAT64,
                               .shape = operand->zero_shape,
                               .data = jf_optional_data(step, operand->zero)};
        centred->data = zero.data ? inner.scratch : step->inputs[operand->data]->data;
        if (zero.data && jf_value_count(centred))
            jf_combine(context, JF_SUBTRACT, step->inputs[operand->data], &zero, centred);
        inner.scratch += room_for(centred);
        strides[1 + side] = jf_dense_strides(&operand->scale_shape, out->rank);
    }
    if (product->inputs[JF_PRODUCT_BIAS])
        product->inputs[JF_PRODUCT_BIAS]->data = step->inputs[CONV_BIAS]->data;
    product->outputs[0]->data = step->outputs[0]->data;
    JF_TRY(product->op->run(product, &inner, err));
    if (step->op->variant & RESCALES)
        jf_walk(context->pool, out, strides, rescale, (void *)step);
    return JF_OK;
}

#define LINEAR(kind)                                                                               \
    2, 3, linear_infer, linear_run, .variant = (kind), .params_bytes = sizeof(linear_params)
#define PRODUCT(kind)                                                                              \
    product_infer, product_run, product_prepare, .variant = (kind),                                \
                                                 .params_bytes = sizeof(product_params)

const jf_op jf_quantize_ops[] = {
    {"QuantizeLinear", LINEAR(QUANTIZE)},
    {"DequantizeLinear", LINEAR(DEQUANTIZE)},
    {"DynamicQuantizeLinear", 1, 1, dynamic_infer, dynamic_run, .extra_outputs = 2},
    {"MatMulInteger", 2, 4, PRODUCT(MATMUL)},
    {"ConvInteger", 2, 4, PRODUCT(CONV)},
    {"QLinearMatMul", 8, 8, PRODUCT(MATMUL | RESCALES)},
    {"QLinearConv", 8, 9, PRODUCT(CONV | RESCALES)},
    {0},
};
