/* Runs a stretch's commands: one by one at first, and from then on as a CUDA graph. */
#include <algorithm>
#include <chrono>
#include <memory>
#include <new>

#include "cuda/card.cuh"

struct jf_routine {
    jf_card *card;
    jf_routine_form form;
    std::unique_ptr<std::unique_ptr<jf::library_call>[]> calls; /* For each command, or NULL. */
    size_t scratch_bytes;
    std::unique_ptr<cudaEvent_t[]> marks; /* Before each member, and after the last. */
    cudaGraphExec_t graphs[2];            /* Without the marks, and with them. */
    unsigned moves;                       /* The card's, when the graphs were made. */
    bool has_run, cannot_capture, is_long;
};

namespace jf {

/* A thread takes tens of microseconds to wake. For a run this long, that is worth the joules that
 * spinning would cost. */
constexpr std::chrono::microseconds SHORTEST_BLOCKING_WAIT{1500};

static task task_of(const jf_routine *routine, size_t index) {
    jf_card *card = routine->card;
    task work = {card, &routine->form.commands[index], {}, nullptr};
    if (card->workspace && routine->scratch_bytes)
        work.scratch = card->workspace + routine->form.workspace_bytes;
    for (int i = 0; i < JF_OPERANDS; i++) {
        const jf_operand &operand = work.command->operands[i];
        char *base = operand.fixed ? static_cast<char *>(operand.fixed) : card->workspace;
        work.operands[i] = {operand.type && base ? base + operand.offset : nullptr, operand.type};
    }
    return work;
}

static void forget_graphs(jf_routine *routine) {
    for (cudaGraphExec_t &graph : routine->graphs) {
        if (graph)
            cudaGraphExecDestroy(graph);
        graph = nullptr;
    }
}

jf_status load(jf_card *card, const jf_routine_form *form, jf_routine **loaded, jf_error *err) {
    const using_card current(card);
    jf_routine *routine = *loaded = new (std::nothrow) jf_routine{};
    if (!routine)
        return fail(err, JF_NO_MEMORY, "out of memory");
    routine->card = card;
    routine->form = *form;
    routine->calls.reset(new (std::nothrow) std::unique_ptr<library_call>[form->command_count]);
    routine->marks.reset(new (std::nothrow) cudaEvent_t[form->member_count + 1]());
    if (!routine->calls || !routine->marks)
        return fail(err, JF_NO_MEMORY, "out of memory");
    for (size_t i = 0; i < form->command_count; i++) {
        const jf_command_kind kind = form->commands[i].kind;
        if (kind != JF_COMMAND_PRODUCT && kind != JF_COMMAND_CONVOLUTION)
            continue;
        auto &call = routine->calls[i];
        call.reset(kind == JF_COMMAND_PRODUCT ? new_product() : new_convolution());
        if (!call)
            return fail(err, JF_NO_MEMORY, "out of memory");
        JF_TRY(call->prepare(task_of(routine, i), err));
        routine->scratch_bytes = std::max(routine->scratch_bytes, call->scratch_bytes);
    }
    return JF_OK;
}

void unload(jf_routine *routine) {
    const using_card current(routine->card);
    forget_graphs(routine);
    for (size_t i = 0; routine->marks && i <= routine->form.member_count; i++)
        if (routine->marks[i])
            cudaEventDestroy(routine->marks[i]);
    delete routine;
}

static jf_status grow(jf_card *card, bool on_host, size_t bytes, jf_error *err) {
    char *&memory = on_host ? card->staging : card->workspace;
    size_t &room = on_host ? card->staging_bytes : card->workspace_bytes;
    if (bytes <= room)
        return JF_OK;
    const using_card current(card);
    card->moves++;
    on_host ? cudaFreeHost(memory) : cudaFree(memory);
    memory = nullptr;
    room = 0;
    void *grown;
    if (on_host)
        JF_CALL(cudaMallocHost, &grown, bytes);
    else
        JF_CALL(cudaMalloc, &grown, bytes);
    memory = static_cast<char *>(grown);
    room = bytes;
    return JF_OK;
}

jf_status stage(jf_routine *routine, char **staging, jf_error *err) {
    const jf_routine_form &form = routine->form;
    JF_TRY(grow(routine->card, false, form.workspace_bytes + routine->scratch_bytes, err));
    JF_TRY(grow(routine->card, true, form.input_bytes + form.output_bytes, err));
    *staging = routine->card->staging;
    return JF_OK;
}

static jf_status launch_command(jf_routine *routine, size_t index, jf_error *err) {
    const task work = task_of(routine, index);
    switch (work.command->kind) {
    case JF_COMMAND_PRODUCT:
    case JF_COMMAND_CONVOLUTION:
        return routine->calls[index]->launch(work, err);
    case JF_COMMAND_MAP:
        return launch_map(work, err);
    case JF_COMMAND_POOL:
        return launch_pool(work, err);
    case JF_COMMAND_ATTENTION:
        return launch_attention(work, err);
    default:
        return launch_lanes(work, err);
    }
}

/* In a capture, an ordinary event only orders streams. An external one is a node, with a time. */
static jf_status begin_member(jf_routine *routine, size_t member, const jf_watcher *watcher,
                              bool is_captured, jf_error *err) {
    if (watcher->announce)
        watcher->announce(watcher->context, member);
    if (watcher->members_ns)
        JF_CALL(cudaEventRecordWithFlags, routine->marks[member], routine->card->stream,
                is_captured ? cudaEventRecordExternal : cudaEventRecordDefault);
    return JF_OK;
}

static jf_status launch_all(jf_routine *routine, const jf_watcher *watcher, bool is_captured,
                            jf_error *err) {
    const jf_card *card = routine->card;
    const jf_routine_form &form = routine->form;
    if (form.input_bytes)
        JF_CALL(cudaMemcpyAsync, card->workspace, card->staging, form.input_bytes,
                cudaMemcpyHostToDevice, card->stream);
    for (size_t i = 0; i < form.command_count; i++) {
        if (i == 0 || form.commands[i].member != form.commands[i - 1].member)
            JF_TRY(begin_member(routine, form.commands[i].member, watcher, is_captured, err));
        JF_TRY(launch_command(routine, i, err));
    }
    JF_TRY(begin_member(routine, form.member_count, watcher, is_captured, err));
    if (form.output_bytes)
        JF_CALL(cudaMemcpyAsync, card->staging + form.input_bytes,
                card->workspace + form.input_bytes, form.output_bytes, cudaMemcpyDeviceToHost,
                card->stream);
    return JF_OK;
}

/* NULL if it cannot be done. The same launches have worked before, so they can go on without. */
static cudaGraphExec_t capture(jf_routine *routine, const jf_watcher *watcher) {
    const cudaStream_t stream = routine->card->stream;
    if (cudaStreamBeginCapture(stream, cudaStreamCaptureModeThreadLocal) != cudaSuccess)
        return nullptr;
    const jf_status status = launch_all(routine, watcher, true, nullptr);
    cudaGraph_t graph = nullptr;
    cudaGraphExec_t ready = nullptr;
    if (cudaStreamEndCapture(stream, &graph) != cudaSuccess || status != JF_OK ||
        cudaGraphInstantiateWithFlags(&ready, graph, 0) != cudaSuccess)
        ready = nullptr;
    if (graph)
        cudaGraphDestroy(graph);
    return ready;
}

/* The first run lets the libraries load their kernels, which they may not do in a capture. A
 * graph is one launch, so it cannot be used while each member's launches are to be told apart. */
static jf_status submit(jf_routine *routine, const jf_watcher *watcher, jf_error *err) {
    if (routine->moves != routine->card->moves)
        forget_graphs(routine);
    routine->moves = routine->card->moves;
    cudaGraphExec_t &graph = routine->graphs[watcher->members_ns != nullptr];
    if (!graph && !watcher->announce && routine->has_run && !routine->cannot_capture) {
        graph = capture(routine, watcher);
        routine->cannot_capture = !graph;
    }
    if (!graph || watcher->announce)
        return launch_all(routine, watcher, false, err);
    JF_CALL(cudaGraphLaunch, graph, routine->card->stream);
    return JF_OK;
}

static jf_status wait(jf_routine *routine, jf_error *err) {
    const jf_card *card = routine->card;
    const auto start = std::chrono::steady_clock::now();
    if (routine->is_long) {
        JF_CALL(cudaEventRecordWithFlags, card->finished, card->stream, cudaEventRecordDefault);
        JF_CALL(cudaEventSynchronize, card->finished);
    } else {
        JF_CALL(cudaStreamSynchronize, card->stream);
    }
    routine->is_long = std::chrono::steady_clock::now() - start >= SHORTEST_BLOCKING_WAIT;
    return JF_OK;
}

jf_status run(jf_routine *routine, const jf_watcher *watcher, jf_error *err) {
    const using_card current(routine->card);
    const size_t members = routine->form.member_count;
    for (size_t i = 0; watcher->members_ns && i <= members; i++)
        if (!routine->marks[i])
            JF_CALL(cudaEventCreateWithFlags, &routine->marks[i], cudaEventDefault);
    const jf_status status = submit(routine, watcher, err);
    /* Even after a failure, nothing may still be reading the staging memory. */
    const jf_status waited = wait(routine, status == JF_OK ? err : nullptr);
    JF_TRY(status);
    JF_TRY(waited);
    routine->has_run = true;
    for (size_t i = 0; watcher->members_ns && i < members; i++) {
        float elapsed_ms;
        JF_CALL(cudaEventElapsedTime, &elapsed_ms, routine->marks[i], routine->marks[i + 1]);
        watcher->members_ns[i] = static_cast<int64_t>(elapsed_ms * 1e6);
    }
    return JF_OK;
}

} // namespace jf
