/* Changes of element type. */
#include <float.h>
#include <locale.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "ops/infer.h"
#include "ops/numbers.h"

static jf_status cast_infer(jf_step *step, jf_error *err) {
    jf_value *out = step->outputs[0];
    out->shape = step->inputs[0]->shape;
    if (step->inputs[1])
        out->type = step->inputs[1]->type;
    else
        JF_TRY(jf_type_from_onnx(jf_node_integer(step->node, "to", 0), &out->type, err));
    if (out->type == JF_STRING && step->inputs[0]->type != JF_STRING)
        return jf_fail(err, JF_UNSUPPORTED, "CastLike to string is not supported; use Cast");
    /* CastLike has no use for the elements of its second input. */
    step->inputs[1] = NULL;
    step->input_count = 1;
    step->is_view = out->type == step->inputs[0]->type;
    return JF_OK;
}

static void cast_range(void *context, size_t begin, size_t end, int thread) {
    (void)thread;
    const jf_step *step = ((const jf_job *)context)->step;
    const jf_value *x = step->inputs[0], *out = step->outputs[0];
    jf_convert(x->type, (const char *)x->data + begin * jf_type_bytes(x->type), end - begin,
               out->type, (char *)out->data + begin * jf_type_bytes(out->type));
}

/* Enough for any double in full, with no exponent. */
enum { MOST_NUMBER_BYTES = 1100 };

static bool ends_number(const char *start, const char *end, size_t length) {
    return end > start && end + strspn(end, " \t\r\n") == start + length;
}

/* Whole numbers are read exactly. Others are truncated for an integer type, as reals are. */
static bool parse_number(jf_string given, jf_type type, void *data, size_t index) {
    char text[MOST_NUMBER_BYTES], *end;
    if (given.length >= sizeof text)
        return false;
    memcpy(text, given.bytes, given.length);
    text[given.length] = '\0';
    jf_number x = {.real = strtod(text, &end)};
    if (!ends_number(text, end, given.length))
        return false;
    char kind = 'f';
    if (type == JF_INT64 || (type == JF_UINT64 && x.real > 0)) {
        const uint64_t whole =
            type == JF_INT64 ? (uint64_t)strtoll(text, &end, 10) : strtoull(text, &end, 10);
        if (ends_number(text, end, given.length)) {
            kind = 'u';
            x.natural = whole;
        }
    }
    jf_numbers_store(kind, &x, 1, type, data, (ptrdiff_t)index);
    return true;
}

static jf_status parse_numbers(const void *context, jf_error *err) {
    const jf_step *step = context;
    const jf_string *texts = step->inputs[0]->data;
    const jf_value *out = step->outputs[0];
    for (size_t i = 0; i < jf_value_count(out); i++)
        if (!parse_number(texts[i], out->type, out->data, i))
            return jf_fail(err, JF_BAD_ARGUMENT, "element %zu, \"%.*s\", is not a number", i,
                           (int)JF_MIN(texts[i].length, 40), texts[i].bytes);
    return JF_OK;
}

/* A real gets the fewest digits that read back as the same element. */
static int format_number(const jf_tensor *x, size_t index, char *text, size_t room) {
    const jf_number number = jf_number_at(x->type, x->data, index);
    const char kind = jf_type_kind(x->type);
    if (kind != 'f')
        return kind == 'i' ? snprintf(text, room, "%" PRId64, number.integer)
                           : snprintf(text, room, "%" PRIu64, number.natural);
    if (!isfinite(number.real))
        return snprintf(text, room, "%s",
                        isnan(number.real) ? "NaN"
                        : number.real < 0  ? "-INF"
                                           : "INF");
    for (int digits = 1; digits < DBL_DECIMAL_DIG; digits++) {
        jf_number element;
        (void)snprintf(text, room, "%.*e", digits - 1, number.real);
        const jf_number read = {.real = strtod(text, NULL)};
        jf_numbers_store('f', &read, 1, x->type, &element, 0);
        /* With more room, 100 is not written as 1e+02. */
        if (jf_number_at(x->type, &element, 0).real == number.real)
            return snprintf(text, room, "%.*g", JF_MAX(digits, DBL_DIG), read.real);
    }
    return snprintf(text, room, "%.*g", DBL_DECIMAL_DIG, number.real);
}

static jf_status format_numbers(const void *context, jf_error *err) {
    const jf_call *call = context;
    const jf_tensor *x = call->inputs[0];
    JF_TRY(jf_tensor_create(JF_STRING, x->shape.rank, x->shape.dims, call->outputs, err));
    for (size_t i = 0; i < jf_shape_count(&x->shape); i++) {
        char text[32];
        const int length = format_number(x, i, text, sizeof text);
        JF_TRY(jf_tensor_set_string(call->outputs[0], i, text, (size_t)length, err));
    }
    return JF_OK;
}

/* The program's locale may have a decimal comma. */
static jf_status in_c_locale(jf_status (*convert)(const void *, jf_error *), const void *context,
                             jf_error *err) {
    const locale_t plain = newlocale(LC_ALL_MASK, "C", (locale_t)0);
    if (!plain)
        return jf_fail_memory(err);
    const locale_t before = uselocale(plain);
    const jf_status status = convert(context, err);
    uselocale(before);
    freelocale(plain);
    return status;
}

static bool casts_to_string(const jf_node *node) {
    return jf_node_integer(node, "to", 0) == JF_STRING;
}

static jf_status cast_evaluate(const jf_call *call, jf_error *err) {
    return call->inputs[0]->type == JF_STRING ? jf_tensor_copy(call->inputs[0], call->outputs, err)
                                              : in_c_locale(format_numbers, call, err);
}

static jf_status cast_run(const jf_step *step, const jf_context *context, jf_error *err) {
    if (step->inputs[0]->type == JF_STRING)
        return in_c_locale(parse_numbers, step, err);
    jf_step_parallel(step, context, jf_value_count(step->outputs[0]), 1, cast_range);
    return JF_OK;
}

static jf_status bit_cast_infer(jf_step *step, jf_error *err) {
    const jf_value *x = step->inputs[0];
    jf_value *out = step->outputs[0];
    JF_TRY(jf_type_from_onnx(jf_node_integer(step->node, "to", 0), &out->type, err));
    if (jf_type_bytes(out->type) != jf_type_bytes(x->type) || out->type == JF_STRING)
        return jf_fail(err, JF_BAD_MODEL, "the bits of %s do not make a %s", jf_type_name(x->type),
                       jf_type_name(out->type));
    out->shape = x->shape;
    return JF_OK;
}

static jf_status bit_cast_run(const jf_step *step, const jf_context *context, jf_error *err) {
    (void)context, (void)err;
    memcpy(step->outputs[0]->data, step->inputs[0]->data, jf_value_bytes(step->outputs[0]));
    return JF_OK;
}

#define ELEMENTWISE .layout = JF_LAYOUT_ANY, .layout_inputs = JF_INPUT(0)

const jf_op jf_cast_ops[] = {
    {"Cast", 1, 1, cast_infer, cast_run, ELEMENTWISE, .takes_strings = true,
     .evaluate = cast_evaluate, .needs_evaluate = casts_to_string},
    {"CastLike", 2, 2, cast_infer, cast_run, .type_inputs = JF_INPUT(1), ELEMENTWISE,
     .takes_strings = true},
    {"BitCast", 1, 1, bit_cast_infer, bit_cast_run, ELEMENTWISE},
    {0},
};
