/* Batches start at multiples of their size, and each runs on one thread. So no bit of a result
 * depends on the ranks, the threads or the chunks. */
#include <inttypes.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/size.h"
#include "map/npy_rows.h"
#include "map/work.h"
#include "runtime/feeds.h"

/* The tensors of so many runs are held at once, for each thread. */
enum { RUNS_PER_ROUND = 64 };

typedef struct {
    jf_work work;
    jf_session *session;

    JF_ARRAY(jf_npy_rows) inputs;
    size_t row_count, batch;
    bool is_batch_fixed;         /* The last batch is then filled up with copies of its last row. */
    JF_ARRAY(jf_tensor) outputs; /* Their whole forms, once a first result has shown them. */
} rows_work;

static jf_status check_type(const char *kind, const char *name, jf_type type, jf_error *err) {
    return type == JF_STRING || type == JF_BFLOAT16
               ? jf_fail(err, JF_UNSUPPORTED,
                         "%s \"%s\" is of type %s, which map cannot slice or join in a .npy file",
                         kind, name, jf_type_name(type))
               : JF_OK;
}

static jf_status load(jf_work *work, jf_error *err) {
    rows_work *w = (rows_work *)work;
    const jf_graph *graph = work->model->graph;
    for (size_t i = 0; i < graph->inputs.count; i++)
        JF_TRY(check_type("input", graph->inputs.items[i].name, graph->inputs.items[i].type, err));
    for (size_t i = 0; i < graph->outputs.count; i++)
        JF_TRY(
            check_type("output", graph->outputs.items[i].name, graph->outputs.items[i].type, err));
    jf_session_options options = jf_map_session_options(work->model);
    options.consumes_graph = 1;
    JF_TRY(jf_session_create(graph, &options, &w->session, err));
    jf_map_model_note_session(work->model, w->session);
    return JF_OK;
}

/* One chunk, as it is computed. */
typedef struct {
    const jf_graph *graph;
    jf_arena arena;
    size_t batch, row_count, first_row;
    jf_tensor *inputs;
    jf_tensor *outputs; /* Their data is in the result. */
    jf_map_item *runs;  /* Those of one round, as are the next three. */
    jf_tensor *slices;
    jf_feed *feeds;
    jf_tensor **produced;
} chunk;

static size_t rows_of_run(const chunk *c, size_t run) {
    return JF_MIN(c->batch, c->row_count - run * c->batch);
}

static void prepare_run(chunk *c, size_t run, size_t slot) {
    const size_t count = c->graph->inputs.count;
    for (size_t i = 0; i < count; i++) {
        jf_tensor *slice = &c->slices[slot * count + i];
        *slice = c->inputs[i];
        if (slice->shape.rank > 0) {
            slice->shape.dims[0] = (int64_t)rows_of_run(c, run);
            slice->data =
                (char *)slice->data + run * c->batch * jf_row_bytes(slice->type, &slice->shape);
        }
        c->feeds[slot * count + i] = (jf_feed){c->graph->inputs.items[i].name, slice};
    }
    c->runs[slot] = (jf_map_item){.feeds = c->feeds + slot * count,
                                  .feed_count = count,
                                  .outputs = c->produced + slot * c->graph->outputs.count};
}

/* The rows of one output must all be alike. */
static jf_status check_like(const char *name, const jf_tensor *tensor, const jf_tensor *earlier,
                            jf_error *err) {
    jf_shape shape = earlier->shape;
    shape.dims[0] = tensor->shape.dims[0];
    return tensor->type == earlier->type && jf_shape_equal(&tensor->shape, &shape)
               ? JF_OK
               : jf_fail(err, JF_UNSUPPORTED,
                         "output \"%s\" has shape %s for some items and %s for others, so it "
                         "cannot be joined",
                         name, jf_shape_format(&shape).text, jf_shape_format(&tensor->shape).text);
}

static jf_status check_run(const chunk *c, size_t run, const jf_map_item *item, jf_error *err) {
    if (item->status != JF_OK)
        return jf_fail(err, item->status, "%s %zu: %s",
                       c->batch > 1 ? "the batch from item" : "item", c->first_row + run * c->batch,
                       item->message ? item->message : "out of memory");
    for (size_t i = 0; i < c->graph->outputs.count; i++) {
        const jf_tensor *output = item->outputs[i];
        const char *name = c->graph->outputs.items[i].name;
        JF_TRY(check_type("output", name, output->type, err));
        if (output->shape.rank == 0 || (size_t)output->shape.dims[0] != rows_of_run(c, run))
            return jf_fail(err, JF_UNSUPPORTED,
                           "output \"%s\" has shape %s for a batch of %zu, but to be joined "
                           "its first axis must have a row for each item",
                           name, jf_shape_format(&output->shape).text, rows_of_run(c, run));
        if (run > 0)
            JF_TRY(check_like(name, output, &c->outputs[i], err));
    }
    return JF_OK;
}

static jf_status make_room(chunk *c, jf_tensor *const *first, jf_parcel *result, jf_error *err) {
    const size_t start = result->count;
    for (size_t i = 0; i < c->graph->outputs.count; i++) {
        jf_tensor form = {.type = first[i]->type, .shape = first[i]->shape};
        form.shape.dims[0] = (int64_t)c->row_count;
        JF_TRY(jf_shape_check(&form.shape, err));
        if (!jf_parcel_tensor_room(result, &form))
            return jf_fail_memory(err);
    }
    /* The result may have moved as it grew. */
    jf_cursor cursor = {result->items + start, result->count - start, false};
    for (size_t i = 0; i < c->graph->outputs.count; i++)
        c->outputs[i] = jf_take_tensor(&cursor);
    return JF_OK;
}

static jf_status collect_run(chunk *c, size_t run, const jf_map_item *item, jf_parcel *result,
                             jf_error *err) {
    JF_TRY(check_run(c, run, item, err));
    if (run == 0)
        JF_TRY(make_room(c, item->outputs, result, err));
    for (size_t i = 0; i < c->graph->outputs.count; i++) {
        const jf_tensor *output = item->outputs[i];
        memcpy((char *)c->outputs[i].data +
                   run * c->batch * jf_row_bytes(output->type, &output->shape),
               output->data, jf_tensor_bytes(output));
    }
    return JF_OK;
}

static jf_status run_round(rows_work *w, chunk *c, jf_range runs, jf_parcel *result,
                           jf_error *err) {
    for (size_t slot = 0; slot < runs.count; slot++)
        prepare_run(c, runs.first + slot, slot);
    const jf_status mapped =
        jf_session_map(w->session, c->runs, runs.count, w->work.model->threads, err);
    /* If the replicas could not start, no run has a cause of its own. */
    jf_status status = c->runs[0].status == JF_INTERRUPTED ? mapped : JF_OK;
    for (size_t slot = 0; slot < runs.count; slot++) {
        if (status == JF_OK)
            status = collect_run(c, runs.first + slot, &c->runs[slot], result, err);
        for (size_t i = 0; i < c->graph->outputs.count; i++)
            jf_tensor_free(c->runs[slot].outputs[i]);
        free(c->runs[slot].message);
    }
    return status;
}

static jf_status run_chunk(rows_work *w, chunk *c, jf_range range, jf_cursor *request,
                           jf_parcel *result, jf_error *err) {
    const size_t input_count = c->graph->inputs.count, output_count = c->graph->outputs.count;
    const size_t round = JF_MIN(range.count, RUNS_PER_ROUND * (size_t)w->work.model->threads);
    if (!JF_ARENA_FILL(&c->arena, c->inputs, input_count) ||
        !JF_ARENA_FILL(&c->arena, c->outputs, output_count) ||
        !JF_ARENA_FILL(&c->arena, c->runs, round) ||
        !JF_ARENA_FILL(&c->arena, c->slices, round * input_count) ||
        !JF_ARENA_FILL(&c->arena, c->feeds, round * input_count) ||
        !JF_ARENA_FILL(&c->arena, c->produced, round * output_count))
        return jf_fail_memory(err);
    c->batch = jf_take_number(request);
    c->row_count = jf_take_number(request);
    c->first_row = range.first * c->batch;
    for (size_t i = 0; i < input_count; i++)
        c->inputs[i] = jf_take_tensor(request);
    JF_TRY(jf_cursor_check(request, err));
    for (size_t run = 0; run < range.count; run += round)
        JF_TRY(run_round(w, c, (jf_range){run, JF_MIN(round, range.count - run)}, result, err));
    return JF_OK;
}

static jf_status compute(jf_work *work, jf_range range, jf_cursor *request, jf_parcel *result,
                         jf_error *err) {
    chunk c = {.graph = work->model->graph};
    const jf_status status = run_chunk((rows_work *)work, &c, range, request, result, err);
    jf_arena_free(&c.arena);
    return status;
}

static jf_status count_rows(rows_work *w, jf_error *err) {
    const jf_npy_rows *first = NULL;
    for (size_t i = 0; i < w->inputs.count; i++) {
        const jf_npy_rows *file = &w->inputs.items[i];
        if (file->header.shape.rank == 0)
            continue;
        first = first ? first : file;
        w->row_count = (size_t)first->header.shape.dims[0];
        if ((size_t)file->header.shape.dims[0] != w->row_count)
            return jf_fail(err, JF_BAD_ARGUMENT,
                           "%s has %zu items along its first axis, but %s has %" PRId64,
                           first->path, w->row_count, file->path, file->header.shape.dims[0]);
    }
    return first ? JF_OK : jf_fail(err, JF_BAD_ARGUMENT, "no input has a first axis to slice");
}

static jf_status choose_batch(rows_work *w, jf_error *err) {
    const jf_map_model *model = w->work.model;
    const int wanted = model->options->batch;
    w->batch = (size_t)(wanted ? wanted : model->plan ? JF_MAX(model->plan->batch, 1) : 1);
    for (size_t i = 0; i < w->inputs.count && !w->is_batch_fixed; i++) {
        const jf_port *port = &model->graph->inputs.items[i];
        w->is_batch_fixed = port->shape.rank > 0 && port->shape.dims[0] > 0;
        if (w->is_batch_fixed && wanted && wanted != port->shape.dims[0])
            return jf_fail(err, JF_BAD_ARGUMENT,
                           "the batch is %d, but input \"%s\" fixes it at %" PRId64, wanted,
                           port->name, port->shape.dims[0]);
        w->batch = w->is_batch_fixed ? (size_t)port->shape.dims[0] : w->batch;
    }
    return JF_OK;
}

static jf_status check_form(const rows_work *w, size_t index, jf_error *err) {
    const jf_npy_rows *file = &w->inputs.items[index];
    jf_tensor form = {.type = file->header.type, .shape = file->header.shape};
    form.shape.dims[0] = (int64_t)w->batch;
    const jf_status status =
        jf_port_check(&w->work.model->graph->inputs.items[index], "input", &form, err);
    if (status != JF_OK)
        jf_error_prefix(err, "%s, in batches of %zu", file->path, w->batch);
    return status;
}

static jf_status open_inputs(jf_work *work, jf_error *err) {
    rows_work *w = (rows_work *)work;
    JF_TRY(jf_input_files_find(work->model, SIZE_MAX, &work->files, err));
    if (!jf_array_reserve(&w->inputs, work->files.count))
        return jf_fail_memory(err);
    for (size_t i = 0; i < work->files.count; i++)
        JF_TRY(jf_npy_rows_open(&w->inputs.items[w->inputs.count++], work->files.items[i].path,
                                work->files.items[i].size, err));
    JF_TRY(count_rows(w, err));
    JF_TRY(choose_batch(w, err));
    for (size_t i = 0; i < w->inputs.count; i++)
        JF_TRY(check_form(w, i, err));
    jf_identity_add(&work->model->identity, "the batch", "%zu", w->batch);
    /* Even with no rows, it takes a run to learn the outputs' forms. */
    work->unit_count = JF_MAX(jf_divide_up(w->row_count, w->batch), 1);
    return JF_OK;
}

static size_t rows_in(const rows_work *w, jf_range range) {
    return JF_MIN(range.count * w->batch, w->row_count - range.first * w->batch);
}

static double items_in(const jf_work *work, jf_range range) {
    return (double)rows_in((const rows_work *)work, range);
}

static jf_status read_rows(jf_work *work, jf_range range, jf_parcel *request, jf_error *err) {
    const rows_work *w = (rows_work *)work;
    const size_t rows = rows_in(w, range),
                 sent_rows = w->is_batch_fixed ? range.count * w->batch : rows;
    jf_parcel_number(request, w->batch);
    jf_parcel_number(request, sent_rows);
    for (const jf_npy_rows *file = w->inputs.items; file < w->inputs.items + w->inputs.count;
         file++) {
        jf_tensor slice = {.type = file->header.type, .shape = file->header.shape};
        slice.shape.dims[0] = (int64_t)sent_rows;
        JF_TRY(jf_shape_check(&slice.shape, err));
        if (!jf_parcel_tensor_room(request, &slice))
            return jf_fail_memory(err);
        const bool is_sliced = slice.shape.rank > 0;
        JF_TRY(jf_npy_rows_read(file, is_sliced ? range.first * w->batch : 0, is_sliced ? rows : 1,
                                slice.data, err));
        const size_t row_bytes = jf_row_bytes(slice.type, &slice.shape);
        for (size_t row = rows; is_sliced && 0 < row && row < sent_rows; row++)
            memcpy((char *)slice.data + row * row_bytes, (char *)slice.data + (row - 1) * row_bytes,
                   row_bytes);
    }
    return JF_OK;
}

static jf_npy_prologue prologue_of(const jf_tensor *form) {
    return jf_npy_prologue_of(jf_type_kind(form->type), jf_type_bytes(form->type), &form->shape);
}

static size_t file_bytes(const jf_tensor *form) {
    return prologue_of(form).size + jf_tensor_bytes(form);
}

static jf_status size_part(rows_work *w, const jf_part_file *part, const jf_tensor *rows,
                           jf_error *err) {
    jf_tensor form = {.type = rows->type, .shape = rows->shape};
    form.shape.dims[0] = (int64_t)w->row_count;
    JF_TRY(jf_shape_check(&form.shape, err));
    if (!jf_array_push(&w->outputs, form))
        return jf_fail_memory(err);
    return ftruncate(part->descriptor, (off_t)file_bytes(&form)) == 0
               ? JF_OK
               : jf_fail_errno(err, "cannot write %s", part->path);
}

/* A part has zeros in place of its header until it is whole, so nothing can load it. */
static jf_status keep(jf_work *work, jf_store *store, jf_range range, jf_cursor *result,
                      jf_error *err) {
    rows_work *w = (rows_work *)work;
    for (size_t i = 0; i < store->part_count; i++) {
        const jf_part_file *part = &store->parts[i];
        const jf_tensor rows = jf_take_tensor(result);
        JF_TRY(jf_cursor_check(result, err));
        if (i == w->outputs.count)
            JF_TRY(size_part(w, part, &rows, err));
        JF_TRY(check_like(work->model->graph->outputs.items[i].name, &rows, &w->outputs.items[i],
                          err));
        const size_t row_bytes = jf_row_bytes(rows.type, &rows.shape);
        JF_TRY(jf_file_write_at(part->descriptor, part->path,
                                prologue_of(&w->outputs.items[i]).size +
                                    range.first * w->batch * row_bytes,
                                rows_in(w, range) * row_bytes, rows.data, err));
    }
    return JF_OK;
}

static void save(const jf_work *work, jf_parcel *state) {
    const rows_work *w = (const rows_work *)work;
    for (size_t i = 0; i < w->outputs.count; i++)
        jf_parcel_form(state, &w->outputs.items[i]);
}

static jf_status restore(jf_work *work, const jf_store *store, jf_cursor *state, jf_error *err) {
    rows_work *w = (rows_work *)work;
    for (size_t i = 0; i < store->part_count; i++) {
        const jf_tensor form = jf_take_form(state);
        JF_TRY(jf_cursor_check(state, err));
        if (!jf_array_push(&w->outputs, form))
            return jf_fail_memory(err);
        struct stat facts;
        if (fstat(store->parts[i].descriptor, &facts) != 0 ||
            (size_t)facts.st_size != file_bytes(&form))
            return jf_fail(err, JF_BAD_FILE, "%s is damaged", store->parts[i].path);
    }
    return JF_OK;
}

static jf_status finish(jf_work *work, jf_store *store, jf_error *err) {
    const rows_work *w = (rows_work *)work;
    for (size_t i = 0; i < store->part_count; i++) {
        const jf_npy_prologue prologue = prologue_of(&w->outputs.items[i]);
        JF_TRY(jf_file_write_at(store->parts[i].descriptor, store->parts[i].path, 0, prologue.size,
                                prologue.bytes, err));
    }
    return JF_OK;
}

static void release(jf_work *work) {
    rows_work *w = (rows_work *)work;
    for (size_t i = 0; i < w->inputs.count; i++)
        jf_npy_rows_close(&w->inputs.items[i]);
    free(w->inputs.items);
    free(w->outputs.items);
    jf_session_free(w->session);
}

const jf_work_kind jf_rows_work = {"item",      "items",  sizeof(rows_work), load, compute, release,
                                   open_inputs, items_in, read_rows,         keep, save,    restore,
                                   finish};
