/* What a search found, for people. It is laid out as the reports' tables are. */
#include <math.h>

#include "base/options.h"
#include "base/size.h"
#include "report/columns.h"
#include "report/text_stream.h"
#include "report/wrap.h"
#include "tune/tuner.h"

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
    fputs("Joules, time and CPU time are per sample.\n\n", out);
}

static bool write_results(FILE *out, const jf_tuning *tuning, const jf_format_options *options) {
    char energy[32];
    snprintf(energy, sizeof energy, "%s%s", tuning->is_estimated ? "est. " : "",
             tuning->counts_net ? "net J" : "joules");
    const jf_table_column columns[] = {{.title = ""},
                                       {"", .stands_left = true},
                                       {"device", .expendable = 4, .stands_left = true},
                                       {"threads", .expendable = 3},
                                       {"batch", .expendable = 2},
                                       {.title = energy},
                                       {"time", .expendable = 1},
                                       {"CPU time", .expendable = 6},
                                       {"latency", .expendable = 5},
                                       {.title = "error"},
                                       {.title = ""}};
    jf_columns table = {columns, .column_count = JF_COUNT_OF(columns)};
    for (size_t i = 0; i < tuning->results.count; i++) {
        const jf_tune_result *r = &tuning->results.items[i];
        const jf_tint tint = r->is_chosen ? JF_GREEN : JF_PLAIN;
        jf_columns_add_cell(&table, (jf_table_cell){r->is_chosen ? "*" : "", tint, 0});
        jf_columns_add_cell(&table, (jf_table_cell){r->name, tint, 0});
        jf_columns_add(&table, jf_device_name(r->device));
        jf_columns_add(&table, jf_formatted("%.0f", r->threads).text);
        jf_columns_add(&table, jf_formatted("%.0f", r->batch).text);
        jf_columns_add(&table, jf_with_unit(r->joules, "J").text);
        jf_columns_add(&table, jf_with_unit(r->seconds, "s").text);
        jf_columns_add(&table, jf_with_unit(r->cpu_seconds, "s").text);
        jf_columns_add(&table, jf_with_unit(r->latency_s, "s").text);
        jf_columns_add(&table, jf_formatted("%.2g", r->error).text);
        jf_columns_add_cell(&table, (jf_table_cell){r->is_within_budget ? "" : "!", JF_RED, 0});
    }
    return jf_columns_write(&table, options, out);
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

jf_status jf_tuning_format(const jf_tuning *tuning, const jf_format_options *given, char **text,
                           jf_error *err) {
    jf_format_options options;
    JF_TRY(jf_options_copy(&options, sizeof options, given, err));
    jf_text_stream stream;
    JF_TRY(jf_text_stream_open(&stream, err));
    write_heading(stream.out, tuning);
    const bool written = write_results(stream.out, tuning, &options);
    write_verdict(stream.out, tuning);
    jf_write_warnings(stream.out, tuning->warnings.items, tuning->warnings.count);
    JF_TRY(jf_text_stream_close(&stream, written ? JF_OK : jf_fail_memory(err), text, err));
    return jf_wrap_text(text, options.width, err);
}
