#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/size.h"
#include "cli/against.h"
#include "cli/model_inputs.h"
#include "cli/options.h"
#include "cli/progress.h"
#include "cli/screen.h"
#include "cli/tune_page.h"
#include "jouleflow/output.h"
#include "jouleflow/report.h"
#include "jouleflow/tune.h"

// clang-format off
static const char HELP[] =
    "Usage: jouleflow tune model.onnx --input NAME=FILE.npy... [OPTIONS] -o PLAN\n\n"
    "Finds the cheapest precision and kernel for each operator, and the best threads, batch and\n"
    "device, within an error budget. Use the plan with `run --plan` or Session(plan=).\n\n"
    "  --input NAME=FILE.npy  real samples, along the first axis; a few dozen are enough\n"
    "  --dim NAME=N           the size of a free dimension in inputs that are made up\n"
    "  -o PLAN                the plan; MODEL.plan.json by default\n"
    "  --goal energy|latency|throughput\n"
    "                         energy by default\n"
    "  --max-error E          the budget against fp32 (0.01); 0 keeps everything in fp32\n"
    "  --metric relative|cosine|top1\n"
    "                         relative error (the default), 1 less the cosine, or the share that\n"
    "                         disagrees\n"
    "  --time-limit SECONDS   for the search (60)\n"
    "  --net                  count only the joules above idle power\n"
    "  --threads N, --batch N, --device cpu|cuda\n"
    "                         fix these, rather than search for them\n"
    "  --export FILE.onnx     also write the chosen quantisation as standard ONNX\n"
    "  --html FILE            also run the plan for 3 s, and write a page with the trade-off\n"
    "  --against onnxruntime  also measure that runtime, for a quarter of the time limit\n"
    EXAMPLES_HEADING
    "  jouleflow tune model.onnx --input x=samples.npy --max-error 0.02 -o plan.json\n"
    "  jouleflow tune model.onnx --input x=samples.npy --goal latency --batch 1\n";
// clang-format on

static const double DEFAULT_LIMIT_S = 60, AGAINST_SHARE = 0.25;

typedef struct {
    model_job_options model;
    const char **inputs, **dims;
    const char *output, *exported, *against, *page;
    char default_output[PATH_MAX];
    jf_tune_options tune;

    jf_graph *graph;
    jf_tensor **tensors;
    jf_feed *feeds;
    jf_tuning *tuning;
} command;

static bool take_goal(const char *value, void *goal) {
    jf_error err;
    return cli_succeeded(jf_goal_parse(value, goal, &err), &err);
}

static bool take_metric(const char *value, void *metric) {
    jf_error err;
    return cli_succeeded(jf_metric_parse(value, metric, &err), &err) &&
           (*(jf_metric *)metric != JF_METRIC_CALLBACK ||
            cli_fail(false, "a callback is for jf.tune in Python, or jf_tune in C"));
}

/* To the library, 0 is the default budget, and one below 0 is none. */
static bool take_max_error(const char *value, void *context) {
    double *max_error = context;
    const bool ok = cli_parse_number("--max-error", value, 0, 1e6, max_error);
    *max_error = *max_error > 0 ? *max_error : -1;
    return ok;
}

static bool add_device(const char *value, void *devices) {
    jf_error err;
    jf_device device;
    if (!cli_succeeded(jf_device_parse(value, &device, &err), &err))
        return false;
    *(unsigned *)devices |= 1U << device;
    return true;
}

/* A mistake in a path should not wait until the search is over. */
static jf_status check_destination(const command *c, const char *path, jf_error *err) {
    bool is_source = jf_graph_came_from(c->graph, path);
    for (size_t i = 0; i < c->model.input_count; i++)
        is_source |=
            strchr(c->inputs[i], '=') && cli_is_same_file(path, strchr(c->inputs[i], '=') + 1);
    if (is_source)
        return jf_fail(err, JF_BAD_ARGUMENT, "%s is the model or an input; choose another name",
                       path);
    struct stat facts;
    if (!*path || (stat(path, &facts) == 0 && !S_ISREG(facts.st_mode)))
        return jf_fail(err, JF_BAD_ARGUMENT, "\"%s\" is not a regular file", path);
    return jf_output_check(path, err);
}

static jf_status check_destinations(const command *c, jf_error *err) {
    const char *const options[] = {"-o", "--export", "--html"};
    const char *const paths[] = {c->output, c->exported, c->page};
    for (size_t i = 0; i < JF_COUNT_OF(paths); i++) {
        if (!paths[i])
            continue;
        for (size_t j = 0; j < i; j++)
            if (paths[j] &&
                (strcmp(paths[i], paths[j]) == 0 || cli_is_same_file(paths[i], paths[j])))
                return jf_fail(err, JF_BAD_ARGUMENT, "%s and %s both name %s", options[i],
                               options[j], paths[j]);
        JF_TRY(check_destination(c, paths[i], err));
    }
    return JF_OK;
}

static jf_status prepare(command *c, jf_error *err) {
    JF_TRY(jf_graph_load_onnx(c->model.path, &c->graph, err));
    JF_TRY(check_destinations(c, err));
    if (c->against)
        JF_TRY(against_check(c->against, err));
    const size_t count = jf_graph_input_count(c->graph);
    c->tensors = calloc(count + 1, sizeof(jf_tensor *));
    c->feeds = calloc(count + 1, sizeof *c->feeds);
    if (!c->tensors || !c->feeds)
        return jf_fail_memory(err);
    JF_TRY(model_inputs_get(c->graph, &c->model, c->tensors, err));
    if (c->against && c->model.input_count < count)
        return jf_fail(err, JF_BAD_ARGUMENT,
                       "--against needs an --input for each of the model's inputs");
    for (size_t i = 0; i < count; i++)
        c->feeds[i] = (jf_feed){jf_port_name(jf_graph_input(c->graph, i)), c->tensors[i]};
    return JF_OK;
}

static jf_status export(const command *c, jf_error *err) {
    char *note;
    JF_TRY(jf_tuned_plan_export(jf_tuning_plan(c->tuning), c->graph, c->exported, &note, err));
    cli_say("wrote %s%s%s", c->exported, note ? ". " : "", note ? note : "");
    jf_text_free(note);
    return JF_OK;
}

static jf_status tune(command *c, jf_error *err) {
    JF_TRY(prepare(c, err));
    progress p;
    jf_tune_options options = c->tune;
    options.progress = progress_show;
    options.progress_context = &p;
    progress_begin(&p);
    const jf_status status =
        jf_tune(c->graph, c->feeds, jf_graph_input_count(c->graph), &options, &c->tuning, err);
    progress_end(&p);
    JF_TRY(status);
    char *table;
    jf_format_options format = {.size = sizeof format};
    screen_fit(STDOUT_FILENO, &format);
    JF_TRY(jf_tuning_format(c->tuning, &format, &table, err));
    const jf_status printed = cli_write_output(NULL, table, err);
    jf_text_free(table);
    JF_TRY(jf_tuned_plan_save(jf_tuning_plan(c->tuning), c->output, err));
    JF_TRY(printed);
    cli_say("wrote %s", c->output);
    if (c->exported)
        JF_TRY(export(c, err));
    c->model.plan_path = c->output;
    if (c->page)
        JF_TRY(tune_page_write(c->model, c->page, err));
    const against_options against = {
        c->against, c->model.path,        c->output, c->exported,
        c->inputs,  c->model.input_count, 0,         AGAINST_SHARE * c->tune.time_limit_s};
    return c->against ? against_run(&against, err) : JF_OK;
}

static int parse_and_tune(command *c, int argc, char **argv) {
    const cli_option options[] = {
        {"input", .list = {c->inputs, &c->model.input_count}},
        {"dim", .list = {c->dims, &c->model.dim_count}},
        {"output", .text = &c->output},
        {"goal", .take = take_goal, .context = &c->tune.goal},
        {"max-error", .take = take_max_error, .context = &c->tune.max_error},
        {"metric", .take = take_metric, .context = &c->tune.metric},
        {"time-limit", .number = &c->tune.time_limit_s, .least = 1, .most = 1e6},
        {"net", .flag = &c->tune.counts_net},
        {"threads", .count = &c->tune.threads},
        {"batch", .count = &c->tune.batch},
        {"device", .take = add_device, .context = &c->tune.devices},
        {"export", .text = &c->exported},
        {"html", .text = &c->page},
        {"against", .text = &c->against},
        {0},
    };
    const int parsed = cli_parse_options(argc, argv, options, HELP);
    if (parsed != GO_ON)
        return parsed;
    if (optind + 1 != argc)
        return cli_fail(EXIT_FAILED, "tune takes one model; see `jouleflow tune --help`");
    c->model.path = argv[optind];
    const char *name = c->tune.model_name = basename(c->model.path), *dot = strrchr(name, '.');
    snprintf(c->default_output, sizeof c->default_output, "%.*s.plan.json",
             dot ? (int)(dot - name) : NAME_MAX, name);
    c->output = c->output ? c->output : c->default_output;
    jf_error err;
    return cli_exit_status(tune(c, &err), &err);
}

int cli_tune(int argc, char **argv) {
    const char **lists = calloc(2 * (size_t)argc, sizeof *lists);
    if (!lists)
        return cli_fail(EXIT_FAILED, "out of memory");
    command c = {.model = {.inputs = lists, .dims = lists + argc},
                 .inputs = lists,
                 .dims = lists + argc,
                 .tune = {.size = sizeof c.tune, .time_limit_s = DEFAULT_LIMIT_S}};
    const int exit_status = parse_and_tune(&c, argc, argv);
    for (size_t i = 0; c.tensors && i < jf_graph_input_count(c.graph); i++)
        jf_tensor_free(c.tensors[i]);
    free(c.tensors);
    free(c.feeds);
    jf_tuning_free(c.tuning);
    jf_graph_free(c.graph);
    free(lists);
    return exit_status;
}
