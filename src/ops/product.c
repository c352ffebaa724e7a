#include "ops/product.h"

#include <math.h>

#include "base/pages.h"

/* A task's part of A, at the kernels' depth, and its part of C stay in an L2 of 512 KiB together.
 * Only integers, whose depth is not sliced, reach the limit on words. */
enum { MOST_TASK_TILES = 12, MOST_BLOCK_COLUMNS = 512, MOST_ROW_WORDS = 1024 };

/* With fewer tiles of rows than this to use each weight, a thread would be waiting for memory. */
enum { FEWEST_OWN_TILES = 8 };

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

static bool is_one_row(const jf_product *p) {
    return p->rows == 1 && p->segments == 1;
}

static size_t table_bytes(const jf_product *p) {
    return p->task_rows * p->segments * sizeof(const float *);
}

/* In a thread's scratch they follow the block, its table and its codings. */
static size_t patches_offset(const jf_product *p) {
    return jf_round_up(sizeof(jf_product_rows) + table_bytes(p) +
                           p->task_rows * sizeof(jf_row_coding),
                       JF_CACHE_LINE_BYTES);
}

void jf_product_prepare(jf_product *p, jf_step *step, const jf_context *context) {
    if (!p->multiplier)
        p->multiplier = &context->kernels->fp32;
    p->words = p->encode ? jf_divide_up(p->depth, p->multiplier->word_elements) : p->depth;
    if (p->encode)
        p->patch_floats = p->words;
    const size_t width = p->multiplier->panel_width * (is_one_row(p) ? JF_PANELS_PER_ROW : 1);
    const size_t threads = (size_t)context->threads;
    const size_t slice_words = JF_MIN(p->segments * p->words, p->multiplier->panel_depth);
    const size_t tile = p->multiplier->tile_rows;
    p->task_rows = even_part(
        p->rows, MOST_TASK_TILES * tile * MOST_ROW_WORDS / JF_MAX(slice_words, MOST_ROW_WORDS),
        tile);
    /* A thread that keeps the same rows from one layer to the next finds them in its own cache. */
    const size_t blocks = JF_MAX(jf_round_up(jf_divide_up(p->rows, p->task_rows), threads), 1);
    if (threads > 1 && p->batches == 1 && p->rows >= blocks * FEWEST_OWN_TILES * tile)
        p->task_rows = JF_MAX(jf_round_up(jf_divide_up(p->rows, blocks), 2), 2);
    /* Rows are divided further only if there are few columns, since each new block of rows reads
     * all the weights again. */
    p->task_columns = width;
    while (threads > 1 && count_tasks(p) < threads * TASKS_PER_THREAD &&
           p->task_rows * width * p->segments * p->words >= 2 * LEAST_TASK_MULTIPLIES) {
        const size_t tasks = count_tasks(p);
        const bool uneven = tasks < threads * 4 || tasks % threads;
        if (p->task_rows <= (tasks < threads ? 2 : 8) * tile || !uneven)
            break;
        p->task_rows = even_part(p->rows, p->task_rows - tile, tile);
    }
    step->thread_scratch_bytes = patches_offset(p) + p->task_rows * p->patch_floats * sizeof(float);
}

jf_product_data jf_product_operands(const jf_step *step) {
    return (jf_product_data){.a = jf_input_floats(step, JF_PRODUCT_A),
                             .bias = jf_input_floats(step, JF_PRODUCT_BIAS),
                             .addend = jf_input_floats(step, JF_PRODUCT_ADDEND),
                             .c = step->outputs[0]->data,
                             .activation = step->unary};
}

const float *jf_product_weights(const jf_job *job, const jf_matrices *weights, const float *packed,
                                size_t panel_width) {
    if (packed)
        return packed;
    jf_matrices current = *weights;
    current.data = jf_input_floats(job->step, JF_PRODUCT_B);
    float *room = (float *)job->context->scratch;
    jf_pack(job->context->kernels, job->context->pool, &current, panel_width, room);
    return room;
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

static size_t panel_floats(const jf_multiplier *multiplier, size_t depth) {
    return depth * jf_panel_row_floats(multiplier);
}

/* Narrows a product to some of its columns, but leaves B to the caller. */
static void take_columns(jf_panel_product *p, size_t first, size_t most) {
    p->columns = JF_MIN(most, p->columns - first);
    p->first_column += first;
    p->c += first;
    p->bias = p->bias ? p->bias + first : NULL;
    p->addend = p->addend ? p->addend + first : NULL;
}

/* One slice of the depth, which starts at row k of each panel, across all the panels. */
static void multiply_slice(const jf_multiplier *multiplier, const jf_panel_product *whole,
                           jf_panel_product slice, size_t k) {
    const size_t width = multiplier->panel_width, whole_depth = whole->segments * whole->depth;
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
    const float *after =
        next_k < whole_depth ? whole->b + panel_floats(multiplier, next_k) : whole->next_b;
    const size_t stride = panel_floats(multiplier, whole_depth);
    for (size_t column = 0; column < whole->columns; column += width) {
        jf_panel_product panel = slice;
        take_columns(&panel, column, width);
        panel.b += column / width * stride + panel_floats(multiplier, k);
        panel.next_b = column + width < whole->columns ? panel.b + stride : after;
        multiplier->multiply_panel(&panel);
    }
}

static void multiply_one_row(const jf_multiplier *multiplier, const jf_panel_product *whole) {
    const size_t width = multiplier->panel_width, stride = panel_floats(multiplier, whole->depth);
    for (size_t column = 0; column < whole->columns; column += JF_PANELS_PER_ROW * width) {
        jf_panel_product panels = *whole;
        take_columns(&panels, column, JF_PANELS_PER_ROW * width);
        panels.b += column / width * stride;
        multiplier->multiply_row(&panels, stride);
    }
}

void jf_multiply_panels(const jf_multiplier *multiplier, const jf_panel_product *whole) {
    if (whole->segments * whole->depth <= multiplier->panel_depth) {
        multiply_slice(multiplier, whole, *whole, 0);
        return;
    }
    /* A slice is several whole segments, or a part of one. */
    const size_t segments = even_part(whole->segments, multiplier->panel_depth / whole->depth, 1);
    const size_t depth = even_part(whole->depth, multiplier->panel_depth, 4);
    for (size_t segment = 0; segment < whole->segments; segment += segments) {
        for (size_t offset = 0; offset < whole->depth; offset += depth) {
            jf_panel_product slice = *whole;
            slice.a += segment * whole->rows;
            slice.a_offset += offset;
            slice.segments = JF_MIN(segments, whole->segments - segment);
            slice.depth = JF_MIN(depth, whole->depth - offset);
            multiply_slice(multiplier, whole, slice, segment * whole->depth + offset);
        }
    }
}

typedef struct {
    const jf_product *product;
    const jf_job *job;
    const jf_product_data *data;
} product_job;

static void multiply_block(const product_job *work, const jf_product_rows *block, size_t column,
                           size_t columns) {
    const jf_product *p = work->product;
    const jf_product_data *data = work->data;
    const size_t width = p->multiplier->panel_width;
    const size_t stride = panel_floats(p->multiplier, p->segments * p->words);
    const size_t matrix_floats = jf_divide_up(p->columns, width) * stride;
    jf_integer_terms integers = data->integers;
    integers.rows = block->codings;
    const float *matrix = data->packed + block->matrix * matrix_floats;
    const size_t offset = block->c_offset + block->first_row * p->c_stride + column;
    const jf_epilogue epilogue = jf_epilogue_of(data->activation);
    jf_panel_product whole = {
        .rows = block->rows,
        .columns = JF_MIN(columns, p->columns - column),
        .segments = p->segments,
        .depth = p->words,
        .a = block->table,
        .b = matrix + column / width * stride,
        .c = data->c + offset,
        .c_stride = p->c_stride,
        .scale = p->scale,
        .low = epilogue.low,
        .high = epilogue.high,
        .bias = data->bias ? data->bias + block->bias_offset + column : NULL,
        .addend = data->addend ? data->addend + offset : NULL,
        .addend_stride = p->c_stride,
        .integers = &integers,
        .first_column = block->bias_offset + column,
    };
    /* This thread is likely to take the next task too. */
    if (column + whole.columns < p->columns)
        whole.next_b = whole.b + whole.columns / width * stride;
    else
        whole.next_b = block->first_row + block->rows < p->rows ? matrix : matrix + matrix_floats;
    if (is_one_row(p))
        multiply_one_row(p->multiplier, &whole);
    else
        jf_multiply_panels(p->multiplier, &whole);
    jf_epilogue_finish(work->job->context->kernels, epilogue, whole.rows, whole.columns, whole.c,
                       whole.c_stride);
}

static void describe_rows(const product_job *work, const jf_product_rows *block) {
    const jf_product *p = work->product;
    const jf_product_data *data = work->data;
    for (size_t r = 0; r < block->rows; r++) {
        jf_row_coding *coding = &block->codings[r];
        *coding = data->codings[(block->first_row + r) / data->rows_per_coding];
        if (!data->integers.column_zeros)
            continue;
        coding->sum = (p->multiplier->code_offset - coding->zero) * (int32_t)data->row_elements;
        for (size_t s = 0; s < p->segments; s++)
            coding->sum += p->multiplier->sum_words(p->words, block->table[s * block->rows + r]);
    }
}

/* A thread's scratch starts with the rows that it last located, which its next task often shares.
 */
static void run_tasks(void *context, size_t begin, size_t end, int thread) {
    const product_job *work = context;
    const jf_product *p = work->product;
    jf_product_rows *block = jf_thread_scratch(work->job->step, work->job->context, thread);
    const size_t across = jf_divide_up(p->columns, p->task_columns);
    const size_t down = jf_divide_up(p->rows, p->task_rows);
    for (size_t task = begin, run; task < end; task += run) {
        const size_t batch = task / across / down, first_row = task / across % down * p->task_rows;
        if (block->rows == 0 || block->batch != batch || block->first_row != first_row) {
            jf_row_coding *codings = (jf_row_coding *)((char *)(block + 1) + table_bytes(p));
            *block = (jf_product_rows){.batch = batch,
                                       .first_row = first_row,
                                       .rows = JF_MIN(p->task_rows, p->rows - first_row),
                                       .data = work->data,
                                       .codings = codings,
                                       .table = (const float **)(block + 1),
                                       .patches = (float *)((char *)block + patches_offset(p))};
            p->locate(work->job, block);
            if (p->encode)
                p->encode(p, work->job->context->kernels, block);
            else if (work->data->codings)
                describe_rows(work, block);
        }
        run = even_part(JF_MIN(end - task, across - task % across),
                        MOST_BLOCK_COLUMNS / p->task_columns, 1);
        multiply_block(work, block, task % across * p->task_columns, run * p->task_columns);
    }
}

void jf_product_run(const jf_product *p, const jf_job *job, const jf_product_data *data) {
    for (int thread = 0; thread < job->context->threads; thread++)
        ((jf_product_rows *)jf_thread_scratch(job->step, job->context, thread))->rows = 0;
    const size_t multiplies =
        JF_MIN(p->task_rows, p->rows) * p->task_columns * p->segments * p->words;
    jf_parallel_taper(job->context->pool, count_tasks(p),
                      LEAST_TASK_MULTIPLIES / JF_MAX(multiplies, 1), run_tasks,
                      &(product_job){p, job, data});
}
