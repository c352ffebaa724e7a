#include "cli/run_options.h"

#include <ctype.h>
#include <limits.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "cli/cli.h"
#include "cli/footprint_options.h"

static const char RUN_USAGE[] =
    "Usage: jouleflow run [OPTIONS] script.py [ARGS]     joules per library call; or a notebook\n"
    "       jouleflow run [OPTIONS] -- COMMAND [ARGS]    any program, and the Python inside it\n"
    "       jouleflow run [OPTIONS] --pid PID [-- LOAD]  a process that is already running\n"
    "       jouleflow run [OPTIONS] model.onnx           joules per operator\n\n";

static const char SWEEP_USAGE[] =
    "Usage: jouleflow sweep --param n=1000,2000 [OPTIONS] script.py {n}\n"
    "       jouleflow sweep --param n=1000,2000 [OPTIONS] -- COMMAND {n}\n\n"
    "Runs every combination of values in shuffled order, and fits how each call's energy grows.\n\n"
    "  --param NAME=VALUE,...     the values for {NAME} in the command; repeatable\n"
    "  --seed N                   fixes the order\n";

static const char SHARED_USAGE[] =
    "  -o FILE                    the recording; named after the job by default\n"
    "  --label TEXT               names this variant, for a table across recordings\n"
    "  --require-sensors[=KINDS]  fail rather than estimate; of cpu (the default), ram, gpu\n"
    "  --gpus LIST                the cards that count: all, none, numbers or UUIDs, as in 0,2\n"
    "  --settle[=SECONDS]         first wait for steady power and temperature, up to 60 s\n"
    "  --no-calibration           ignore what `jouleflow calibrate` stored\n"
    "  --max-size SIZE            past this, keep sums in place of single calls (100MB); or none\n"
    "  --period MS                milliseconds between readings (10; for a model, "
    "4)\n" FOOTPRINT_USAGE "\nFor a script or a command:\n"
    "  --library NAME             measure calls into this package too; repeatable\n"
    "  --ops                      also PyTorch's modules and operators\n"
    "  --sync                     wait for the GPU at both ends of each call\n"
    "  --python PATH              the interpreter for the script\n"
    "  --isolate NAME             settle before this call, and watch its tail; repeatable\n"
    "  --isolate-calls N          how many calls of each such name (5)\n"
    "  --repeat N                 N runs, and their means; the same command resumes if stopped\n"
    "  --warmup N                 first N runs that are not measured\n"
    "  --resume                   also keep the runs of a series that failed or finished\n"
    "  --restart                  never resume\n\n"
    "For a running process, such as a server:\n"
    "  --pid PID                  record it and its children, until it or the LOAD ends, or "
    "Ctrl-C\n"
    "  --duration S               at most this many seconds; or 5m, 2h\n";

static const char MODEL_USAGE[] =
    "\nFor a model:\n"
    "  --input NAME=FILE.npy      repeatable; other inputs are made up\n"
    "  --dim NAME=N               the size of a free dimension in those; repeatable\n"
    "  --save-outputs DIR         write DIR/OUTPUT_NAME.npy\n"
    "  --threads N                all the CPUs that this process may use by default\n"
    "  --precision fp32|int16|bf16|int8|tf32|fp16\n"
    "                             for products with weights: fp32 by default; a CPU has the first\n"
    "                             four, and a GPU tf32, fp16 and bf16\n"
    "  --device cpu|cuda          where the model runs\n"
    "  --plan PLAN                the settings that `jouleflow tune` found\n"
    "  --repeat N                 this many inferences, not as many as fit in 3 s\n";

static const char RUN_EXAMPLES[] =
    EXAMPLES_HEADING "  jouleflow run train.py --epochs 3\n"
                     "  jouleflow run --repeat 5 --settle --label bf16 -o bf16.jf train.py\n"
                     "  jouleflow run -- torchrun --nproc-per-node 4 train.py\n"
                     "  mpirun -n 8 jouleflow run train.py\n"
                     "  jouleflow run --pid 4242 --duration 5m\n"
                     "  jouleflow run model.onnx --input x=batch.npy --precision int8\n";

static const char SWEEP_EXAMPLES[] = EXAMPLES_HEADING
    "  jouleflow sweep --param batch=16,32,64 --repeat 3 train.py --batch {batch}\n"
    "  jouleflow sweep --param level=1,5,9 -o gzip.jf -- gzip -kf -{level} data.csv\n";

enum { MOST_ISOLATED = 64, MOST_WARM_UPS = 1000000, LIST_COUNT = 5 };

static const double DEFAULT_SETTLE_S = 60;

enum {
    REQUIRE = 256,
    SETTLE,
    NO_CALIBRATION,
    PERIOD,
    MAX_SIZE,
    LABEL,
    REPEAT,
    GPUS,
    FOR_PROCESSES,
    PID,
    DURATION,
    SYNC,
    OPS,
    LIBRARY,
    PYTHON,
    ISOLATE,
    ISOLATE_CALLS,
    WARMUP,
    RESUME,
    RESTART,
    PARAM,
    SEED,
    FOR_MODELS,
    INPUT,
    DIM,
    SAVE,
    THREADS,
    PRECISION,
    DEVICE,
    PLAN,
};

static const struct option long_options[] = {
    {"output", required_argument, NULL, 'o'},
    {"help", no_argument, NULL, 'h'},
    {"require-sensors", optional_argument, NULL, REQUIRE},
    {"settle", optional_argument, NULL, SETTLE},
    {"no-calibration", no_argument, NULL, NO_CALIBRATION},
    {"period", required_argument, NULL, PERIOD},
    {"max-size", required_argument, NULL, MAX_SIZE},
    {"label", required_argument, NULL, LABEL},
    {"gpus", required_argument, NULL, GPUS},
    {"pid", required_argument, NULL, PID},
    {"duration", required_argument, NULL, DURATION},
    {"sync", no_argument, NULL, SYNC},
    {"ops", no_argument, NULL, OPS},
    {"library", required_argument, NULL, LIBRARY},
    {"python", required_argument, NULL, PYTHON},
    {"isolate", required_argument, NULL, ISOLATE},
    {"isolate-calls", required_argument, NULL, ISOLATE_CALLS},
    {"warmup", required_argument, NULL, WARMUP},
    {"resume", no_argument, NULL, RESUME},
    {"restart", no_argument, NULL, RESTART},
    {"param", required_argument, NULL, PARAM},
    {"seed", required_argument, NULL, SEED},
    {"input", required_argument, NULL, INPUT},
    {"dim", required_argument, NULL, DIM},
    {"save-outputs", required_argument, NULL, SAVE},
    {"threads", required_argument, NULL, THREADS},
    {"device", required_argument, NULL, DEVICE},
    {"plan", required_argument, NULL, PLAN},
    {"precision", required_argument, NULL, PRECISION},
    {"repeat", required_argument, NULL, REPEAT},
    FOOTPRINT_OPTIONS,
    {0},
};

static const char *option_name(int option) {
    const struct option *found = long_options;
    while (found->val != option)
        found++;
    return found->name;
}

static bool parse_kinds(const char *list, unsigned *kinds) {
    for (const char *word = list;; word++) {
        const size_t length = strcspn(word, ",");
        jf_sensor_kind kind = JF_KIND_CPU;
        const char *name;
        while ((name = jf_sensor_kind_name(kind)) &&
               (strlen(name) != length || strncmp(name, word, length) != 0))
            kind++;
        if (!name)
            return cli_fail(false, "--require-sensors takes cpu, ram, gpu or other, not \"%.*s\"",
                            (int)length, word);
        *kinds |= 1U << kind;
        word += length;
        if (!*word)
            return true;
    }
}

static bool parse_size(const char *text, uint64_t *bytes) {
    static const char PREFIXES[] = "KMGT";
    char *unit;
    double size = strtod(text, &unit);
    unit += *unit == ' ';
    const char *prefix = *unit ? strchr(PREFIXES, toupper((unsigned char)*unit)) : NULL;
    const bool is_binary = prefix && unit[1] == 'i';
    unit += (prefix != NULL) + is_binary;
    size *= pow(is_binary ? 1024 : 1000, prefix ? (double)(prefix - PREFIXES + 1) : 0);
    const bool is_size = size >= 1e5 && size < 0x1p63 && (!*unit || strcasecmp(unit, "B") == 0);
    *bytes = is_size ? (uint64_t)size : UINT64_MAX;
    return is_size || strcmp(text, "none") == 0 ||
           cli_fail(false,
                    "--max-size takes 100kB or more, as in 500MB or 2GiB, or none; not \"%s\"",
                    text);
}

static bool take_isolated(run_options *options, const char *name) {
    if (!*name || strchr(name, '\n'))
        return cli_fail(false, "--isolate takes the name of a call, as a report shows it");
    if (options->isolated_count == MOST_ISOLATED)
        return cli_fail(false, "--isolate can be given up to %d times", MOST_ISOLATED);
    options->isolated[options->isolated_count++] = name;
    return true;
}

static bool take_process_id(run_options *options, const char *text) {
    long id;
    if (options->meter.process_id || strpbrk(text, ", \n"))
        return cli_fail(false, "--pid takes one process, and finds its children itself");
    if (!cli_parse_count("--pid", text, INT_MAX, &id))
        return false;
    options->meter.process_id = (int)id;
    return id != getpid() || cli_fail(false, "process %ld is jouleflow itself", id);
}

static bool take_study_option(run_options *options, int option, const char *value) {
    if (option >= PARAM && !options->is_sweep)
        return cli_fail(false, "--%s is for `jouleflow sweep` only", option_name(option));
    switch (option) {
    case ISOLATE:
        return take_isolated(options, value);
    case ISOLATE_CALLS:
        return cli_parse_count("--isolate-calls", value, 1000000, &options->isolated_calls);
    case WARMUP:
        return cli_parse_whole("--warmup", value, 0, MOST_WARM_UPS, &options->warm_ups);
    case RESUME:
    case RESTART:
        options->resume = option == RESUME ? JF_RESUME_ALWAYS : JF_RESUME_NEVER;
        return true;
    case PARAM:
        options->parameters[options->parameter_count++] = value;
        return true;
    default:
        return cli_parse_whole("--seed", value, 0, INT_MAX, &options->seed);
    }
}

static bool take_option(run_options *options, int option, const char *value) {
    if (ISOLATE <= option && option <= SEED)
        return take_study_option(options, option, value);
    const char **inputs = (const char **)options->model.inputs;
    const char **dims = (const char **)options->model.dims;
    long threads;
    jf_error err;
    switch (option) {
    case 'o':
        options->output = value;
        return true;
    case REQUIRE:
        return parse_kinds(value ? value : "cpu", &options->meter.required_kinds);
    case SETTLE:
        options->meter.settle_s = DEFAULT_SETTLE_S;
        return !value || cli_parse_number("--settle", value, 1, 86400, &options->meter.settle_s);
    case NO_CALIBRATION:
        options->meter.ignore_calibration = true;
        return true;
    case PERIOD:
        if (!cli_parse_number("--period", value, 0.5, 10000, &options->meter.period_s))
            return false;
        options->meter.period_s /= 1000;
        return true;
    case MAX_SIZE:
        return parse_size(value, &options->meter.max_bytes);
    case LABEL:
        options->meter.label = value;
        return true;
    case GPUS:
        options->meter.gpus = value;
        return true;
    case PID:
        return take_process_id(options, value);
    case DURATION:
        return cli_parse_duration("--duration", value, &options->duration_s);
    case LIBRARY:
        if (!*value || strpbrk(value, ",/- "))
            return cli_fail(false, "--library takes one name as Python imports it, not \"%s\"",
                            value);
        options->libraries[options->library_count++] = value;
        return true;
    case SYNC:
        options->sync = true;
        return true;
    case OPS:
        options->ops = true;
        return true;
    case PYTHON:
        options->python = value;
        return true;
    case INPUT:
        inputs[options->model.input_count++] = value;
        return true;
    case DIM:
        dims[options->model.dim_count++] = value;
        return true;
    case SAVE:
        options->model.outputs_folder = value;
        return true;
    case THREADS:
        if (!cli_parse_count("--threads", value, 4096, &threads))
            return false;
        options->model.threads = (int)threads;
        return true;
    case PLAN:
        options->model.plan_path = value;
        return true;
    case DEVICE:
        return jf_device_parse(value, &options->model.device, &err) == JF_OK ||
               cli_fail(false, "%s", err.message);
    case PRECISION:
        options->has_precision = true;
        return jf_precision_parse(value, &options->model.precision, &err) == JF_OK ||
               cli_fail(false, "%s", err.message);
    case REPEAT:
        return cli_parse_count("--repeat", value, INT_MAX, &options->repeat);
    default:
        return take_footprint_option(&options->footprint, option, value);
    }
}

typedef struct {
    int for_models, for_python; /* The last option of each sort that was given, or 0. */
    int for_calls;              /* Likewise, of those that act inside the job. */
    bool saw_dashes;
} options_seen;

static options_result take_options(int argc, char **argv, run_options *options,
                                   options_seen *seen) {
    for (;;) {
        seen->saw_dashes = optind < argc && strcmp(argv[optind], "--") == 0;
        const int option = cli_next_option(argc, argv, "+:o:h", long_options);
        if (option == -1)
            return OPTIONS_OK;
        if (option == 'h') {
            printf("%s%s%s%s", options->is_sweep ? SWEEP_USAGE : RUN_USAGE, SHARED_USAGE,
                   options->is_sweep ? "" : MODEL_USAGE,
                   options->is_sweep ? SWEEP_EXAMPLES : RUN_EXAMPLES);
            return OPTIONS_HELP_SHOWN;
        }
        if (!take_option(options, option, optarg))
            return OPTIONS_WRONG;
        if (option == SYNC || option == OPS || option == LIBRARY || option == ISOLATE ||
            option == ISOLATE_CALLS)
            seen->for_calls = option;
        if (option > FOR_MODELS)
            seen->for_models = option;
        else if (option > FOR_PROCESSES)
            seen->for_python = option;
    }
}

static bool names_a_model(const char *path) {
    const char *extension = strrchr(path, '.');
    return extension && strcasecmp(extension, ".onnx") == 0;
}

static bool suits_running_process(const run_options *options, const options_seen *seen) {
    if (!options->meter.process_id)
        return !options->duration_s || cli_fail(false, "--duration is for --pid only");
    if (options->kind == RUN_MODEL)
        return cli_fail(false, "give either --pid or a model, not both");
    if (seen->for_calls)
        return cli_fail(false,
                        "--%s cannot reach into a running process; restart it under `jouleflow "
                        "run`, without --pid",
                        option_name(seen->for_calls));
    if (*options->job)
        return true;
    if (options->warm_ups || options->python)
        return cli_fail(false, "with --pid, --%s needs a load to run",
                        options->python ? "python" : "warmup");
    return !options->repeat || options->duration_s ||
           cli_fail(false, "with --pid, --repeat needs a --duration or a load, to end each run");
}

options_result run_options_parse(int argc, char **argv, bool is_sweep, run_options *options) {
    *options = (run_options){.is_sweep = is_sweep,
                             .seed = -1,
                             .meter = {.size = sizeof options->meter},
                             .footprint = {.size = sizeof options->footprint},
                             .lists = calloc(LIST_COUNT * (size_t)argc, sizeof *options->lists)};
    if (!options->lists)
        return cli_fail(OPTIONS_WRONG, "out of memory");
    options->libraries = options->lists;
    options->model.inputs = options->lists + argc;
    options->model.dims = options->lists + 2 * argc;
    options->isolated = options->lists + 3 * argc;
    options->parameters = options->lists + 4 * argc;

    options_seen seen = {0};
    options_result result = take_options(argc, argv, options, &seen);
    if (result != OPTIONS_OK)
        return result;
    if (optind == argc && (is_sweep || !options->meter.process_id))
        return cli_fail(OPTIONS_WRONG,
                        "%s needs a script%s or -- COMMAND; see `jouleflow %s --help`", argv[0],
                        is_sweep ? "" : ", a model, --pid PID", argv[0]);
    options->job = argv + optind;
    options->kind = seen.saw_dashes || optind == argc ? RUN_COMMAND
                    : names_a_model(argv[optind])     ? RUN_MODEL
                                                      : RUN_SCRIPT;
    if (!suits_running_process(options, &seen))
        return OPTIONS_WRONG;
    if (options->kind == RUN_MODEL && is_sweep)
        return cli_fail(
            OPTIONS_WRONG,
            "sweep takes a script or a command; for a model, try "
            "`sweep --param n=1,2 -- jouleflow run model.onnx --repeat 200 --threads {n}`");
    if (options->kind == RUN_MODEL) {
        /* A model has no arguments of its own, so options may follow it. */
        options->model.path = argv[optind++];
        result = take_options(argc, argv, options, &seen);
        if (result == OPTIONS_OK && optind < argc)
            return cli_fail(OPTIONS_WRONG, "unexpected \"%s\" after the model", argv[optind]);
    }
    const int misplaced = options->kind == RUN_MODEL ? seen.for_python : seen.for_models;
    if (result == OPTIONS_OK && misplaced)
        return cli_fail(OPTIONS_WRONG, "--%s is for %s only", option_name(misplaced),
                        options->kind == RUN_MODEL ? "scripts and commands" : "ONNX models");
    if (result == OPTIONS_OK && options->has_precision && options->model.plan_path)
        return cli_fail(OPTIONS_WRONG,
                        "a plan has its own precisions, so give only one of the two");
    jf_error err;
    if (result == OPTIONS_OK && jf_footprint_check(&options->footprint, &err) != JF_OK)
        return cli_fail(OPTIONS_WRONG, "%s", err.message);
    if (!options->repeat && (options->warm_ups || options->resume == JF_RESUME_ALWAYS))
        options->repeat = 1;
    return result;
}

void run_options_free(run_options *options) {
    free(options->lists);
}
