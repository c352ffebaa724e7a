#include "runtime/plan_cache.h"

#include <stdatomic.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/pages.h"
#include "plan/choices.h"

static void evict(struct jf_cached_plan *slot) {
    if (atomic_exchange(&slot->last_run, 0))
        jf_plan_free(slot->schedule.plan);
}

void jf_plan_cache_free(jf_plan_cache *cache) {
    for (size_t i = 0; i < JF_CACHED_PLANS; i++)
        evict(&cache->plans[i]);
}

static jf_status plan_in_turn(jf_planner *planner, jf_worker *worker,
                              const jf_tensor *const *inputs, jf_plan **plan, jf_error *err) {
    const int64_t start_ns = jf_now_ns();
    jf_fork_lock_take(worker->planning);
    jf_context context = worker->context;
    context.packs = &planner->packs;
    const jf_status status = jf_plan_create(planner, &context, inputs, plan, err);
    jf_fork_lock_give(worker->planning);
    worker->watch.planning_ns += jf_now_ns() - start_ns;
    return status;
}

/* A new plan takes the place of the one that ran longest ago. */
static jf_status find_plan(jf_plan_cache *cache, jf_planner *planner, jf_worker *worker,
                           const jf_tensor *const *inputs, struct jf_cached_plan **found,
                           jf_error *err) {
    const jf_plan_form form = worker->context.form;
    const unsigned changes = worker->context.choices->changes;
    struct jf_cached_plan *oldest = cache->plans;
    for (struct jf_cached_plan *slot = cache->plans; slot < cache->plans + JF_CACHED_PLANS;
         slot++) {
        if (slot->last_run && slot->choice_changes != changes)
            evict(slot);
        *found = slot;
        if (slot->last_run && slot->form == form && jf_plan_fits(slot->schedule.plan, inputs))
            return JF_OK;
        if (slot->last_run < oldest->last_run)
            oldest = slot;
    }
    jf_plan *plan;
    JF_TRY(plan_in_turn(planner, worker, inputs, &plan, err));
    evict(oldest);
    *found = oldest;
    oldest->form = form;
    oldest->choice_changes = changes;
    const jf_status status = jf_schedule_init(&oldest->schedule, plan, err);
    if (status != JF_OK)
        jf_plan_free(plan);
    return status;
}

static jf_status reserve_workspace(jf_worker *worker, size_t bytes, jf_error *err) {
    if (worker->workspace && worker->workspace_bytes >= bytes)
        return JF_OK;
    worker->workspace_bytes = 0;
    free(atomic_exchange(&worker->workspace, NULL));
    worker->workspace = jf_pages_alloc(bytes);
    if (!worker->workspace)
        return jf_fail(err, JF_NO_MEMORY, "out of memory: these shapes need %zu MB",
                       bytes / 1000000);
    worker->workspace_bytes = bytes;
    return JF_OK;
}

jf_status jf_plan_cache_run(jf_plan_cache *cache, jf_planner *planner, jf_worker *worker,
                            const jf_tensor *const *inputs, jf_tensor **outputs, jf_error *err) {
    struct jf_cached_plan *slot;
    JF_TRY(find_plan(cache, planner, worker, inputs, &slot, err));
    slot->last_run = ++cache->run_count;
    JF_TRY(reserve_workspace(worker, slot->schedule.plan->workspace_bytes, err));
    return jf_schedule_run(&slot->schedule, worker->context, worker->workspace, &worker->watch,
                           inputs, outputs, err);
}
