#include "runtime/tuned_plan.h"

#include <stdlib.h>

#include "base/cpus.h"
#include "base/names.h"
#include "base/text.h"

JF_DEFINE_NAMES(jf_goal, "goal", "energy", "latency", "throughput")
JF_DEFINE_NAMES(jf_metric, "metric", "relative", "cosine", "top1", "callback")

typedef struct {
    jf_tuned_plan plan;
    jf_arena arena;
} owned_plan;

/* Arm's kernel gives the core's number, and often no name. */
static void read_cpu_name(jf_line name) {
    char line[256], value[200];
    *name = '\0';
    FILE *file = fopen("/proc/cpuinfo", "re");
    while (file && !*name && fgets(line, sizeof line, file)) {
        if (sscanf(line, "model name : %199[ -~]", value) == 1)
            jf_line_append(name, "%s", value);
        else if (sscanf(line, "CPU part : %199[ -~]", value) == 1)
            jf_line_append(name, "Arm part %s", value);
    }
    if (file)
        fclose(file);
    if (!*name)
        jf_line_append(name, "unnamed CPU");
}

static bool copy_results(jf_tuned_plan *plan, jf_arena *arena) {
    jf_tune_result *results;
    if (!JF_ARENA_FILL(arena, results, plan->result_count))
        return false;
    for (size_t i = 0; i < plan->result_count; i++) {
        results[i] = plan->results[i];
        if (!(results[i].name = jf_text_valid_utf8(arena, results[i].name ? results[i].name : "")))
            return false;
    }
    plan->results = results;
    return true;
}

/* Texts besides the nodes' names become UTF-8, as a file would make them. */
static bool copy_parts(jf_tuned_plan *plan, jf_arena *arena) {
    const char **texts[] = {&plan->model_name, &plan->model_fingerprint, &plan->cpu, &plan->gpu,
                            &plan->isa};
    for (size_t i = 0; i < JF_COUNT_OF(texts); i++)
        if (!(*texts[i] = jf_text_valid_utf8(arena, *texts[i] ? *texts[i] : "")))
            return false;
    jf_choice *choices;
    if (!JF_ARENA_FILL(arena, choices, plan->choice_count))
        return false;
    for (size_t i = 0; i < plan->choice_count; i++) {
        choices[i] = plan->choices[i];
        const char *node = choices[i].node ? choices[i].node : "";
        if (!(choices[i].node = jf_arena_text(arena, node, strlen(node))))
            return false;
    }
    plan->choices = choices;
    return copy_results(plan, arena);
}

jf_status jf_tuned_plan_copy(const jf_tuned_plan *plan, jf_tuned_plan **copy, jf_error *err) {
    *copy = NULL;
    owned_plan *owned = calloc(1, sizeof *owned);
    if (!owned)
        return jf_fail_memory(err);
    owned->plan = *plan;
    if (!copy_parts(&owned->plan, &owned->arena)) {
        jf_tuned_plan_free(&owned->plan);
        return jf_fail_memory(err);
    }
    *copy = &owned->plan;
    return JF_OK;
}

jf_status jf_tuned_plan_create(const jf_tuned_plan *settings, const jf_graph *graph,
                               jf_tuned_plan **plan, jf_error *err) {
    *plan = NULL;
    jf_fingerprint fingerprint;
    JF_TRY(jf_graph_fingerprint(graph, &fingerprint, err));
    jf_line cpu;
    read_cpu_name(cpu);
    jf_tuned_plan filled = *settings;
    filled.model_fingerprint = fingerprint.text;
    filled.cpu = cpu;
    filled.cpu_count = jf_cpus_available();
    return jf_tuned_plan_copy(&filled, plan, err);
}

void jf_tuned_plan_free(jf_tuned_plan *plan) {
    if (plan)
        jf_arena_free(&((owned_plan *)plan)->arena);
    free(plan);
}

static void describe_hardware(jf_line text, const char *cpu, int cpu_count, const char *gpu) {
    jf_line_append(text, "%d CPU%s (%.150s)%s%.150s", cpu_count, cpu_count == 1 ? "" : "s", cpu,
                   *gpu ? " and the GPU " : "", gpu);
}

jf_status jf_tuned_plan_check(const jf_tuned_plan *plan, const jf_graph *graph,
                              const char *gpu_name, jf_line warning, jf_error *err) {
    *warning = '\0';
    jf_fingerprint fingerprint;
    JF_TRY(jf_graph_fingerprint(graph, &fingerprint, err));
    if (strcmp(plan->model_fingerprint, fingerprint.text) != 0)
        return jf_fail(err, JF_BAD_ARGUMENT,
                       "the plan is for another model: \"%.200s\", whose fingerprint is %.64s. "
                       "This model's is %s; tune it to get a plan of its own",
                       plan->model_name, plan->model_fingerprint, fingerprint.text);
    jf_line cpu, there = "", here = "";
    read_cpu_name(cpu);
    describe_hardware(there, plan->cpu, plan->cpu_count, plan->gpu);
    describe_hardware(here, cpu, jf_cpus_available(), gpu_name ? gpu_name : "");
    if (strcmp(there, here) == 0)
        return JF_OK;
    /* As a message, the file's texts lose their control characters. */
    jf_error safe;
    jf_error_set(&safe, JF_OK,
                 "The plan was tuned on %.400s but runs on %.400s, so its cost and its error may "
                 "differ.",
                 there, here);
    memcpy(warning, safe.message, sizeof(jf_line));
    return JF_OK;
}
