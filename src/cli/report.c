#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "cli/busy.h"
#include "cli/cli.h"
#include "cli/footprint_options.h"
#include "cli/screen.h"
#include "cli/selection.h"
#include "jouleflow/fecom.h"
#include "jouleflow/report.h"

static const char USAGE[] =
    "Usage: jouleflow report FILE.jf... [OPTIONS]\n\n"
    "A folder stands for its recordings. Those of one job's ranks are merged into one run.\n"
    "Several runs, in one file or in many, give means and intervals across them.\n"
    "Those with different labels or parameters are set side by side.\n\n"
    "  --by name|site|type|tree   a row for each name (the default), call site or operator type;\n"
    "                             or calls nested in their callers\n"
    "  --by phase|epoch           a row for each phase of training, or for each epoch\n"
    "  --by rank|node             a row for each rank, with its calls below; or for each node\n"
    "  --per NAME[=N]             joules for each token, request or other thing counted;\n"
    "                             with =N, you say that there were N of them in each run\n"
    "  --from TIME, --to TIME     only this stretch, from the job's start: 90, 90s, 1.5m or 2h\n"
    "  --where NAME=VALUE         only these runs of a sweep, or with label=TEXT; repeatable\n"
    "  --format table|json|fecom  a table by default\n"
    "  --format html              one page with charts, which works offline\n"
    "  --format csv|runs          a CSV with a line for each row; or for each run\n"
    "  --format latex|markdown    a table for a paper, or for a pull request\n"
    "  --format method            a statement of hardware, sensors and method\n"
    "  --format trace|charts      a trace for Perfetto; or the JSON that the page draws\n"
    "  --rows N                   a table sums up the rows after these; 15 in latex and markdown\n"
    "  --run N                    for fecom, trace, and a page's timeline: only this run\n"
    "  --no-source                leave the text of your code out of html and charts\n"
    "  -o FILE                    write there, not to standard output\n" FOOTPRINT_USAGE;

static const char EXAMPLES[] =
    EXAMPLES_HEADING "  jouleflow report train.jf --by site\n"
                     "  jouleflow report train.jf --per tokens --from 30s\n"
                     "  jouleflow report job.*.jf --by rank\n"
                     "  jouleflow report fp32.jf bf16.jf --format html -o variants.html\n";

static bool is_text(const char *option, const char *text) {
    return option && strcmp(option, text) == 0;
}

/* `--format csv --by run` is another way to say `--format runs`. */
static bool choose_csv_of_runs(jf_report_options *grouping, jf_format_options *format) {
    const bool is_csv = is_text(format->format, "csv");
    if (!is_text(grouping->by, "run"))
        return true;
    if (!is_csv && !is_text(format->format, "runs"))
        return cli_fail(false, "--by run is for --format csv only");
    grouping->by = NULL;
    format->format = "runs";
    return true;
}

/* These formats have no place for them. */
static bool has_no_warnings(const char *format) {
    return is_text(format, "csv") || is_text(format, "runs") || is_text(format, "latex") ||
           is_text(format, "method");
}

static void print_warnings(const jf_report *report) {
    const char *warning;
    for (size_t i = 0; (warning = jf_report_warning(report, i)); i++)
        cli_say("warning: %s", warning);
}

static void print_warning(const char *text) {
    cli_say("warning: %s", text);
}

static void warn_about_fecom_limit(const jf_report *report, const jf_format_options *format) {
    double calls = 0;
    const jf_row *row;
    for (size_t i = 0; (row = jf_report_row(report, i)); i++)
        calls += row->calls;
    if (calls * (format->run ? 1 : jf_report_totals(report)->runs) > JF_FECOM_MOST_CALLS)
        cli_say("warning: only the longest %d calls have records", JF_FECOM_MOST_CALLS);
}

static jf_status write_report(const char *const *paths, size_t path_count,
                              const jf_report_options *grouping, const jf_footprint_options *rates,
                              const jf_format_options *format, const char *output, jf_error *err) {
    JF_TRY(cli_check_output(output, paths, path_count, err));
    JF_TRY(jf_footprint_check(rates, err));
    jf_report *report;
    busy line;
    busy_begin(&line, "analysing %s%s", paths[0], path_count > 1 ? " and the others" : "");
    const jf_status opened = jf_report_open_all(paths, path_count, grouping, &report, err);
    busy_end(&line);
    JF_TRY(opened);
    char *text = NULL;
    jf_status status = jf_report_set_footprint(report, rates, err);
    busy_begin(&line, "writing the report");
    if (status == JF_OK)
        status = jf_report_format(report, format, &text, err);
    busy_end(&line);
    if (status == JF_OK)
        status = cli_write_output(output, text, err);
    if (status == JF_OK && is_text(format->format, "fecom"))
        warn_about_fecom_limit(report, format);
    if (status == JF_OK && has_no_warnings(format->format))
        print_warnings(report);
    jf_text_free(text);
    jf_report_free(report);
    return status;
}

int cli_report(int argc, char **argv) {
    enum { FORMAT = 256, NO_SOURCE };
    static const struct option options[] = {{"format", required_argument, NULL, FORMAT},
                                            SELECTION_OPTIONS,
                                            {"no-source", no_argument, NULL, NO_SOURCE},
                                            FOOTPRINT_OPTIONS,
                                            {"output", required_argument, NULL, 'o'},
                                            {"help", no_argument, NULL, 'h'},
                                            {0}};
    jf_line where = "";
    jf_report_options grouping = {.size = sizeof grouping, .where = where};
    jf_format_options format = {.size = sizeof format, .warn = print_warning};
    jf_footprint_options rates = {.size = sizeof rates};
    const char *output = NULL;
    for (int option; (option = cli_next_option(argc, argv, ":o:h", options)) != -1;) {
        switch (option) {
        case FORMAT:
            format.format = optarg;
            break;
        case NO_SOURCE:
            format.no_source = true;
            break;
        case 'o':
            output = optarg;
            break;
        case 'h':
            printf("%s%s", USAGE, EXAMPLES);
            return 0;
        default:
            if (!take_footprint_option(&rates, option, optarg) &&
                !take_selection(option, optarg, where, &grouping, &format))
                return EXIT_FAILED;
        }
    }
    if (!choose_csv_of_runs(&grouping, &format))
        return EXIT_FAILED;
    grouping.for_charts = is_text(format.format, "html") || is_text(format.format, "charts") ||
                          is_text(format.format, "trace");
    if (format.run && !grouping.for_charts && !is_text(format.format, "fecom"))
        return cli_fail(EXIT_FAILED, "--run is for --format fecom, html, charts or trace only");
    if (!output)
        screen_fit(STDOUT_FILENO, &format);
    if (optind == argc)
        return cli_fail(EXIT_FAILED,
                        "report takes one recording or more; see `jouleflow report --help`");
    jf_error err;
    return write_report((const char *const *)argv + optind, (size_t)(argc - optind), &grouping,
                        &rates, &format, output, &err) == JF_OK
               ? 0
               : cli_fail(EXIT_FAILED, "%s", err.message);
}
