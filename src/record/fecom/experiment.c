/* From the records of an experiment file to a run and its spans. */
#include <math.h>
#include <string.h>

#include "base/clock.h"
#include "base/size.h"
#include "base/text_set.h"
#include "record/fecom/import.h"

/* FECoM finds the machine steady over this long before a call. The last samples of that may already
 * show the call. */
static const int64_t STEADY_NS = 10 * JF_NS_PER_S, STEADY_MARGIN_NS = JF_NS_PER_S;

/* FECoM's series have ten sizes. */
enum { FEWEST_SIZES = 5 };

static const json_t *record_of(json_t *entry) {
    return json_object_size(entry) == 1 ? json_object_iter_value(json_object_iter(entry)) : NULL;
}

static json_int_t extension_number(json_t *entry, const char *key) {
    return json_integer_value(json_object_get(jf_fecom_extension(record_of(entry)), key));
}

static jf_status read_entry(jf_fecom_import *import, json_t *entry, jf_fecom_stream *streams,
                            jf_error *err) {
    const json_t *record = record_of(entry);
    if (!json_is_object(record))
        return jf_fail(err, JF_BAD_FILE, "it is not of the form {NAME: {\"energy_data\": ...}}");
    jf_arena *arena = &import->shared.arena;
    const char *row_name = json_string_value(json_object_get(jf_fecom_extension(record), "row"));
    jf_fecom_imported_call call = {
        .name = jf_arena_printf(arena, "%s", json_object_iter_key(json_object_iter(entry))),
        .row_name = row_name ? jf_arena_printf(arena, "%s", row_name) : NULL,
        .run = import->result->runs.count - 1};
    JF_TRY(jf_fecom_read_record(record, streams, &call, err));
    return call.name && (call.row_name || !row_name) && jf_array_push(&import->calls, call)
               ? JF_OK
               : jf_fail_memory(err);
}

/* The job is from the first call to the last. The waits around them are no part of it. */
static void bound_run(const jf_fecom_import *import, size_t first_call, jf_run_info *run) {
    run->start_ns = INT64_MAX;
    for (size_t i = first_call; i < import->calls.count; i++) {
        run->start_ns = JF_MIN(run->start_ns, import->calls.items[i].start_ns);
        run->end_ns = JF_MAX(run->end_ns, import->calls.items[i].end_ns);
    }
    run->idle_start_ns = run->start_ns - STEADY_NS - STEADY_MARGIN_NS;
    run->idle_end_ns = run->start_ns - STEADY_MARGIN_NS;
    run->rest_name = "(between calls)";
}

/* Reads the records from *next that belong to one run, and moves past them. */
static jf_status read_run(jf_fecom_import *import, json_t *records, size_t *next,
                          jf_fecom_stream *streams, jf_error *err) {
    jf_recording *run;
    JF_TRY(jf_imported_add_run(import->result, &run, err));
    const size_t first_call = import->calls.count;
    json_t *first = json_array_get(records, *next), *entry;
    for (; (entry = json_array_get(records, *next)) &&
           extension_number(entry, "run") == extension_number(first, "run");
         ++*next) {
        const jf_status status = read_entry(import, entry, streams, err);
        if (status != JF_OK) {
            jf_error_prefix(err, "record %zu", *next + 1);
            return status;
        }
    }
    bound_run(import, first_call, &run->run);
    if (extension_number(first, "calls_left_out") > 0)
        JF_TRY(jf_import_warn(run, err,
                              "The file was written without %lld short calls, to limit its size. "
                              "Their joules are in the rows around them.",
                              extension_number(first, "calls_left_out")));
    return jf_fecom_join_streams(streams, run, err);
}

jf_status jf_fecom_read_experiment(jf_fecom_import *import, json_t *records, jf_error *err) {
    jf_status status = JF_OK;
    for (size_t next = 0; status == JF_OK && next < json_array_size(records);) {
        jf_fecom_stream streams[JF_FECOM_STREAM_COUNT] = {0};
        status = read_run(import, records, &next, streams, err);
        jf_fecom_free_streams(streams);
    }
    return status;
}

bool jf_fecom_looks_like_series(const jf_fecom_import *import) {
    const jf_fecom_imported_call *calls = import->calls.items;
    size_t longest = 0;
    for (size_t i = 0, length = 0; i < import->calls.count; i++) {
        length = i > 0 && calls[i].run == calls[i - 1].run ? length + 1 : 1;
        if (calls[i].row_name || strcmp(calls[i].name, calls[0].name) != 0 ||
            (length > 1 && !(calls[i].argument_bytes > calls[i - 1].argument_bytes)))
            return false;
        longest = JF_MAX(longest, length);
    }
    return longest >= FEWEST_SIZES;
}

typedef struct {
    jf_recording *run;
    jf_text_set names, threads;
    size_t position;
} span_maker;

static bool find_label(span_maker *maker, const jf_fecom_imported_call *call, bool is_series,
                       uint32_t *label) {
    jf_recording *run = maker->run;
    const char *name = call->row_name ? call->row_name
                       : is_series
                           ? jf_arena_printf(&run->arena, "%s_%zu", call->name, maker->position)
                           : call->name;
    if (!name || !jf_text_set_add(&maker->names, name, strlen(name), label))
        return false;
    const char *type = name == call->name ? "" : call->name;
    return *label < run->labels.count ||
           (jf_array_push(&run->labels, (jf_recorded_label){name, type, ""}) &&
            jf_array_push(&run->arguments, (jf_recorded_arguments){*label, "", 0, 0}));
}

static bool add_span(span_maker *maker, const jf_fecom_imported_call *call, bool is_series) {
    jf_recording *run = maker->run;
    uint32_t label, thread;
    if (!find_label(maker, call, is_series, &label) ||
        !jf_text_set_add(&maker->threads, &call->thread_id, sizeof call->thread_id, &thread) ||
        (thread == run->threads.count &&
         !jf_array_push(&run->threads,
                        (jf_recorded_thread){.id = thread, .thread_id = call->thread_id})))
        return false;
    if (!isnan(call->argument_bytes)) {
        run->arguments.items[label].calls++;
        run->arguments.items[label].bytes += call->argument_bytes;
    }
    maker->position++;
    return jf_array_push(&run->threads.items[thread].spans,
                         (jf_recorded_span){call->start_ns, call->end_ns, .label = label});
}

static void drop_unknown_arguments(jf_recording *run) {
    size_t kept = 0;
    for (size_t i = 0; i < run->arguments.count; i++)
        if (run->arguments.items[i].calls > 0)
            run->arguments.items[kept++] = run->arguments.items[i];
    run->arguments.count = kept;
}

jf_status jf_fecom_add_spans(jf_fecom_import *import, bool is_series, jf_error *err) {
    bool ok = true;
    for (size_t run = 0, call = 0; ok && run < import->result->runs.count; run++) {
        span_maker maker = {.run = &import->result->runs.items[run]};
        for (; ok && call < import->calls.count && import->calls.items[call].run == run; call++)
            ok = add_span(&maker, &import->calls.items[call], is_series);
        drop_unknown_arguments(maker.run);
        jf_text_set_free(&maker.names);
        jf_text_set_free(&maker.threads);
    }
    return ok ? JF_OK : jf_fail_memory(err);
}
