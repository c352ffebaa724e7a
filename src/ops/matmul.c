/* MatMul and Gemm. */
#include <math.h>
#include <string.h>

#include "ops/narrow.h"
#include "ops/shared.h"
#include "ops/wide_product.h"
#include "ops/widen.h"

typedef struct {
    jf_product product;
    jf_matrices b;
    const float *packed;
    const jf_narrowing *narrowing; /* Or NULL. */
    jf_shape batch_shape;
    jf_strides a_batch_strides, b_batch_strides; /* In whole matrices. */
    bool a_is_transposed;
    float beta; /* Of a Gemm whose C is no plain bias, and is copied to the output first. Else 0. */
} matmul_params;

/* Which matrix of A a product of the batch takes, and which of B. */
static size_t find_matrices(const matmul_params *m, size_t batch, size_t *b_matrix) {
    size_t a_matrix = 0, rest = batch;
    *b_matrix = 0;
    for (int axis = m->batch_shape.rank - 1; axis >= 0; axis--) {
        const size_t dim = (size_t)m->batch_shape.dims[axis];
        a_matrix += rest % dim * (size_t)m->a_batch_strides.of[axis];
        *b_matrix += rest % dim * (size_t)m->b_batch_strides.of[axis];
        rest /= dim;
    }
    return a_matrix;
}

static void locate_rows(const jf_job *job, jf_product_rows *block) {
    const matmul_params *m = job->step->params;
    const size_t rows = m->product.rows, depth = m->product.depth;
    const size_t a_matrix = find_matrices(m, block->batch, &block->matrix);
    block->c_offset = block->batch * rows * m->product.columns;
    const float *a = block->data->a + a_matrix * rows * depth;
    for (size_t r = 0; r < block->rows; r++)
        block->table[r] =
            m->a_is_transposed ? block->patches + r * depth : a + (block->first_row + r) * depth;
    for (size_t k = 0; m->a_is_transposed && k < depth; k++)
        for (size_t r = 0; r < block->rows; r++)
            block->patches[r * depth + k] = a[k * rows + block->first_row + r];
}

static void describe(matmul_params *m, size_t rows, size_t depth, size_t columns) {
    m->product = (jf_product){.batches = 1,
                              .rows = rows,
                              .columns = columns,
                              .segments = 1,
                              .depth = depth,
                              .c_stride = columns,
                              .scale = 1,
                              .locate = locate_rows};
    m->b = (jf_matrices){.count = 1,
                         .segments = 1,
                         .depth = depth,
                         .columns = columns,
                         .matrix_stride = depth * columns,
                         .depth_stride = columns,
                         .column_stride = 1};
}

static jf_status fail_mismatch(const jf_step *step, jf_error *err) {
    return jf_fail(err, JF_BAD_MODEL, "cannot multiply %s by %s",
                   jf_shape_format(&step->inputs[JF_PRODUCT_A]->shape).text,
                   jf_shape_format(&step->inputs[JF_PRODUCT_B]->shape).text);
}

static void multiply_wide_batch(const jf_job *job, jf_pool *pool, size_t batch) {
    const jf_step *step = job->step;
    const matmul_params *m = step->params;
    const size_t rows = m->product.rows, depth = m->product.depth, columns = m->product.columns;
    size_t b_matrix;
    const size_t a_matrix = find_matrices(m, batch, &b_matrix);
    const jf_wide_product product = {
        .rows = rows,
        .depth = depth,
        .columns = columns,
        .a = (jf_number *)step->inputs[JF_PRODUCT_A]->data + a_matrix * rows * depth,
        .b = (jf_number *)step->inputs[JF_PRODUCT_B]->data + b_matrix * depth * columns,
        .c = (jf_number *)step->outputs[0]->data + batch * rows * columns,
        .a_row_stride = m->a_is_transposed ? 1 : depth,
        .a_depth_stride = m->a_is_transposed ? rows : 1,
        .b_depth_stride = m->b.depth_stride,
        .b_column_stride = m->b.column_stride,
        .c_stride = columns,
        .of_integers = step->outputs[0]->type != JF_FLOAT64};
    memset(product.c, 0, rows * columns * sizeof(jf_number));
    jf_multiply_wide(job->context->kernels, pool, &product);
}

static void multiply_wide_batches(void *context, size_t begin, size_t end, int thread) {
    (void)thread;
    for (size_t batch = begin; batch < end; batch++)
        multiply_wide_batch(context, NULL, batch);
}

static void scale_wide(const jf_context *context, const jf_value *from, float factor,
                       const jf_value *to) {
    jf_number number;
    jf_convert(JF_FLOAT32, &factor, 1, to->type, &number);
    jf_combine(context, JF_MULTIPLY, from, &(jf_value){.type = to->type, .data = &number}, to);
}

static jf_status wide_prepare(jf_step *step, const jf_context *context, jf_error *err) {
    (void)context;
    (void)err;
    const jf_value *c = step->inputs[JF_PRODUCT_BIAS];
    step->scratch_bytes = c ? jf_value_bytes(c) : 0;
    return JF_OK;
}

static jf_status wide_run(const jf_step *step, const jf_context *context, jf_error *err) {
    (void)err;
    const matmul_params *m = step->params;
    const jf_product *p = &m->product;
    const jf_value *c = step->inputs[JF_PRODUCT_BIAS], *out = step->outputs[0];
    if (p->batches >= 2 * (size_t)context->threads)
        jf_step_parallel(step, context, p->batches, p->rows * p->depth * p->columns / 8,
                         multiply_wide_batches);
    else
        for (size_t batch = 0; batch < p->batches; batch++)
            multiply_wide_batch(&(jf_job){step, context}, context->pool, batch);
    if (p->scale != 1)
        scale_wide(context, out, p->scale, out);
    if (c) {
        const jf_value scaled = {.type = c->type, .shape = c->shape, .data = context->scratch};
        scale_wide(context, c, m->beta != 0 ? m->beta : 1, &scaled);
        jf_combine(context, JF_ADD, out, &scaled, out);
    }
    return JF_OK;
}

static const jf_op wide_op = {"MatMul", .run = wide_run, .prepare = wide_prepare};

static jf_status finish_infer(jf_step *step, const jf_shape *out, jf_error *err) {
    const matmul_params *m = step->params;
    const char kind = jf_type_kind(step->inputs[JF_PRODUCT_A]->type);
    jf_set_output(step, out);
    if (kind == 'f')
        return jf_widen_floats(step, &wide_op, err);
    if (kind == 'b')
        return jf_fail(err, JF_UNSUPPORTED, "bool is not supported");
    if (m->product.scale != truncf(m->product.scale) || m->beta != truncf(m->beta))
        return jf_fail(err, JF_UNSUPPORTED,
                       "a fraction as alpha or beta is not supported for integers");
    return jf_widen(step, &wide_op, JF_INT64, err);
}

static jf_status matmul_infer(jf_step *step, jf_error *err) {
    JF_TRY(jf_require_same_type(step, 0, err));
    const jf_shape *a = &step->inputs[JF_PRODUCT_A]->shape, *b = &step->inputs[JF_PRODUCT_B]->shape;
    if (a->rank == 0 || b->rank == 0 || a->dims[a->rank - 1] != b->dims[JF_MAX(b->rank - 2, 0)])
        return fail_mismatch(step, err);
    /* A vector counts as one row on the left, or one column on the right. */
    const int64_t rows = a->rank > 1 ? a->dims[a->rank - 2] : 1;
    const int64_t columns = b->rank > 1 ? b->dims[b->rank - 1] : 1;
    jf_shape a_batch = *a, b_batch = *b;
    a_batch.rank = JF_MAX(a->rank - 2, 0);
    b_batch.rank = JF_MAX(b->rank - 2, 0);
    jf_shape out = a_batch;
    JF_TRY(jf_broadcast(&out, &b_batch, err));

    matmul_params *m = step->params;
    describe(m, (size_t)rows, (size_t)a->dims[a->rank - 1], (size_t)columns);
    m->b.count = jf_shape_count(&b_batch);
    if (m->b.count == 1) {
        m->product.rows *= jf_shape_count(&a_batch);
    } else {
        m->batch_shape = out;
        m->product.batches = jf_shape_count(&out);
        m->a_batch_strides = jf_dense_strides(&a_batch, out.rank);
        m->b_batch_strides = jf_dense_strides(&b_batch, out.rank);
    }
    if (a->rank > 1)
        out.dims[out.rank++] = rows;
    if (b->rank > 1) {
        step->axes = 1U << out.rank;
        out.dims[out.rank++] = columns;
    }
    step->takes_addend = b->rank > 1;
    return finish_infer(step, &out, err);
}

static jf_status gemm_infer(jf_step *step, jf_error *err) {
    JF_TRY(jf_require_same_type(step, 0, err));
    matmul_params *m = step->params;
    const jf_shape *a = &step->inputs[JF_PRODUCT_A]->shape, *b = &step->inputs[JF_PRODUCT_B]->shape;
    m->a_is_transposed = jf_node_integer(step->node, "transA", 0);
    const bool b_is_transposed = jf_node_integer(step->node, "transB", 0);
    /* From opset 29, A may have any leading axes. */
    if (a->rank == 0 || b->rank != 2 || (a->rank != 2 && step->opset < 29))
        return fail_mismatch(step, err);
    if (a->rank != 2 && m->a_is_transposed)
        return jf_fail(err, JF_UNSUPPORTED, "transA is not supported, except for a matrix");
    jf_shape out = m->a_is_transposed ? (jf_shape){2, {a->dims[1], a->dims[0]}} : *a;
    const int last = out.rank - 1;
    const int64_t depth = out.dims[last];
    if (depth != b->dims[b_is_transposed])
        return fail_mismatch(step, err);
    out.dims[last] = b->dims[!b_is_transposed];
    step->axes = 1U << last;

    describe(m, jf_shape_span(&out, 0, last), (size_t)depth, (size_t)out.dims[last]);
    m->product.scale = jf_node_real(step->node, "alpha", 1);
    m->product.patch_floats = m->a_is_transposed ? (size_t)depth : 0;
    if (b_is_transposed) {
        m->b.depth_stride = 1;
        m->b.column_stride = (size_t)depth;
    }
    const jf_value *c = step->inputs[JF_PRODUCT_BIAS];
    const float beta = jf_node_real(step->node, "beta", 1);
    if (c && !jf_broadcasts_to(&c->shape, &out))
        return jf_fail(err, JF_BAD_MODEL, "C has shape %s, which does not broadcast to %s",
                       jf_shape_format(&c->shape).text, jf_shape_format(&out).text);
    if (beta == 0)
        step->inputs[JF_PRODUCT_BIAS] = NULL;
    else if (c && (beta != 1 || !jf_spans_axes(c, &out, step->axes)))
        m->beta = beta;
    step->takes_addend = m->beta == 0;
    return finish_infer(step, &out, err);
}

static jf_status matmul_prepare(jf_step *step, const jf_context *context, jf_error *err) {
    matmul_params *m = step->params;
    const jf_step *transpose = step->inputs[JF_PRODUCT_B]->deferred;
    if (transpose) {
        const bool by_rows = m->b.depth_stride == 1;
        m->b.depth_stride = by_rows ? m->b.columns : 1;
        m->b.column_stride = by_rows ? 1 : m->b.depth;
        step->inputs[JF_PRODUCT_B] = transpose->inputs[0];
    }
    m->b.data = jf_input_floats(step, JF_PRODUCT_B);
    step->overwritable = JF_INPUT(JF_PRODUCT_ADDEND);
    if (m->b.count == 1 && !m->a_is_transposed && jf_narrow_choose(step, context, &m->b))
        return jf_narrow_prepare(step, context, &m->b, m->product.rows, &m->product, &m->narrowing,
                                 err);
    jf_product_prepare(&m->product, step, context);
    return jf_pack_prepare(step, context, &m->b, context->kernels->fp32.panel_width, &m->packed,
                           err);
}

static jf_status matmul_run(const jf_step *step, const jf_context *context, jf_error *err) {
    (void)err;
    const matmul_params *m = step->params;
    const jf_value *out = step->outputs[0];
    const jf_job job = {step, context};
    jf_product_data data = jf_product_operands(step);
    if (m->beta != 0) {
        const jf_value beta = {.type = JF_FLOAT32, .data = (void *)&m->beta};
        jf_combine(context, JF_MULTIPLY, step->inputs[JF_PRODUCT_BIAS], &beta, out);
        data.bias = NULL;
        data.addend = out->data;
    }
    if (m->narrowing) {
        jf_narrow_run(m->narrowing, &m->product, &job, data);
        return JF_OK;
    }
    data.packed = jf_product_weights(&job, &m->b, m->packed, context->kernels->fp32.panel_width);
    jf_product_run(&m->product, &job, &data);
    return JF_OK;
}

const jf_op jf_matmul_ops[] = {
    {"MatMul", 2, 2, matmul_infer, matmul_run, matmul_prepare,
     .params_bytes = sizeof(matmul_params)},
    {"Gemm", 2, 3, gemm_infer, matmul_run, matmul_prepare, .params_bytes = sizeof(matmul_params)},
    {0},
};
