#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/line.h"
#include "cli/busy.h"
#include "cli/cli.h"
#include "cli/format_help.h"
#include "cli/gate.h"
#include "cli/screen.h"

// clang-format off
static const char HELP_START[] =
    "Usage: jouleflow compare BASE.jf NEW.jf [OPTIONS]\n"
    "       jouleflow compare BASE.jf... --to NEW.jf... [OPTIONS]\n"
    "       jouleflow compare --run 'BASE COMMAND' 'NEW COMMAND' [OPTIONS]\n\n"
    "A folder stands for its recordings, such as those of a job's ranks.\n"
    "Tests the total and each call for a change. Exits with 1 on a regression, and with 2 if\n"
    "the result is inconclusive: other hardware, too few runs, or a job that failed.\n\n"
    "  --fail-above 5%        only a larger rise is a regression; by default, any clear rise is\n"
    "  --by name|site|type|phase|epoch|rank|node\n"
    "                         what a row is\n"
    "  --per UNIT[=N]         joules for each counted token, sample or request, not for a run\n"
    "  --where NAME=VALUE     one point of two sweeps; repeatable\n"
    "  --across-machines      accept recordings from two machines of the same make\n";

enum { HELP_COLUMN = 25 };

static const char HELP_END[] =
    "  -o FILE                write there, not to standard output\n\n"
    "With --run, two shell commands, or two of 'MODEL.onnx [OPTIONS]', take turns here:\n"
    "  --repeat N             N pairs of runs; by default, 6 to 150, until the answer is clear\n"
    "  --time-limit TIME      begin no pair that would end later; 10m after the first 6 pairs\n"
    "  --warmup N             first N runs of each that are not measured (1)\n"
    "  --keep DIR             write DIR/base.jf and DIR/new.jf\n"
    "and, as for `run`: --library, --python, --ops, --sync, --require-sensors, --settle,\n"
    "--no-calibration, --period, --gpus, --input, --dim, --threads and --device.\n"
    EXAMPLES_HEADING
    "  jouleflow compare before.jf after.jf --fail-above 5%\n"
    "  jouleflow compare --run 'python old.py' 'python new.py' --time-limit 5m\n";
// clang-format on

enum { EXIT_REGRESSION = 1, MOST_RUNS = 1000000 };

enum {
    PATH = 1,
    FAIL_ABOVE = 256,
    BY,
    PER,
    WHERE,
    ACROSS_MACHINES,
    FORMAT,
    TO,
    RUN,
    REPEAT, /* From here on, they need --run. */
    TIME_LIMIT,
    WARMUP,
    KEEP,
    OF_RUN,
};

static const struct option long_options[] = {
    {"fail-above", required_argument, NULL, FAIL_ABOVE},
    {"by", required_argument, NULL, BY},
    {"per", required_argument, NULL, PER},
    {"where", required_argument, NULL, WHERE},
    {"across-machines", no_argument, NULL, ACROSS_MACHINES},
    {"format", required_argument, NULL, FORMAT},
    {"to", no_argument, NULL, TO},
    {"output", required_argument, NULL, 'o'},
    {"help", no_argument, NULL, 'h'},
    {"run", no_argument, NULL, RUN},
    {"repeat", required_argument, NULL, REPEAT},
    {"time-limit", required_argument, NULL, TIME_LIMIT},
    {"warmup", required_argument, NULL, WARMUP},
    {"keep", required_argument, NULL, KEEP},
    {"library", required_argument, NULL, OF_RUN},
    {"python", required_argument, NULL, OF_RUN},
    {"ops", no_argument, NULL, OF_RUN},
    {"sync", no_argument, NULL, OF_RUN},
    {"require-sensors", optional_argument, NULL, OF_RUN},
    {"settle", optional_argument, NULL, OF_RUN},
    {"no-calibration", no_argument, NULL, OF_RUN},
    {"gpus", required_argument, NULL, OF_RUN},
    {"period", required_argument, NULL, OF_RUN},
    {"input", required_argument, NULL, OF_RUN},
    {"dim", required_argument, NULL, OF_RUN},
    {"threads", required_argument, NULL, OF_RUN},
    {"device", required_argument, NULL, OF_RUN},
    {0},
};

typedef struct {
    const char **paths; /* Or commands. */
    size_t path_count, base_count;
    bool has_separator, runs_commands;
    const char *option_for_runs; /* The last that was given. */
    gate_request runs;
    jf_report_options rows;
    jf_compare_options limits;
    jf_format_options format;
    jf_line where;
    const char *output;
} request;

/* A bare 0.05 could mean 5% or 0.05%. */
static bool parse_percentage(const char *text, double *share) {
    char *end;
    const double percent = strtod(text, &end);
    *share = percent / 100;
    const bool is_clear = strcmp(end, "%") == 0 || (!*end && (percent == 0 || percent >= 1));
    return (end != text && is_clear && 0 <= percent && percent <= 1e6) ||
           cli_fail(false, "--fail-above takes a percentage such as 5%% or 0.5%%, not \"%s\"",
                    text);
}

/* The option's own words are those from first up to optind. */
static bool take_option_for_runs(request *r, int option, char **argv, int first) {
    r->option_for_runs = argv[first];
    switch (option) {
    case REPEAT:
        return cli_parse_count("--repeat", optarg, MOST_RUNS, &r->runs.pairs);
    case TIME_LIMIT:
        return cli_parse_duration("--time-limit", optarg, &r->runs.time_limit_s);
    case WARMUP:
        return cli_parse_whole("--warmup", optarg, 0, MOST_RUNS, &r->runs.warm_ups);
    case KEEP:
        r->runs.folder = optarg;
        return true;
    default:
        while (first < optind)
            r->runs.run_options[r->runs.run_option_count++] = argv[first++];
        return true;
    }
}

/* Found only at the end, a wrong one would cost all the runs. */
static bool check_format(const char *name) {
    const jf_format_info *format;
    jf_error err;
    return cli_succeeded(jf_format_find(JF_OF_COMPARISON, name, &format, &err), &err);
}

static bool take_option(request *r, int option) {
    switch (option) {
    case PATH:
        r->paths[r->path_count++] = optarg;
        return true;
    case TO:
        r->has_separator = true;
        r->base_count = r->path_count;
        return true;
    case RUN:
        r->runs_commands = true;
        return true;
    case FAIL_ABOVE:
        return parse_percentage(optarg, &r->limits.allowed_rise);
    case ACROSS_MACHINES:
        r->limits.across_machines = true;
        return true;
    case BY:
        r->rows.by = optarg;
        return true;
    case PER:
        r->rows.per = optarg;
        return true;
    case WHERE:
        return cli_add_condition(r->where, optarg);
    case FORMAT:
        r->format.format = optarg;
        return check_format(optarg);
    case 'o':
        r->output = optarg;
        return true;
    default:
        return false;
    }
}

static bool check_sides(request *r) {
    r->base_count = !r->has_separator && r->path_count == 2 ? 1 : r->base_count;
    if (r->runs_commands)
        return (r->path_count == 2 && r->base_count == 1) ||
               cli_fail(false, "compare --run takes two commands, each in quotes");
    if (r->option_for_runs)
        return cli_fail(false, "%s is for `compare --run` only", r->option_for_runs);
    return (0 < r->base_count && r->base_count < r->path_count) ||
           cli_fail(false, "compare takes two recordings, or two groups with --to between them");
}

static int parse(int argc, char **argv, request *r) {
    for (int first = optind, option;
         (option = cli_next_option(argc, argv, "-:o:h", long_options)) != -1; first = optind) {
        if (option == 'h')
            return cli_print(
                help_with_formats(HELP_START, JF_OF_COMPARISON, HELP_COLUMN, HELP_END).text);
        if (!(option >= REPEAT ? take_option_for_runs(r, option, argv, first)
                               : take_option(r, option)))
            return EXIT_FAILED;
    }
    while (optind < argc)
        r->paths[r->path_count++] = argv[optind++];
    if (!r->output)
        screen_fit(STDOUT_FILENO, &r->format);
    return check_sides(r) ? GO_ON : EXIT_FAILED;
}

static bool judge(request *r, char **argv, judgement *j) {
    if (r->runs_commands) {
        memcpy(r->runs.commands, r->paths, sizeof r->runs.commands);
        r->runs.output = r->output;
        return gate_run(&r->runs, &r->rows, &r->limits, argv, j);
    }
    jf_error err;
    busy line;
    busy_begin(&line, "analysing %zu recordings", r->path_count);
    const bool ok = cli_check_output(r->output, &err) == JF_OK &&
                    judgement_make(j, r->paths, r->base_count, r->path_count, &r->rows, &r->limits,
                                   &err) == JF_OK;
    busy_end(&line);
    return ok || cli_fail(false, "%s", err.message);
}

static int conclude(const request *r, const jf_comparison *comparison) {
    char *text = NULL;
    jf_error err;
    const bool ok = jf_comparison_format(comparison, &r->format, &text, &err) == JF_OK &&
                    cli_write_output(r->output, text, &err) == JF_OK;
    jf_text_free(text);
    const char *doubt = jf_comparison_doubt(comparison);
    return !ok                                   ? cli_fail(EXIT_FAILED, "%s", err.message)
           : doubt                               ? cli_fail(EXIT_FAILED, "inconclusive: %s", doubt)
           : jf_comparison_regressed(comparison) ? EXIT_REGRESSION
                                                 : 0;
}

int cli_compare(int argc, char **argv) {
    request r = {.paths = calloc((size_t)argc, sizeof *r.paths),
                 .runs = {.run_options = calloc((size_t)argc, sizeof(char *)), .warm_ups = 1},
                 .rows = {.size = sizeof r.rows, .where = r.where},
                 .limits = {.size = sizeof r.limits},
                 .format = {.size = sizeof r.format}};
    int exit_status = r.paths && r.runs.run_options ? parse(argc, argv, &r)
                                                    : cli_fail(EXIT_FAILED, "out of memory");
    judgement j = {0};
    if (exit_status == GO_ON)
        exit_status = judge(&r, argv, &j) ? conclude(&r, j.comparison) : EXIT_FAILED;
    judgement_clear(&j);
    free(r.runs.run_options);
    free(r.paths);
    return exit_status;
}
