/* What to note of the operators of a run. */
#include <math.h>

#include "base/clock.h"
#include "ops/difference.h"
#include "plan/plan.h"
#include "runtime/monitor/watch.h"

/* A guess at how long the event that times an operator delays a device. */
enum { DEVICE_EVENT_NS = 2000 };

static void add_time(jf_run_watch *watch, jf_subject *subject, jf_work work, jf_observation seen) {
    seen.time_ns = watch->start_ns;
    seen.operations = (float)work.operations;
    seen.bytes = (float)work.bytes;
    jf_monitor_observe(watch->monitor, subject, JF_RING_LATENCY, seen);
}

static void add_to_run(jf_run_watch *watch, jf_work work, jf_observation seen) {
    watch->operations[seen.device][seen.precision] += work.operations;
    watch->bytes += work.bytes;
}

static void note_error(jf_run_watch *watch, const jf_compare_params *compared) {
    const jf_step *step = compared->checked;
    jf_subject *subject = jf_monitor_look_up(watch->monitor, step->name);
    if (!subject || step->precision == JF_PRECISION_FP32 || isnan(compared->error))
        return;
    subject->checked_in_run = watch->number;
    jf_monitor_observe(watch->monitor, subject, JF_RING_ERROR,
                       (jf_observation){watch->start_ns, (float)compared->error,
                                        .precision = step->precision,
                                        .device = subject->state.device});
}

static void note_operator(jf_run_watch *watch, const jf_step *step, jf_step_note *note,
                          jf_observation seen) {
    if (!note->subject)
        *note = (jf_step_note){
            jf_monitor_subject(watch->monitor, step->name, step->type, step->outputs[0]->name),
            jf_step_work(step)};
    if (note->subject)
        note->subject->is_winograd = step->is_winograd;
    seen.precision = step->precision;
    watch->is_reduced |=
        step->precision != JF_PRECISION_FP32 && step->wanted.precision != JF_PRECISION_FP32;
    if (watch->times) {
        add_time(watch, note->subject, note->work, seen);
        add_to_run(watch, note->work, seen);
    }
    unsigned faults = 0;
    for (size_t i = 0; watch->inspects && i < step->output_count; i++)
        faults |= step->outputs[i]->faults;
    /* What stays on a device is not looked at. */
    if (watch->inspects && (seen.device == JF_DEVICE_CPU || faults))
        jf_subject_count_faults(note->subject, faults);
}

void jf_run_watch_step(jf_run_watch *watch, const jf_step *step, jf_step_note *note,
                       int64_t duration_ns, int threads) {
    if (step->is_check) {
        watch->own_ns += duration_ns;
        watch->check_ns += duration_ns;
        if (step->op == &jf_op_compare)
            note_error(watch, step->params);
    } else if (!step->member_count) {
        note_operator(watch, step, note,
                      (jf_observation){.value = (float)jf_seconds(duration_ns),
                                       .threads = (uint16_t)threads});
    }
    watch->own_ns += watch->times ? DEVICE_EVENT_NS * (int64_t)step->member_count : 0;
    for (size_t i = 0; i < step->member_count; i++) {
        const jf_step *member = step->members[i];
        const int64_t member_ns = watch->times ? step->members_ns[i] : 0;
        if (member->is_check) {
            watch->own_ns += member_ns;
            watch->check_ns += member_ns;
        } else if (jf_step_runs(member)) {
            note_operator(watch, member, &note[i],
                          (jf_observation){.value = (float)jf_seconds(member_ns),
                                           .threads = 1,
                                           .device = JF_DEVICE_CUDA});
        }
    }
}

static bool has_subgraph(const jf_node *node) {
    for (size_t i = 0; i < node->attribute_count; i++)
        if (node->attributes[i].graph)
            return true;
    return false;
}

void jf_run_watch_call(jf_run_watch *watch, const jf_call *call, const jf_graph *graph,
                       int64_t duration_ns) {
    const int64_t start_ns = jf_now_ns();
    const jf_node *node = call->node;
    const jf_work work = jf_call_work(call);
    const unsigned faults =
        watch->inspects ? jf_faults_between(call->context->kernels, call->inputs, call->input_count,
                                            call->outputs, call->output_count)
                        : 0;
    const jf_observation seen = {.value = (float)jf_seconds(duration_ns),
                                 .threads = (uint16_t)call->context->threads};
    const char *result =
        node->outputs[0] == JF_NO_EDGE ? "" : graph->edges.items[node->outputs[0]].name;
    jf_fork_lock_take(&watch->monitor->lock);
    jf_subject *subject = jf_monitor_subject(watch->monitor, node->name, node->op_type, result);
    if (watch->times)
        add_time(watch, subject, work, seen);
    if (watch->times && !has_subgraph(node))
        add_to_run(watch, work, seen);
    if (watch->inspects)
        jf_subject_count_faults(subject, faults);
    watch->own_ns += jf_now_ns() - start_ns;
    jf_fork_lock_give(&watch->monitor->lock);
}

void jf_run_watch_failure(jf_run_watch *watch, const char *name, const char *type) {
    if (!watch->monitor || watch->is_repeat)
        return;
    jf_fork_lock_take(&watch->monitor->lock);
    jf_subject *subject = jf_monitor_subject(watch->monitor, name, type, "");
    if (subject)
        subject->state.failures++;
    jf_fork_lock_give(&watch->monitor->lock);
}
