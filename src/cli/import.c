#include <stdio.h>
#include <string.h>

#include "cli/cli.h"
#include "jouleflow/import.h"

static const char USAGE[] =
    "Usage: jouleflow import csv --samples FILE --spans FILE [OPTIONS] -o FILE.jf\n\n"
    "  --samples FILE           columns time_s, sensor, and energy_j (a counter) or power_w\n"
    "  --spans FILE             columns start_s, end_s, name; optionally thread, type\n"
    "  --sensors FILE           columns sensor, kind, update_s, averaging_s; optionally\n"
    "                           in_total, range_j, estimated\n"
    "  --decimal point|comma    for files whose numbers do not show it\n"
    "  -o FILE.jf               the recording to write\n";

static int import_csv(const char *output, const jf_import_csv_options *files) {
    const char *lacking = !files->samples_path ? "--samples"
                          : !files->spans_path ? "--spans"
                          : !output            ? "-o"
                                               : NULL;
    if (lacking)
        return cli_fail(EXIT_FAILED, "import csv needs %s FILE; see `jouleflow import --help`",
                        lacking);
    jf_report *report;
    char *earlier_path;
    jf_error err;
    if (jf_import_csv(output, files, &report, &earlier_path, &err) != JF_OK)
        return cli_fail(EXIT_FAILED, "%s", err.message);
    if (earlier_path)
        cli_say("the earlier %s is now %s", output, earlier_path);
    for (size_t i = 0; jf_report_warning(report, i); i++)
        cli_say("warning: %s", jf_report_warning(report, i));
    jf_text_free(earlier_path);
    jf_report_free(report);
    return 0;
}

int cli_import(int argc, char **argv) {
    enum { SAMPLES = 256, SPANS, SENSORS, DECIMAL };
    static const struct option options[] = {{"samples", required_argument, NULL, SAMPLES},
                                            {"spans", required_argument, NULL, SPANS},
                                            {"sensors", required_argument, NULL, SENSORS},
                                            {"decimal", required_argument, NULL, DECIMAL},
                                            {"output", required_argument, NULL, 'o'},
                                            {"help", no_argument, NULL, 'h'},
                                            {0}};
    jf_import_csv_options files = {.size = sizeof files};
    const char *output = NULL;
    for (int option; (option = cli_next_option(argc, argv, ":o:h", options)) != -1;) {
        switch (option) {
        case SAMPLES:
            files.samples_path = optarg;
            break;
        case SPANS:
            files.spans_path = optarg;
            break;
        case SENSORS:
            files.sensors_path = optarg;
            break;
        case DECIMAL:
            if (strcmp(optarg, "point") != 0 && strcmp(optarg, "comma") != 0)
                return cli_fail(EXIT_FAILED, "--decimal takes point or comma, not \"%s\"", optarg);
            files.decimal_mark = strcmp(optarg, "point") == 0 ? '.' : ',';
            break;
        case 'o':
            output = optarg;
            break;
        case 'h':
            fputs(USAGE, stdout);
            return 0;
        default:
            return EXIT_FAILED;
        }
    }
    if (optind == argc)
        return cli_fail(EXIT_FAILED, "import needs a format, which can be csv");
    if (strcmp(argv[optind], "csv") != 0)
        return cli_fail(EXIT_FAILED, "cannot import \"%s\"; the format can be csv", argv[optind]);
    if (optind + 1 < argc)
        return cli_fail(EXIT_FAILED, "\"%s\" needs --samples, --spans or --sensors before it",
                        argv[optind + 1]);
    return import_csv(output, &files);
}
