/* Places the values of a plan in one workspace. */
#include <stdlib.h>

#include "plan/offsets.h"
#include "plan/passes.h"

/* Inputs and constants have no producer, and their memory is not the plan's to give away. */
static bool is_in_workspace(const jf_value *home) {
    return home->producer && !home->outside_workspace;
}

static jf_value *home_of(jf_value *value) {
    while (value->home && value->home != value)
        value = value->home;
    return value;
}

static void note_use(jf_value *home, const jf_step *step) {
    home->last_user = home->last_wave < step->wave || home->last_user == step ? step : NULL;
    home->last_wave = step->wave;
}

static void find_lifetimes(jf_plan *plan) {
    for (size_t s = 0; s < plan->steps.count; s++) {
        const jf_step *step = plan->steps.items[s];
        for (size_t i = 0; i < step->input_count; i++)
            if (step->inputs[i])
                note_use(home_of(step->inputs[i]), step);
        for (size_t i = 0; i < step->output_count; i++) {
            jf_value *out = step->outputs[i];
            out->home = step->is_view && step->inputs[0] ? home_of(step->inputs[0]) : out;
            out->first_wave = step->wave;
            note_use(out, step);
        }
    }
    /* These are computed straight into the tensors that the caller gets. */
    for (size_t i = 0; i < plan->output_count; i++)
        home_of(plan->outputs[i])->outside_workspace = true;
}

/* Whether output 0 can be written over the memory of home, which an input of the step uses. */
static bool can_overwrite(const jf_step *step, const jf_value *home) {
    const jf_value *out = step->outputs[0];
    if (!is_in_workspace(home) || home->last_user != step || !is_in_workspace(out))
        return false;
    for (size_t i = 0; i < step->input_count; i++) {
        jf_value *input = step->inputs[i];
        if (input && home_of(input) == home &&
            (!jf_input_in(step->overwritable, i) || input->type != out->type ||
             jf_value_count(input) != jf_value_count(out)))
            return false;
    }
    return true;
}

/* Working in place keeps fewer lines in the cache. */
static void reuse_inputs(jf_plan *plan) {
    for (size_t s = 0; s < plan->steps.count; s++) {
        const jf_step *step = plan->steps.items[s];
        for (size_t i = 0; i < step->input_count && !step->is_view; i++) {
            jf_value *home = step->inputs[i] ? home_of(step->inputs[i]) : NULL;
            if (home && jf_input_in(step->overwritable, i) && can_overwrite(step, home)) {
                step->outputs[0]->home = home;
                home->last_wave = step->outputs[0]->last_wave;
                home->last_user = step->outputs[0]->last_user;
                break;
            }
        }
    }
}

/* Room for any step with all the threads, and for each of a wave with one. Returns its size. */
static size_t place_scratch(const jf_plan *plan, int threads) {
    size_t most_bytes = 0, wave_bytes = 0;
    for (size_t s = 0; s < plan->steps.count; s++) {
        jf_step *step = plan->steps.items[s];
        if (s > 0 && plan->steps.items[s - 1]->wave != step->wave)
            wave_bytes = 0;
        if (!jf_step_runs(step))
            continue;
        step->scratch_offset_in_wave = wave_bytes;
        wave_bytes += jf_step_scratch_bytes(step, 1);
        most_bytes = JF_MAX(most_bytes, JF_MAX(wave_bytes, jf_step_scratch_bytes(step, threads)));
    }
    return most_bytes;
}

jf_status jf_plan_place_values(jf_plan *plan, int threads, jf_error *err) {
    find_lifetimes(plan);
    reuse_inputs(plan);
    JF_ARRAY(jf_value *) homes = {0};
    for (size_t s = 0; s < plan->steps.count; s++) {
        const jf_step *step = plan->steps.items[s];
        for (size_t i = 0; i < step->output_count; i++) {
            jf_value *out = step->outputs[i];
            out->home = home_of(out);
            if (out->home == out && is_in_workspace(out) && !jf_array_push(&homes, out)) {
                free(homes.items);
                return jf_fail_memory(err);
            }
        }
    }
    const bool placed = jf_assign_offsets(homes.items, homes.count, &plan->scratch_offset);
    free(homes.items);
    return placed && jf_size_add(plan->scratch_offset, place_scratch(plan, threads),
                                 &plan->workspace_bytes)
               ? JF_OK
               : jf_fail_memory(err);
}
