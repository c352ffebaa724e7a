#include "ops/product.h"

#include <math.h>

/* A task's part of A, at the kernels' depth, and its part of C stay in an L2 of 512 KiB together.
 */
enum { MOST_TASK_ROWS = 24 * JF_TILE_ROWS, MOST_TASK_COLUMNS = 256 };

/* With fewer rows than this to use each weight, a thread would be waiting for memory. */
enum { FEWEST_OWN_ROWS = 8 * JF_TILE_ROWS };

/* With this many tasks each, threads end close together even if one of them is held up. */
enum { TASKS_PER_THREAD = 8 };

/* About 3 microseconds. Smaller tasks would spend much of their time on being handed out. */
enum { LEAST_TASK_MULTIPLIES = 128 * 1024 };

/* The size of the parts, a multiple of unit, when total is divided evenly into parts up to most. */
static size_t even_part(size_t total, size_t most, size_t unit) {
    const size_t units = jf_divide_up(JF_MAX(total, 1), unit);
    return jf_divide_up(units, jf_divide_up(units, JF_MAX(most / unit, 1))) * unit;
}

static size_t count_tasks(const jf_product *p) {
    return p->batches * jf_divide_up(p->rows, p->task_rows) *
           jf_divide_up(p->columns, p->task_columns);
}

static size_t table_bytes(const jf_product *p) {
    return p->task_rows * p->segments * sizeof(const float *);
}

void jf_product_prepare(jf_product *p, jf_step *step, const jf_context *context) {
    const size_t width = context->kernels->panel_width, threads = (size_t)context->threads;
    p->task_rows = even_part(p->rows, MOST_TASK_ROWS, JF_TILE_ROWS);
    /* A thread that keeps the same rows from one layer to the next finds them in its own cache. */
    const size_t blocks = jf_round_up(jf_divide_up(p->rows, p->task_rows), threads);
    if (p->batches == 1 && p->rows >= blocks * FEWEST_OWN_ROWS)
        p->task_rows = jf_round_up(jf_divide_up(p->rows, blocks), 2);
    p->task_columns = even_part(p->columns, MOST_TASK_COLUMNS, width);
    /* From here columns are divided first, since each new block of rows reads all the weights
     * again. */
    while (threads > 1 && count_tasks(p) < threads * TASKS_PER_THREAD &&
           p->task_rows * p->task_columns * p->segments * p->depth >= 2 * LEAST_TASK_MULTIPLIES) {
        const size_t tasks = count_tasks(p);
        const bool uneven = tasks < threads * 4 || tasks % threads;
        if (p->task_columns > width)
            p->task_columns = even_part(p->columns, p->task_columns / 2, width);
        else if (p->task_rows > (tasks < threads ? 2 : 8) * (size_t)JF_TILE_ROWS && uneven)
            p->task_rows = even_part(p->rows, p->task_rows - JF_TILE_ROWS, JF_TILE_ROWS);
        else
            break;
    }
    step->thread_scratch_bytes =
        sizeof(jf_product_rows) + table_bytes(p) + p->task_rows * p->patch_floats * sizeof(float);
}

jf_product_data jf_product_operands(const jf_step *step, const jf_context *context,
                                    const jf_matrices *weights, const float *packed,
                                    size_t panel_width) {
    if (!packed) {
        jf_matrices current = *weights;
        current.data = jf_input_floats(step, JF_PRODUCT_B);
        jf_pack(context->pool, &current, panel_width, (float *)context->scratch);
    }
    return (jf_product_data){.packed = packed ? packed : (const float *)context->scratch,
                             .bias = jf_input_floats(step, JF_PRODUCT_BIAS),
                             .addend = jf_input_floats(step, JF_PRODUCT_ADDEND),
                             .c = step->outputs[0]->data,
                             .activation = step->unary};
}

jf_epilogue jf_epilogue_of(jf_unary activation) {
    if (activation.kind == JF_UNARY_CLAMP)
        return (jf_epilogue){.low = activation.alpha, .high = activation.beta};
    return (jf_epilogue){-INFINITY, INFINITY, activation};
}

void jf_epilogue_finish(const jf_kernels *kernels, jf_epilogue epilogue, size_t rows,
                        size_t columns, float *c, size_t c_stride) {
    for (size_t row = 0; epilogue.rest.kind && row < rows; row++)
        kernels->unary(epilogue.rest, columns, c + row * c_stride, c + row * c_stride);
}

/* One slice of the depth, which starts at row k of each panel, across all the panels. */
static void multiply_slice(const jf_kernels *kernels, const jf_panel_product *whole,
                           jf_panel_product slice, size_t k) {
    const size_t width = kernels->panel_width, whole_depth = whole->segments * whole->depth;
    const size_t next_k = k + slice.segments * slice.depth;
    if (k > 0) {
        slice.bias = NULL;
        slice.addend = slice.c;
        slice.addend_stride = slice.c_stride;
    }
    if (next_k < whole_depth) {
        slice.low = -INFINITY;
        slice.high = INFINITY;
    }
    const float *after = next_k < whole_depth ? whole->b + next_k * width : whole->next_b;
    for (size_t column = 0; column < whole->columns; column += width) {
        jf_panel_product panel = slice;
        panel.columns = JF_MIN(width, whole->columns - column);
        panel.b += column * whole_depth + k * width;
        panel.next_b = column + width < whole->columns ? panel.b + width * whole_depth : after;
        panel.c += column;
        panel.bias = slice.bias ? slice.bias + column : NULL;
        panel.addend = slice.addend ? slice.addend + column : NULL;
        kernels->multiply_panel(&panel);
    }
}

void jf_multiply_panels(const jf_kernels *kernels, const jf_panel_product *whole) {
    if (whole->depth == 0) {
        multiply_slice(kernels, whole, *whole, 0);
        return;
    }
    /* A slice is several whole segments, or a part of one. */
    const size_t segments = even_part(whole->segments, kernels->panel_depth / whole->depth, 1);
    const size_t depth = even_part(whole->depth, kernels->panel_depth, 4);
    for (size_t segment = 0; segment < whole->segments; segment += segments) {
        for (size_t offset = 0; offset < whole->depth; offset += depth) {
            jf_panel_product slice = *whole;
            slice.a += segment * whole->rows;
            slice.a_offset += offset;
            slice.segments = JF_MIN(segments, whole->segments - segment);
            slice.depth = JF_MIN(depth, whole->depth - offset);
            multiply_slice(kernels, whole, slice, segment * whole->depth + offset);
        }
    }
}

typedef struct {
    const jf_product *product;
    const jf_job *job;
    const jf_product_data *data;
} product_job;

static void multiply_block(const product_job *work, const jf_product_rows *block, size_t column) {
    const jf_product *p = work->product;
    const jf_product_data *data = work->data;
    const jf_kernels *kernels = work->job->context->kernels;
    const size_t depth = p->segments * p->depth;
    const size_t matrix_floats = jf_round_up(p->columns, kernels->panel_width) * depth;
    const float *matrix = data->packed + block->matrix * matrix_floats;
    const size_t offset = block->c_offset + block->first_row * p->c_stride + column;
    const jf_epilogue epilogue = jf_epilogue_of(data->activation);
    jf_panel_product whole = {
        .rows = block->rows,
        .columns = JF_MIN(p->task_columns, p->columns - column),
        .segments = p->segments,
        .depth = p->depth,
        .a = block->table,
        .b = matrix + column * depth,
        .c = data->c + offset,
        .c_stride = p->c_stride,
        .scale = p->scale,
        .low = epilogue.low,
        .high = epilogue.high,
        .bias = data->bias ? data->bias + block->bias_offset + column : NULL,
        .addend = data->addend ? data->addend + offset : NULL,
        .addend_stride = p->c_stride,
    };
    /* This thread is likely to take the next task too. */
    if (column + whole.columns < p->columns)
        whole.next_b = whole.b + whole.columns * depth;
    else
        whole.next_b = block->first_row + block->rows < p->rows ? matrix : matrix + matrix_floats;
    jf_multiply_panels(kernels, &whole);
    jf_epilogue_finish(kernels, epilogue, whole.rows, whole.columns, whole.c, whole.c_stride);
}

/* A thread's scratch starts with the rows that it last located, which its next task often shares.
 */
static void run_tasks(void *context, size_t begin, size_t end, int thread) {
    const product_job *work = context;
    const jf_product *p = work->product;
    jf_product_rows *block = jf_thread_scratch(work->job->step, work->job->context, thread);
    const size_t across = jf_divide_up(p->columns, p->task_columns);
    const size_t down = jf_divide_up(p->rows, p->task_rows);
    for (size_t task = begin; task < end; task++) {
        const size_t batch = task / across / down, first_row = task / across % down * p->task_rows;
        if (block->rows == 0 || block->batch != batch || block->first_row != first_row) {
            *block = (jf_product_rows){.batch = batch,
                                       .first_row = first_row,
                                       .rows = JF_MIN(p->task_rows, p->rows - first_row),
                                       .table = (const float **)(block + 1),
                                       .patches = (float *)((char *)(block + 1) + table_bytes(p))};
            p->locate(work->job, block);
        }
        multiply_block(work, block, task % across * p->task_columns);
    }
}

void jf_product_run(const jf_product *p, const jf_job *job, const jf_product_data *data) {
    for (int thread = 0; thread < job->context->threads; thread++)
        ((jf_product_rows *)jf_thread_scratch(job->step, job->context, thread))->rows = 0;
    const size_t multiplies =
        JF_MIN(p->task_rows, p->rows) * p->task_columns * p->segments * p->depth;
    jf_parallel_for(job->context->pool, count_tasks(p),
                    LEAST_TASK_MULTIPLIES / JF_MAX(multiplies, 1), run_tasks,
                    &(product_job){p, job, data});
}
