#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/line.h"
#include "cli/cli.h"
#include "jouleflow/compare.h"

static const char USAGE[] =
    "Usage: jouleflow compare BASE.jf NEW.jf [OPTIONS]\n"
    "       jouleflow compare BASE.jf... --to NEW.jf... [OPTIONS]\n\n"
    "Tests the total and each call for a change, and exits with 1 on a regression.\n\n"
    "  --fail-above 5%        only a larger rise is a regression; by default, any clear rise is\n"
    "  --by name|site|type    what a row is\n"
    "  --where NAME=VALUE     one point of two sweeps; repeatable\n"
    "  --format table|json    a table by default\n"
    "  -o FILE                write there, not to standard output\n";

enum { EXIT_REGRESSION = 1, GO_ON = -1 };

typedef struct {
    const char **paths;
    size_t path_count, base_count;
    bool has_separator;
    jf_report_options rows;
    jf_compare_options gate;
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

static int parse(int argc, char **argv, request *r) {
    enum { PATH = 1, FAIL_ABOVE = 256, BY, WHERE, FORMAT, TO };
    static const struct option options[] = {{"fail-above", required_argument, NULL, FAIL_ABOVE},
                                            {"by", required_argument, NULL, BY},
                                            {"where", required_argument, NULL, WHERE},
                                            {"format", required_argument, NULL, FORMAT},
                                            {"to", no_argument, NULL, TO},
                                            {"output", required_argument, NULL, 'o'},
                                            {"help", no_argument, NULL, 'h'},
                                            {0}};
    for (int option; (option = cli_next_option(argc, argv, "-:o:h", options)) != -1;) {
        bool ok = true;
        switch (option) {
        case PATH:
            r->paths[r->path_count++] = optarg;
            break;
        case TO:
            r->has_separator = true;
            r->base_count = r->path_count;
            break;
        case FAIL_ABOVE:
            ok = parse_percentage(optarg, &r->gate.allowed_rise);
            break;
        case BY:
            r->rows.by = optarg;
            break;
        case WHERE:
            ok = cli_add_condition(r->where, optarg);
            break;
        case FORMAT:
            r->format.format = optarg;
            break;
        case 'o':
            r->output = optarg;
            break;
        case 'h':
            fputs(USAGE, stdout);
            return 0;
        default:
            ok = false;
        }
        if (!ok)
            return EXIT_FAILED;
    }
    while (optind < argc)
        r->paths[r->path_count++] = argv[optind++];
    r->base_count = !r->has_separator && r->path_count == 2 ? 1 : r->base_count;
    return 0 < r->base_count && r->base_count < r->path_count
               ? GO_ON
               : cli_fail(EXIT_FAILED,
                          "compare takes two recordings, or two groups with --to between them");
}

static int compare(const request *r) {
    jf_report *base = NULL, *changed = NULL;
    jf_comparison *comparison = NULL;
    char *text = NULL;
    jf_error err;
    const bool ok = cli_check_output(r->output, r->paths, r->path_count, &err) == JF_OK &&
                    jf_report_open_all(r->paths, r->base_count, &r->rows, &base, &err) == JF_OK &&
                    jf_report_open_all(r->paths + r->base_count, r->path_count - r->base_count,
                                       &r->rows, &changed, &err) == JF_OK &&
                    jf_compare(base, changed, &r->gate, &comparison, &err) == JF_OK &&
                    jf_comparison_format(comparison, &r->format, &text, &err) == JF_OK &&
                    cli_write_output(r->output, text, &err) == JF_OK;
    const int exit_status = !ok ? cli_fail(EXIT_FAILED, "%s", err.message)
                            : jf_comparison_regressed(comparison) ? EXIT_REGRESSION
                                                                  : 0;
    jf_text_free(text);
    jf_comparison_free(comparison);
    jf_report_free(changed);
    jf_report_free(base);
    return exit_status;
}

int cli_compare(int argc, char **argv) {
    request r = {.paths = calloc((size_t)argc, sizeof *r.paths),
                 .rows = {.size = sizeof r.rows, .where = r.where},
                 .gate = {.size = sizeof r.gate},
                 .format = {.size = sizeof r.format}};
    const int parsed = r.paths ? parse(argc, argv, &r) : cli_fail(EXIT_FAILED, "out of memory");
    const int exit_status = parsed == GO_ON ? compare(&r) : parsed;
    free(r.paths);
    return exit_status;
}
