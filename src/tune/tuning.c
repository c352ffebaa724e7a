/* What a search found, and the same for people. */
#include <math.h>
#include <stdlib.h>

#include "report/terminal.h"
#include "tune/tuner.h"

const jf_tuned_plan *jf_tuning_plan(const jf_tuning *tuning) {
    return tuning->plan;
}

const jf_tune_result *jf_tuning_result(const jf_tuning *tuning, size_t index) {
    return index < tuning->results.count ? &tuning->results.items[index] : NULL;
}

const char *jf_tuning_warning(const jf_tuning *tuning, size_t index) {
    return index < tuning->warnings.count ? tuning->warnings.items[index] : NULL;
}

bool jf_tuning_is_estimated(const jf_tuning *tuning) {
    return tuning->is_estimated;
}

void jf_tuning_free(jf_tuning *tuning) {
    if (!tuning)
        return;
    jf_tuned_plan_free(tuning->plan);
    free(tuning->results.items);
    free(tuning->warnings.items);
    jf_arena_free(&tuning->arena);
    free(tuning);
}

static void write_heading(FILE *out, const jf_tuning *tuning) {
    static const char *const budgets[] = {"a relative error", "a cosine distance",
                                          "a top-1 disagreement", "an error"};
    const jf_tuned_plan *plan = tuning->plan;
    jf_write_text(out, *plan->model_name ? plan->model_name : "The graph");
    fprintf(out, ", tuned for %s within %s of %g\n", jf_goal_name(plan->goal),
            budgets[plan->metric], plan->max_error);
    if (tuning->held_out_samples)
        fprintf(out, "Errors are on %zu held-out sample%s; it was tuned on %zu more.\n",
                tuning->held_out_samples, tuning->held_out_samples == 1 ? "" : "s",
                tuning->tuning_samples);
    char energy[32];
    snprintf(energy, sizeof energy, "%s%s", tuning->is_estimated ? "est. " : "",
             tuning->counts_net ? "net J" : "joules");
    fprintf(out, "\n%30s %32s\n", "", "---------- per sample ----------");
    fprintf(out, "  %-7s %-6s %7s %5s %12s %9s %9s %9s %8s\n", "", "device", "threads", "batch",
            energy, "time", "CPU time", "latency", "error");
}

static void write_result(FILE *out, const jf_tune_result *r) {
    fprintf(out, "%c %-7s %-6s %7d %5d %12s %9s %9s %9s %8s%s\n", r->is_chosen ? '*' : ' ', r->name,
            jf_device_name(r->device), r->threads, r->batch, jf_with_unit(r->joules, "J").text,
            jf_with_unit(r->seconds, "s").text, jf_with_unit(r->cpu_seconds, "s").text,
            jf_with_unit(r->latency_s, "s").text, jf_formatted("%.2g", r->error).text,
            r->is_within_budget ? "" : " !");
}

static void write_choices(FILE *out, const jf_tuned_plan *plan) {
    size_t counts[JF_PRECISION_COUNT] = {0};
    for (size_t i = 0; i < plan->choice_count; i++)
        counts[plan->choices[i].precision]++;
    fputs("* The plan runs ", out);
    bool has_exceptions = false;
    for (jf_precision p = 0; p < (jf_precision)JF_PRECISION_COUNT; p++) {
        if (counts[p] && p != plan->precision)
            fprintf(out, "%zu product%s in %s, ", counts[p], counts[p] == 1 ? "" : "s",
                    jf_precision_name(p));
        has_exceptions |= counts[p] && p != plan->precision;
    }
    fprintf(out, "%s %s.\n", has_exceptions ? "and any others in" : "in",
            jf_precision_name(plan->precision));
}

static void write_verdict(FILE *out, const jf_tuning *tuning) {
    const jf_tune_result *before = tuning->results.items, *chosen = before;
    bool has_misfit = false;
    for (const jf_tune_result *r = before; r < before + tuning->results.count; r++) {
        chosen = r->is_chosen ? r : chosen;
        has_misfit |= !r->is_within_budget;
    }
    fputc('\n', out);
    write_choices(out, tuning->plan);
    if (chosen != before && isfinite(chosen->joules / before->joules))
        fprintf(
            out,
            "  A sample takes %.2f of the %sjoules, %.2f of the time and %.2f of the CPU time.\n",
            chosen->joules / before->joules, tuning->is_estimated ? "estimated " : "",
            chosen->seconds / before->seconds, chosen->cpu_seconds / before->cpu_seconds);
    if (has_misfit)
        fputs("! Over the budget, or too near it to trust on new inputs.\n", out);
}

jf_status jf_tuning_format(const jf_tuning *tuning, char **text, jf_error *err) {
    size_t length;
    FILE *out = open_memstream(text, &length);
    if (!out)
        return jf_fail_memory(err);
    write_heading(out, tuning);
    for (size_t i = 0; i < tuning->results.count; i++)
        write_result(out, &tuning->results.items[i]);
    write_verdict(out, tuning);
    jf_write_warnings(out, tuning->warnings.items, tuning->warnings.count);
    if (fclose(out) == 0)
        return JF_OK;
    free(*text);
    *text = NULL;
    return jf_fail_memory(err);
}
