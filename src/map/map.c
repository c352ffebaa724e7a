#include "jouleflow/map.h"

#include <stdlib.h>

#include "base/options.h"
#include "base/pool.h"
#include "base/size.h"
#include "map/rank.h"
#include "map/text_graph.h"

static jf_status check_options(const jf_map_options *options, jf_error *err) {
    if (!options->model_path || !options->outputs_folder || !*options->outputs_folder)
        return jf_fail(err, JF_BAD_ARGUMENT, "a map needs a model, and a folder for its outputs");
    if (options->input_count && !options->inputs)
        return jf_fail(err, JF_BAD_ARGUMENT, "input_count is %zu, but inputs is NULL",
                       options->input_count);
    if (options->threads < 0 || options->threads > JF_MAX_THREADS)
        return jf_fail(err, JF_BAD_ARGUMENT, "threads is %d, but must be from 1 to %d",
                       options->threads, JF_MAX_THREADS);
    return options->batch >= 0 ? JF_OK
                               : jf_fail(err, JF_BAD_ARGUMENT,
                                         "the batch is %d, but must be above 0", options->batch);
}

static jf_status prepare(jf_rank *self, const jf_map_options *given, jf_map_options *options,
                         jf_error *err) {
    JF_TRY(jf_options_copy(options, sizeof *options, given, err));
    JF_TRY(check_options(options, err));
    const int threads =
        options->threads ? options->threads : JF_MIN(self->world.cpu_share, JF_MAX_THREADS);
    JF_TRY(jf_map_model_load(&self->model, options, threads, err));
    const jf_work_kind *kind =
        jf_graph_reads_files(self->model.graph) ? &jf_words_work : &jf_rows_work;
    if (!(self->work = calloc(1, kind->struct_bytes)))
        return jf_fail_memory(err);
    *self->work = (jf_work){.kind = kind, .model = &self->model};
    JF_TRY(kind->load(self->work, err));
    if (self->model.identity.out_of_memory)
        return jf_fail_memory(err);
    return jf_computer_start(&self->computer, self->work, err);
}

static void take_part(jf_rank *self, const jf_map_options *given, jf_map_summary *summary) {
    jf_map_options options;
    jf_error failure;
    jf_computer_init(&self->computer);
    if (prepare(self, given, &options, &failure) != JF_OK)
        self->outcome = failure;
    if (self->world.rank == 0)
        jf_rank_deal(self, summary);
    else
        jf_rank_follow(self);
    jf_computer_stop(&self->computer);
    jf_node_meter_stop(&self->meter);
    memcpy(summary->warning, self->model.warning, sizeof summary->warning);
    if (self->work) {
        summary->item_name = self->work->kind->item_name;
        summary->items_name = self->work->kind->items_name;
        self->work->kind->release(self->work);
        free(self->work->files.items);
        free(self->work);
    }
    jf_map_model_free(&self->model);
    self->model = (jf_map_model){0};
}

jf_status jf_map_files(const jf_map_options *options, jf_map_summary *summary, jf_error *err) {
    jf_rank self = {0};
    *summary = (jf_map_summary){.item_name = "", .items_name = ""};
    const bool has_met = jf_world_open(&self.world, &self.outcome) == JF_OK;
    if (has_met)
        take_part(&self, options, summary);
    jf_world_close(&self.world);
    summary->rank = self.world.rank;
    summary->rank_count = self.world.rank_count;
    summary->speaks = self.world.rank == 0 || !has_met || self.world.is_cut_off;
    const jf_status status = self.outcome.status;
    return status == JF_OK ? JF_OK : jf_fail(err, status, "%s", self.outcome.message);
}
