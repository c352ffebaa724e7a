#include <string.h>
#include <unistd.h>

#include "cli/busy.h"
#include "cli/footprint_options.h"
#include "cli/format_help.h"
#include "cli/screen.h"
#include "cli/selection.h"

// clang-format off
static const char HELP_START[] =
    "Usage: jouleflow report FILE.jf... [OPTIONS]\n\n"
    "A folder stands for its recordings. Those of one job's ranks are merged into one run.\n"
    "Several runs, in one file or in many, give means and intervals across them.\n"
    "Those with different labels or parameters are set side by side.\n\n"
    "  --by name|site|type|tree   a row for each name (the default), call site or operator type;\n"
    "                             or calls nested in their callers\n"
    "  --by phase|epoch           a row for each phase of training, or for each epoch\n"
    "  --by rank|node             a row for each rank, with its calls below; or for each node\n"
    SELECTION_HELP;

enum { HELP_COLUMN = 29 };

static const char HELP_END[] =
    "  --rows N                   a table sums up the rows after these; 15 in latex and markdown\n"
    "  --run N                    only this run, as in a trace or a page's timeline\n"
    "  --no-source                leave the text of your code out of html and charts\n"
    "  -o FILE                    write there; without --format, its suffix chooses one\n"
    FOOTPRINT_USAGE
    EXAMPLES_HEADING
    "  jouleflow report train.jf --by site\n"
    "  jouleflow report train.jf --per tokens --from 30s\n"
    "  jouleflow report job.*.jf --by rank\n"
    "  jouleflow report fp32.jf bf16.jf --format html -o variants.html\n";
// clang-format on

typedef struct {
    selection selection;
    jf_footprint_options rates;
    const char *format_name, *output;
    bool no_source;
    const jf_format_info *format;
} request;

static bool is_text(const char *option, const char *text) {
    return option && strcmp(option, text) == 0;
}

static jf_status refuse_run(jf_error *err) {
    jf_line names = "";
    const jf_format_info *format;
    for (size_t i = 0; (format = jf_format_get(JF_OF_REPORT, i)); i++)
        if (format->reads_recordings)
            jf_line_list(names, format->name);
    return jf_fail(err, JF_BAD_ARGUMENT, "--run is only for the formats %.900s", names);
}

/* NULL if it has no suffix that names one. */
static const char *format_of_file(const char *path) {
    const char *suffix = strrchr(path, '.');
    const jf_format_info *format;
    for (size_t i = 0; suffix && (format = jf_format_get(JF_OF_REPORT, i)); i++) {
        const char *found = format->suffixes ? strcasestr(format->suffixes, suffix) : NULL;
        if (found && strcspn(found, " ") == strlen(suffix))
            return format->name;
    }
    return NULL;
}

static jf_status choose_format(request *r, jf_error *err) {
    if (!r->format_name && r->output)
        r->format_name = format_of_file(r->output);
    /* `--format csv --by run` is another way to say `--format runs`. */
    if (is_text(r->selection.by, "run")) {
        if (!is_text(r->format_name, "csv") && !is_text(r->format_name, "runs"))
            return jf_fail(err, JF_BAD_ARGUMENT, "--by run is for --format csv only");
        r->selection.by = NULL;
        r->format_name = "runs";
    }
    JF_TRY(jf_format_find(JF_OF_REPORT, r->format_name, &r->format, err));
    return r->selection.run && !r->format->reads_recordings ? refuse_run(err) : JF_OK;
}

static void print_warning(const char *text) {
    cli_say("warning: %s", text);
}

static jf_status write_report(const request *r, jf_report *report, jf_error *err) {
    JF_TRY(jf_report_set_footprint(report, &r->rates, err));
    jf_format_options format = selection_format(&r->selection, r->format->name);
    format.no_source = r->no_source;
    format.warn = print_warning;
    if (!r->output)
        screen_fit(STDOUT_FILENO, &format);
    char *text = NULL;
    busy line;
    busy_begin(&line, "writing the report");
    jf_status status = jf_report_format(report, &format, &text, err);
    busy_end(&line);
    if (status == JF_OK)
        status = cli_write_output(r->output, text, err);
    jf_text_free(text);
    for (size_t i = 0; status == JF_OK && r->format->omits_warnings && jf_report_warning(report, i);
         i++)
        print_warning(jf_report_warning(report, i));
    return status;
}

/* What is wrong with the options should not wait for the analysis. */
static jf_status report_on(request *r, char *const *paths, jf_error *err) {
    JF_TRY(choose_format(r, err));
    JF_TRY(cli_check_output(r->output, err));
    JF_TRY(jf_footprint_check(&r->rates, err));
    jf_report *report;
    JF_TRY(selection_open(&r->selection, paths, r->format->is_for_charts, &report, err));
    const jf_status status = write_report(r, report, err);
    jf_report_free(report);
    return status;
}

int cli_report(int argc, char **argv) {
    request r = {.rates = {.size = sizeof r.rates}};
    const cli_option options[] = {
        SELECTION_OPTIONS(&r.selection),
        {"format", .text = &r.format_name},
        {"no-source", .flag = &r.no_source},
        {"output", .text = &r.output},
        {"carbon-intensity", .text = &r.rates.carbon_intensity},
        {"price", .text = &r.rates.price},
        {"currency", .text = &r.rates.currency},
        {"pue", .text = &r.rates.pue},
        {0},
    };
    const format_help help = help_with_formats(HELP_START, JF_OF_REPORT, HELP_COLUMN, HELP_END);
    const int parsed = cli_parse_options(argc, argv, options, help.text);
    if (parsed != GO_ON)
        return parsed;
    if (optind == argc)
        return cli_fail(EXIT_FAILED,
                        "report takes one recording or more; see `jouleflow report --help`");
    jf_error err;
    return cli_exit_status(report_on(&r, argv + optind, &err), &err);
}
