#include "jouleflow/map.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "cli/options.h"
#include "cli/progress.h"
#include "cli/screen.h"
#include "jouleflow/launcher.h"
#include "jouleflow/meter.h"

// clang-format off
static const char HELP[] =
    "Usage: jouleflow map model.onnx --input NAME=FILE.npy... --save-outputs DIR [OPTIONS]\n\n"
    "Runs a model on every item of its inputs, on this machine's threads, or under mpirun on\n"
    "those of every rank. Files may be larger than memory, and only rank 0 must reach them.\n\n"
    "  --input NAME=FILE      items along the first axis of a .npy file; or, for a graph that\n"
    "                         counts the words of a file, that file\n"
    "  --save-outputs DIR     writes DIR/OUTPUT_NAME.npy, joined along that axis in input order\n"
    "  --resume               go on from the chunks that an unfinished map left in DIR\n"
    "  --batch N              items in each run of the model: its own, the plan's, or 1\n"
    "  --threads N            replicas on each rank; by default, its share of the CPUs\n"
    "  --precision fp32|int16|bf16|int8|tf32|fp16\n"
    "                         of the products and convolutions; fp32 by default\n"
    "  --device cpu|cuda      where the model runs\n"
    "  --plan PLAN            a plan from `jouleflow tune`\n"
    "  -o FILE.jf             also keep a recording; FILE.RANK.jf under mpirun\n"
    EXAMPLES_HEADING
    "  jouleflow map model.onnx --input x=images.npy --batch 16 --save-outputs out\n"
    "  mpirun -n 8 jouleflow map model.onnx --input x=images.npy --save-outputs out --resume\n"
    "  jouleflow map words.onnx --input path=server.log --save-outputs out\n";
// clang-format on

/* The lines of progress in a log are ever further apart. */
static const double FIRST_LINE_S = 1, LONGEST_SILENCE_S = 30;

static bool take_precision(const char *value, void *precision) {
    jf_error err;
    return cli_succeeded(jf_precision_parse(value, precision, &err), &err);
}

static bool take_device(const char *value, void *device) {
    jf_error err;
    return cli_succeeded(jf_device_parse(value, device, &err), &err);
}

/* No signal is caught, since a map may be killed at any instant. */
static bool show(void *context, const char *text, double elapsed_s, double expected_s) {
    progress *p = context;
    jf_line line = "";
    jf_line_append(line, "jouleflow: %s", text);
    if (!isnan(expected_s))
        jf_line_append(line, ", about %.0f s left", ceil(expected_s - elapsed_s));
    if (p->on_terminal) {
        progress_draw(line);
        p->shown = true;
    } else if (elapsed_s >= p->next_line_s) {
        fprintf(stderr, "%s\n", line);
        p->next_line_s = elapsed_s + fmin(elapsed_s, LONGEST_SILENCE_S);
    }
    return true;
}

static const char *plural(int count) {
    return count == 1 ? "" : "s";
}

static int decimals_for(double value, int digits) {
    return value > 0 ? (int)fmax(digits - 1 - floor(log10(value)), 0) : 0;
}

static void append_amount(jf_line line, double amount, const jf_map_summary *s) {
    jf_line_append(line, "%.*f %s", amount == floor(amount) ? 0 : decimals_for(amount, 3), amount,
                   amount == 1 ? s->item_name : s->items_name);
}

static void append_energy(jf_line text, const jf_map_summary *s) {
    if (isnan(s->joules)) {
        jf_line_append(text, "The joules are unknown: a node's sensors gave no figure.\n");
        return;
    }
    const char *mark = s->estimated ? "~" : "";
    const int digits = s->estimated ? 2 : 4;
    jf_line_append(text, "%s%.*f J", mark, decimals_for(s->joules, digits), s->joules);
    if (s->items > 0)
        jf_line_append(text, ", %s%.*f J per %s", mark, decimals_for(s->joules / s->items, digits),
                       s->joules / s->items, s->item_name);
    jf_line_append(text, " (%s)\n",
                   s->estimated ? "estimated from CPU time where there is no sensor" : "measured");
}

static int print_summary(const jf_map_summary *s) {
    jf_line text = "";
    append_amount(text, s->items, s);
    jf_line_append(text, " in %.3f s, on %d thread%s of %d rank%s on %d node%s\n", s->seconds,
                   s->thread_count, plural(s->thread_count), s->rank_count, plural(s->rank_count),
                   s->node_count, plural(s->node_count));
    if (s->earlier_items > 0) {
        jf_line_append(text, "Resumed after ");
        append_amount(text, s->earlier_items, s);
        jf_line_append(text, ", which these figures leave out\n");
    }
    append_energy(text, s);
    if (*s->warning)
        cli_say("%s", s->warning);
    return cli_print(text);
}

static int map(jf_map_options options, jf_meter *meter) {
    progress p = {.on_terminal = screen_is_capable(STDERR_FILENO), .next_line_s = FIRST_LINE_S};
    /* Under a launcher, standard error is a pipe even when someone watches. */
    options.progress = progress_is_wanted() || jf_launcher_rank(&(jf_rank_info){0}) ? show : NULL;
    options.progress_context = &p;
    jf_map_summary summary;
    jf_error err;
    const jf_status status = jf_map_files(&options, &summary, &err);
    if (p.shown)
        progress_draw("");
    if (meter && status != JF_OK)
        jf_meter_note_failure(meter);
    /* At the first rank that fails, the launcher would kill the one that has the message. */
    if (!summary.speaks)
        return 0;
    return cli_succeeded(status, &err) ? print_summary(&summary) : EXIT_FAILED;
}

static bool is_read_by(const jf_map_options *options, const char *path) {
    for (size_t i = 0; i < options->input_count; i++) {
        const char *equals = strchr(options->inputs[i], '=');
        if (equals && cli_is_same_file(path, equals + 1))
            return true;
    }
    return cli_is_same_file(path, options->model_path) ||
           (options->plan_path && cli_is_same_file(path, options->plan_path));
}

static int map_and_record(jf_map_options options, const char *path) {
    if (is_read_by(&options, path))
        return cli_fail(EXIT_FAILED, "cannot record to %s: the job uses that file", path);
    const jf_meter_options meter_options = {.size = sizeof meter_options,
                                            .program = basename(options.model_path)};
    jf_meter *meter;
    jf_error err;
    if (jf_meter_start(path, &meter_options, &meter, &err) != JF_OK)
        return cli_fail(EXIT_FAILED, "%s", err.message);
    int exit_status = map(options, meter);
    if (jf_meter_stop(meter, NULL, &err) != JF_OK)
        exit_status = cli_fail(EXIT_FAILED, "%s", err.message);
    if (exit_status != 0)
        jf_meter_await_node(meter);
    jf_meter_free(meter);
    return exit_status;
}

static int parse_and_map(const char **inputs, int argc, char **argv) {
    jf_map_options chosen = {.size = sizeof chosen, .inputs = inputs};
    const char *recording = NULL;
    const cli_option options[] = {
        {"input", .list = {inputs, &chosen.input_count}},
        {"save-outputs", .text = &chosen.outputs_folder},
        {"resume", .flag = &chosen.resumes},
        {"batch", .count = &chosen.batch},
        {"threads", .count = &chosen.threads},
        {"precision", .take = take_precision, .context = &chosen.precision},
        {"device", .take = take_device, .context = &chosen.device},
        {"plan", .text = &chosen.plan_path},
        {"output", .text = &recording},
        {0},
    };
    const int parsed = cli_parse_options(argc, argv, options, HELP);
    if (parsed != GO_ON)
        return parsed;
    if (optind + 1 != argc || !chosen.outputs_folder)
        return cli_fail(EXIT_FAILED,
                        "map takes one model and --save-outputs DIR; see `jouleflow map --help`");
    chosen.model_path = argv[optind];
    return recording ? map_and_record(chosen, recording) : map(chosen, NULL);
}

int cli_map(int argc, char **argv) {
    const char **inputs = calloc((size_t)argc, sizeof *inputs);
    if (!inputs)
        return cli_fail(EXIT_FAILED, "out of memory");
    const int exit_status = parse_and_map(inputs, argc, argv);
    free(inputs);
    return exit_status;
}
