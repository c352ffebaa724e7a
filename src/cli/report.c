#include <limits.h>
#include <stdio.h>
#include <string.h>

#include "cli/cli.h"
#include "jouleflow/report.h"

static const char USAGE[] =
    "Usage: jouleflow report FILE.jf [OPTIONS]\n\n"
    "  --format table|json    a table by default\n"
    "  --by name|site|type    a row for each name (the default), call site or operator type\n"
    "  -o FILE                write there, not to standard output\n";

static jf_status write_report(const char *path, const jf_report_options *grouping,
                              const jf_format_options *format, const char *output, jf_error *err) {
    if (output && cli_is_same_file(path, output))
        return jf_fail(err, JF_BAD_ARGUMENT, "-o %s would overwrite the recording", output);
    jf_report *report;
    JF_TRY(jf_report_open(path, grouping, &report, err));
    char *text = NULL;
    jf_status status = jf_report_format(report, format, &text, err);
    if (status == JF_OK)
        status = cli_write_output(output, text, err);
    jf_text_free(text);
    jf_report_free(report);
    return status;
}

int cli_report(int argc, char **argv) {
    enum { FORMAT = 256, BY, RUN };
    static const struct option options[] = {{"format", required_argument, NULL, FORMAT},
                                            {"by", required_argument, NULL, BY},
                                            {"run", required_argument, NULL, RUN},
                                            {"output", required_argument, NULL, 'o'},
                                            {"help", no_argument, NULL, 'h'},
                                            {0}};
    jf_report_options grouping = {.size = sizeof grouping};
    jf_format_options format = {.size = sizeof format};
    const char *output = NULL;
    long run;
    for (int option; (option = cli_next_option(argc, argv, ":o:h", options)) != -1;) {
        switch (option) {
        case FORMAT:
            format.format = optarg;
            break;
        case BY:
            grouping.by = optarg;
            break;
        case RUN:
            if (!cli_parse_count("--run", optarg, INT_MAX, &run))
                return EXIT_FAILED;
            format.run = (size_t)run;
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
    if (argc - optind != 1)
        return cli_fail(EXIT_FAILED, "report takes one recording, but got %d", argc - optind);
    jf_error err;
    return write_report(argv[optind], &grouping, &format, output, &err) == JF_OK
               ? 0
               : cli_fail(EXIT_FAILED, "%s", err.message);
}
