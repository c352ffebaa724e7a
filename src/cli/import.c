#include <string.h>

#include "cli/busy.h"
#include "cli/options.h"
#include "jouleflow/import.h"

// clang-format off
static const char HELP[] =
    "Usage: jouleflow import csv --samples FILE --spans FILE [OPTIONS] -o FILE.jf\n"
    "       jouleflow import fecom DIR [--kind KIND] -o FILE.jf\n\n"
    "csv: any meter's readings, and a list of calls\n"
    "  --samples FILE           columns time_s, sensor, and energy_j (a counter) or power_w\n"
    "  --spans FILE             columns start_s, end_s, name; optionally thread, type\n"
    "  --sensors FILE           columns sensor, kind, update_s, averaging_s; optionally\n"
    "                           in_total, range_j, estimated\n"
    "  --decimal point|comma    for files whose numbers do not show it\n\n"
    "fecom: a folder of FECoM's experiment-N.json files or raw logs, or one experiment file\n"
    "  --kind method-level|project-level|data-size\n"
    "                           if the path does not say\n\n"
    "  -o FILE.jf               the recording to write\n"
    EXAMPLES_HEADING
    "  jouleflow import csv --samples power.csv --spans calls.csv -o job.jf\n"
    "  jouleflow import fecom results/ --kind method-level -o study.jf\n";
// clang-format on

/* From the CSV files, or with NULL for those from FECoM's. */
static int import_from(const jf_import_csv_options *files, const jf_import_fecom_options *fecom,
                       const char *output) {
    jf_report *report;
    char *earlier_path;
    jf_error err;
    busy line;
    busy_begin(&line, "importing %s", files ? files->samples_path : fecom->source_path);
    const jf_status status = files ? jf_import_csv(output, files, &report, &earlier_path, &err)
                                   : jf_import_fecom(output, fecom, &report, &earlier_path, &err);
    busy_end(&line);
    if (!cli_succeeded(status, &err))
        return EXIT_FAILED;
    if (earlier_path)
        cli_say("the earlier %s is now %s", output, earlier_path);
    for (size_t i = 0; jf_report_warning(report, i); i++)
        cli_say("warning: %s", jf_report_warning(report, i));
    jf_text_free(earlier_path);
    jf_report_free(report);
    return 0;
}

typedef struct {
    char **words; /* Those after the format. */
    int word_count;
    jf_import_csv_options files;
    const char *kind, *output;
} request;

static int import_csv(const request *r) {
    if (r->kind)
        return cli_fail(EXIT_FAILED, "--kind is an option of import fecom");
    if (r->word_count > 0)
        return cli_fail(EXIT_FAILED, "\"%s\" needs --samples, --spans or --sensors before it",
                        *r->words);
    const char *lacking = !r->files.samples_path ? "--samples"
                          : !r->files.spans_path ? "--spans"
                          : !r->output           ? "-o"
                                                 : NULL;
    if (lacking)
        return cli_fail(EXIT_FAILED, "import csv needs %s FILE; see `jouleflow import --help`",
                        lacking);
    return import_from(&r->files, NULL, r->output);
}

static int import_fecom(const request *r) {
    if (r->files.samples_path || r->files.spans_path || r->files.sensors_path ||
        r->files.decimal_mark)
        return cli_fail(EXIT_FAILED, "import fecom takes no options but --kind and -o");
    if (r->word_count > 1)
        return cli_fail(EXIT_FAILED, "import fecom takes one folder or file, but got %d",
                        r->word_count);
    if (r->word_count == 0 || !r->output)
        return cli_fail(EXIT_FAILED, "import fecom needs %s; see `jouleflow import --help`",
                        r->word_count ? "-o FILE" : "a folder");
    const jf_import_fecom_options source = {sizeof source, *r->words, r->kind};
    return import_from(NULL, &source, r->output);
}

static bool take_decimal(const char *value, void *files) {
    if (strcmp(value, "point") != 0 && strcmp(value, "comma") != 0)
        return cli_fail(false, "--decimal takes point or comma, not \"%s\"", value);
    ((jf_import_csv_options *)files)->decimal_mark = strcmp(value, "point") == 0 ? '.' : ',';
    return true;
}

int cli_import(int argc, char **argv) {
    request r = {.files = {.size = sizeof r.files}};
    const cli_option options[] = {
        {"samples", .text = &r.files.samples_path},
        {"spans", .text = &r.files.spans_path},
        {"sensors", .text = &r.files.sensors_path},
        {"decimal", .take = take_decimal, .context = &r.files},
        {"kind", .text = &r.kind},
        {"output", .text = &r.output},
        {0},
    };
    const int parsed = cli_parse_options(argc, argv, options, HELP);
    if (parsed != GO_ON)
        return parsed;
    if (optind == argc)
        return cli_fail(EXIT_FAILED, "import needs a format, which can be csv or fecom");
    const char *format = argv[optind];
    r.words = argv + optind + 1;
    r.word_count = argc - optind - 1;
    if (strcmp(format, "csv") == 0)
        return import_csv(&r);
    if (strcmp(format, "fecom") == 0)
        return import_fecom(&r);
    return cli_fail(EXIT_FAILED, "cannot import \"%s\"; the format can be csv or fecom", format);
}
