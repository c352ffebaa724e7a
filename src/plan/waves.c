/* Orders a plan's steps into waves. No step of a wave needs another of it, so they may run side by
 * side. A wave starts with the earliest step that is left, and draws in later ones that are ready.
 */
#include "plan/passes.h"

/* What is computed early takes memory for longer, so a wave draws only from this near, and only
 * this much. */
enum { MOST_STEPS_AHEAD = 64, MOST_DRAWN_BYTES = 32 << 20, MOST_STEPS_PER_THREAD = 4 };

static bool is_ready(const jf_step *step, size_t wave) {
    for (size_t i = 0; i < step->input_count; i++) {
        const jf_step *producer = step->inputs[i] ? step->inputs[i]->producer : NULL;
        if (producer && (producer->wave == 0 || producer->wave == wave))
            return false;
    }
    return true;
}

jf_status jf_plan_form_waves(jf_plan *plan, int threads, jf_error *err) {
    const size_t count = plan->steps.count;
    const size_t width = threads > 1 ? MOST_STEPS_PER_THREAD * (size_t)threads : 1;
    jf_step **before;
    if (!JF_ARENA_FILL(&plan->arena, before, count))
        return jf_fail_memory(err);
    for (size_t s = 0; s < count; s++)
        before[s] = plan->steps.items[s];
    size_t placed = 0, wave = 0;
    for (size_t first = 0; first < count; first++) {
        if (before[first]->wave)
            continue;
        const size_t full = placed + width, end = JF_MIN(count, first + MOST_STEPS_AHEAD);
        size_t drawn_bytes = 0;
        wave++;
        for (size_t s = first; s < end && placed < full; s++) {
            jf_step *step = before[s];
            if (s > first && (step->wave || !is_ready(step, wave)))
                continue;
            drawn_bytes += s == first || step->is_view ? 0 : jf_value_bytes(step->outputs[0]);
            if (drawn_bytes > MOST_DRAWN_BYTES)
                break;
            step->wave = wave;
            plan->steps.items[placed++] = step;
        }
    }
    return JF_OK;
}
