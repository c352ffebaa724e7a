#include "runtime/execute.h"

#include <stdatomic.h>
#include <string.h>

#include "base/clock.h"
#include "ops/difference.h"

/* The first run is slow for reasons of its own, such as page faults. */
enum { TRIAL_RUNS = 2 };

/* To save less than this is not worth waking a thread and moving data to its cache. */
enum { LEAST_SAVING_NS = 20 * 1000 };

/* About what the two readings of the clock around a step cost. */
enum { CLOCKING_NS = 60 };

jf_status jf_schedule_init(jf_schedule *schedule, jf_plan *plan, jf_error *err) {
    *schedule = (jf_schedule){.plan = plan};
    size_t result_count = 0;
    for (size_t s = 0; s < plan->steps.count; s++)
        result_count += plan->steps.items[s]->output_count;
    if (!JF_ARENA_FILL(&plan->arena, schedule->tasks, plan->steps.count) ||
        !JF_ARENA_FILL(&plan->arena, schedule->guests, result_count))
        return jf_fail_memory(err);
    jf_task *first = NULL;
    for (size_t s = 0; s < plan->steps.count; s++) {
        const jf_step *step = plan->steps.items[s];
        if (!jf_step_runs(step))
            continue;
        jf_task *task = &schedule->tasks[schedule->task_count++];
        *task = (jf_task){step, .least_ns = INT64_MAX};
        if (!step->member_count)
            task->label = jf_step_label(plan, step);
        if (!JF_ARENA_FILL(&plan->arena, task->notes, JF_MAX(step->member_count, 1)))
            return jf_fail_memory(err);
        if (!first || first->step->wave != step->wave)
            first = task;
        if (++first->wave_length > 1)
            schedule->trials_left = TRIAL_RUNS;
    }
    return JF_OK;
}

/* Points the steps' results at their memory, and lists those whose memory is not the workspace's.
 */
static void bind_to_workspace(jf_schedule *schedule, char *workspace) {
    const jf_plan *plan = schedule->plan;
    schedule->workspace = NULL;
    schedule->guest_count = 0;
    for (size_t s = 0; s < plan->steps.count; s++) {
        const jf_step *step = plan->steps.items[s];
        for (size_t i = 0; i < step->output_count; i++) {
            jf_value *out = step->outputs[i];
            if (out->home->producer && !out->home->outside_workspace)
                out->data = workspace + out->home->workspace_offset;
            else
                schedule->guests[schedule->guest_count++] = out;
        }
    }
    schedule->workspace = workspace;
}

/* Points every value at its memory for this run. */
static jf_status bind(jf_schedule *schedule, char *workspace, const jf_tensor *const *inputs,
                      jf_tensor **outputs, jf_error *err) {
    const jf_plan *plan = schedule->plan;
    if (schedule->workspace != workspace)
        bind_to_workspace(schedule, workspace);
    for (size_t i = 0; i < plan->input_count; i++)
        if (!plan->inputs[i]->known)
            plan->inputs[i]->data = inputs[i]->data;
    for (size_t i = 0; i < plan->output_count; i++) {
        const jf_value *out = plan->outputs[i];
        JF_TRY(jf_tensor_allocate(out->type, &out->shape, &outputs[i], err));
        if (out->home && out->home->producer)
            out->home->data = outputs[i]->data;
    }
    for (size_t i = 0; i < schedule->guest_count; i++)
        schedule->guests[i]->data = schedule->guests[i]->home->data;
    return JF_OK;
}

/* What all the tasks of one run have in common. */
typedef struct {
    const jf_context *context;
    jf_run_watch *watch;
    bool is_trial, is_clocked;
} run;

static jf_status blame(const jf_step *step, const run *r, jf_status status, jf_error *err) {
    if (!step->member_count)
        jf_run_watch_failure(r->watch, step->name, step->type);
    return jf_step_blame(step, status, err);
}

/* A trial notes how long a step takes if it has no use for the other threads. */
static jf_status run_clocked(jf_task *task, const run *r, const jf_context *context,
                             jf_error *err) {
    const unsigned loops = r->is_trial ? jf_pool_loop_count(context->pool) : 0;
    const int64_t start_ns = jf_now_ns();
    JF_TRY(task->step->op->run(task->step, context, err));
    task->took_ns = jf_now_ns() - start_ns;
    if (r->is_trial)
        task->least_ns =
            jf_pool_loop_count(context->pool) == loops ? JF_MIN(task->least_ns, task->took_ns) : 0;
    if (r->watch->inspects && !task->step->is_check)
        jf_step_inspect(task->step, context->kernels);
    return JF_OK;
}

static inline jf_status run_task(jf_task *task, const run *r, const jf_context *context,
                                 jf_error *err) {
    const jf_status status = r->is_clocked ? run_clocked(task, r, context, err)
                                           : task->step->op->run(task->step, context, err);
    return status == JF_OK ? JF_OK : blame(task->step, r, status, err);
}

typedef struct {
    jf_task *tasks;
    const run *r;
    _Atomic jf_status status;
    jf_error *err;
} wave_job;

static void run_beside(void *context, size_t begin, size_t end, int thread) {
    (void)thread;
    wave_job *job = context;
    for (jf_task *task = job->tasks + begin; task < job->tasks + end; task++) {
        if (!task->runs_beside)
            continue;
        jf_context alone = jf_context_alone(job->r->context);
        alone.scratch += task->step->scratch_offset_in_wave;
        jf_error failure;
        const jf_span span = alone.has_spans ? jf_span_begin(task->label) : 0;
        const jf_status status = run_task(task, job->r, &alone, &failure);
        jf_span_end(span);
        if (status != JF_OK && atomic_exchange(&job->status, status) == JF_OK && job->err)
            *job->err = failure;
    }
}

/* A step that can divide its own work does that. The others of a wave take a thread each. */
static void choose_side_by_side(jf_schedule *schedule) {
    const jf_task *end = schedule->tasks + schedule->task_count;
    for (jf_task *first = schedule->tasks; first < end; first += first->wave_length) {
        int64_t total_ns = 0, longest_ns = 0;
        for (size_t i = 0; i < first->wave_length; i++) {
            total_ns += first[i].least_ns;
            longest_ns = JF_MAX(longest_ns, first[i].least_ns);
        }
        first->wave_spreads = total_ns - longest_ns >= LEAST_SAVING_NS;
        for (size_t i = 0; first->wave_spreads && i < first->wave_length; i++)
            first[i].runs_beside = first[i].least_ns > 0;
    }
}

static jf_status run_tasks(jf_schedule *schedule, const run *r, jf_error *err) {
    const jf_context *context = r->context;
    const jf_task *end = schedule->tasks + schedule->task_count;
    jf_status status = JF_OK;
    jf_span span = 0;
    for (jf_task *task = schedule->tasks; status == JF_OK && task < end; task++) {
        if (task->wave_spreads) {
            jf_span_end(span);
            span = 0;
            wave_job job = {task, r, JF_OK, err};
            jf_parallel_for(context->pool, task->wave_length, 1, run_beside, &job);
            status = job.status;
        }
        if (task->runs_beside || status != JF_OK)
            continue;
        if (context->has_spans)
            span = jf_span_next(span, task->label);
        status = run_task(task, r, context, err);
    }
    jf_span_end(span);
    if (status == JF_OK && r->is_trial && --schedule->trials_left == 0)
        choose_side_by_side(schedule);
    return status;
}

/* In a run that inspects, all the time between the steps is put down to that. */
static void show_to_monitor(const jf_schedule *schedule, const run *r, int64_t start_ns) {
    jf_run_watch *watch = r->watch;
    const int64_t end_ns = jf_now_ns();
    int64_t between_ns = end_ns - start_ns;
    jf_fork_lock_take(&watch->monitor->lock);
    for (const jf_task *task = schedule->tasks; task < schedule->tasks + schedule->task_count;
         task++) {
        jf_run_watch_step(watch, task->step, task->notes, task->took_ns,
                          task->runs_beside ? 1 : r->context->threads);
        between_ns -= task->took_ns;
    }
    jf_fork_lock_give(&watch->monitor->lock);
    const int64_t inspecting_ns = watch->inspects ? JF_MAX(between_ns, 0) : 0;
    watch->check_ns += inspecting_ns;
    watch->own_ns +=
        inspecting_ns + (int64_t)schedule->task_count * CLOCKING_NS + jf_now_ns() - end_ns;
}

static jf_status run_watched(jf_schedule *schedule, jf_context *context, jf_run_watch *watch,
                             jf_error *err) {
    const bool is_watched = watch->times || watch->inspects, is_trial = schedule->trials_left > 0;
    context->is_timed = watch->times;
    context->has_spans = jf_run_has_spans(watch) && jf_measuring();
    if (schedule->plan->warning && context->has_spans && !schedule->has_warned)
        jf_warn(schedule->plan->warning);
    schedule->has_warned = context->has_spans;
    const run r = {context, watch, is_trial, is_trial || is_watched};
    const int64_t start_ns = is_watched ? jf_now_ns() : 0;
    JF_TRY(run_tasks(schedule, &r, err));
    if (is_watched)
        show_to_monitor(schedule, &r, start_ns);
    return JF_OK;
}

jf_status jf_schedule_run(jf_schedule *schedule, jf_context context, char *workspace,
                          jf_run_watch *watch, const jf_tensor *const *inputs, jf_tensor **outputs,
                          jf_error *err) {
    const jf_plan *plan = schedule->plan;
    JF_TRY(bind(schedule, workspace, inputs, outputs, err));
    context.scratch = workspace + plan->scratch_offset;
    JF_TRY(run_watched(schedule, &context, watch, err));

    /* An output that is an input, a constant or a second view of another output is copied. */
    for (size_t i = 0; i < plan->output_count; i++)
        if (plan->outputs[i]->data != outputs[i]->data)
            memcpy(outputs[i]->data, plan->outputs[i]->data, jf_tensor_bytes(outputs[i]));
    for (size_t i = 0; i < plan->output_count; i++)
        JF_TRY(jf_tensor_keep_strings(outputs[i], err));
    return JF_OK;
}
