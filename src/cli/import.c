#include <stdio.h>
#include <string.h>

#include "cli/busy.h"
#include "cli/cli.h"
#include "jouleflow/import.h"

static const char USAGE[] =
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
    "  -o FILE.jf               the recording to write\n";

static const char EXAMPLES[] =
    EXAMPLES_HEADING "  jouleflow import csv --samples power.csv --spans calls.csv -o job.jf\n"
                     "  jouleflow import fecom results/ --kind method-level -o study.jf\n";

static int finish(const char *output, jf_report *report, char *earlier_path) {
    if (earlier_path)
        cli_say("the earlier %s is now %s", output, earlier_path);
    for (size_t i = 0; jf_report_warning(report, i); i++)
        cli_say("warning: %s", jf_report_warning(report, i));
    jf_text_free(earlier_path);
    jf_report_free(report);
    return 0;
}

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
    busy line;
    busy_begin(&line, "importing %s", files->samples_path);
    const jf_status status = jf_import_csv(output, files, &report, &earlier_path, &err);
    busy_end(&line);
    if (status != JF_OK)
        return cli_fail(EXIT_FAILED, "%s", err.message);
    return finish(output, report, earlier_path);
}

static int import_fecom(const char *output, const jf_import_fecom_options *source) {
    if (!source->source_path || !output)
        return cli_fail(EXIT_FAILED, "import fecom needs %s; see `jouleflow import --help`",
                        source->source_path ? "-o FILE" : "a folder");
    jf_report *report;
    char *earlier_path;
    jf_error err;
    busy line;
    busy_begin(&line, "importing %s", source->source_path);
    const jf_status status = jf_import_fecom(output, source, &report, &earlier_path, &err);
    busy_end(&line);
    if (status != JF_OK)
        return cli_fail(EXIT_FAILED, "%s", err.message);
    return finish(output, report, earlier_path);
}

static int import(char **words, int word_count, const char *output,
                  const jf_import_csv_options *files, const char *kind) {
    if (word_count == 0)
        return cli_fail(EXIT_FAILED, "import needs a format, which can be csv or fecom");
    if (strcmp(words[0], "fecom") == 0) {
        if (files->samples_path || files->spans_path || files->sensors_path || files->decimal_mark)
            return cli_fail(EXIT_FAILED, "import fecom takes no options but --kind and -o");
        if (word_count > 2)
            return cli_fail(EXIT_FAILED, "import fecom takes one folder or file, but got %d",
                            word_count - 1);
        const jf_import_fecom_options source = {sizeof source, word_count > 1 ? words[1] : NULL,
                                                kind};
        return import_fecom(output, &source);
    }
    if (strcmp(words[0], "csv") != 0)
        return cli_fail(EXIT_FAILED, "cannot import \"%s\"; the format can be csv or fecom",
                        words[0]);
    if (kind)
        return cli_fail(EXIT_FAILED, "--kind is an option of import fecom");
    if (word_count > 1)
        return cli_fail(EXIT_FAILED, "\"%s\" needs --samples, --spans or --sensors before it",
                        words[1]);
    return import_csv(output, files);
}

int cli_import(int argc, char **argv) {
    enum { SAMPLES = 256, SPANS, SENSORS, DECIMAL, KIND };
    static const struct option options[] = {{"samples", required_argument, NULL, SAMPLES},
                                            {"spans", required_argument, NULL, SPANS},
                                            {"sensors", required_argument, NULL, SENSORS},
                                            {"decimal", required_argument, NULL, DECIMAL},
                                            {"kind", required_argument, NULL, KIND},
                                            {"output", required_argument, NULL, 'o'},
                                            {"help", no_argument, NULL, 'h'},
                                            {0}};
    jf_import_csv_options files = {.size = sizeof files};
    const char *output = NULL, *kind = NULL;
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
        case KIND:
            kind = optarg;
            break;
        case 'o':
            output = optarg;
            break;
        case 'h':
            printf("%s%s", USAGE, EXAMPLES);
            return 0;
        default:
            return EXIT_FAILED;
        }
    }
    return import(argv + optind, argc - optind, output, &files, kind);
}
