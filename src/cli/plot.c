/* The library works out the charts, and Python then takes over this process to draw them. */
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "cli/busy.h"
#include "cli/cli.h"
#include "cli/python_environment.h"
#include "cli/selection.h"

static const char USAGE[] =
    "Usage: jouleflow plot FILE.jf... -o OUT.svg|pdf|png [OPTIONS]\n\n"
    "Draws charts for a paper. It needs Matplotlib: pip install 'jouleflow[plot]'.\n"
    "With no --chart, the figure has those that suit the recording. Give it again for each "
    "more.\n\n"
    "  --chart rows|phases        each row's net energy, with its interval\n"
    "  --chart timeline           power over one run, with its calls and temperatures\n"
    "  --chart variants|sweep     each variant and its runs; or energy against the swept number\n"
    "  --chart comparison         the change in each row, from before to after\n"
    "  --chart roofline           a model's operators against the machine's peak\n"
    "  --chart trade-off          the tuner's energy against error\n"
    "  --width INCHES             of the figure (5.5); a column of a paper is about 3.3\n"
    "  --rows N                   the most rows in a chart (12)\n"
    "  --run N                    which run the timeline shows\n"
    "  --by name|site|type        what a row is\n"
    "  --per NAME[=N]             joules for each token, request or other thing counted\n"
    "  --from TIME, --to TIME     only this stretch, from the job's start: 90, 90s, 1.5m or 2h\n"
    "  --where NAME=VALUE         only these runs of a sweep, or with label=TEXT; repeatable\n"
    "  -o FILE                    the picture; its suffix chooses the format\n";

static const char EXAMPLES[] =
    EXAMPLES_HEADING "  jouleflow plot train.jf -o energy.pdf\n"
                     "  jouleflow plot train.jf --chart rows --rows 8 --width 3.3 -o rows.svg\n"
                     "  jouleflow plot before.jf after.jf --chart comparison -o change.pdf\n";

static const double LEAST_WIDTH_IN = 2, MOST_WIDTH_IN = 40;

typedef struct {
    jf_line where, charts;
    jf_report_options grouping;
    jf_format_options format;
    double width_in;
    char *output;
} request;

static jf_status make_charts(const char *const *paths, size_t path_count, const request *r,
                             char **charts, jf_error *err) {
    JF_TRY(cli_check_output(r->output, paths, path_count, err));
    jf_report *report = NULL;
    busy line;
    busy_begin(&line, "analysing %s%s", paths[0], path_count > 1 ? " and the others" : "");
    jf_status status = jf_report_open_all(paths, path_count, &r->grouping, &report, err);
    if (status == JF_OK)
        status = jf_report_format(report, &r->format, charts, err);
    busy_end(&line);
    jf_report_free(report);
    return status;
}

static jf_status become_input(const char *text, jf_error *err) {
    FILE *file = tmpfile();
    const bool ok = file && fputs(text, file) >= 0 && fseek(file, 0, SEEK_SET) == 0 &&
                    dup2(fileno(file), STDIN_FILENO) >= 0;
    const jf_status status = ok ? JF_OK : jf_fail_errno(err, "cannot write a temporary file");
    if (file && fileno(file) != STDIN_FILENO)
        fclose(file);
    return status;
}

/* It returns only if it fails. */
static jf_status draw(request *r, jf_error *err) {
    char rows[24], width_in[32];
    snprintf(rows, sizeof rows, "%zu", r->format.most_rows);
    snprintf(width_in, sizeof width_in, "%g", r->width_in);
    char *python = (char *)python_interpreter(&(run_options){0});
    /* The user's own random.py, in the working folder, must not stand in for Python's. */
    setenv("PYTHONSAFEPATH", "1", 1);
    execvp(python,
           (char *[]){python, "-m", "jouleflow._plot", r->output, r->charts, rows, width_in, NULL});
    return jf_fail_errno(err, "cannot start %s", python);
}

int cli_plot(int argc, char **argv) {
    enum { CHART = 256, WIDTH };
    static const struct option options[] = {{"chart", required_argument, NULL, CHART},
                                            {"width", required_argument, NULL, WIDTH},
                                            SELECTION_OPTIONS,
                                            {"output", required_argument, NULL, 'o'},
                                            {"help", no_argument, NULL, 'h'},
                                            {0}};
    request r = {.grouping = {.size = sizeof r.grouping, .where = r.where, .for_charts = true},
                 .format = {.size = sizeof r.format, .format = "charts", .no_source = true}};
    for (int option; (option = cli_next_option(argc, argv, ":o:h", options)) != -1;) {
        switch (option) {
        case CHART:
            jf_line_append(r.charts, "%s%s", *r.charts ? "," : "", optarg);
            break;
        case WIDTH:
            if (!cli_parse_number("--width", optarg, LEAST_WIDTH_IN, MOST_WIDTH_IN, &r.width_in))
                return EXIT_FAILED;
            break;
        case 'o':
            r.output = optarg;
            break;
        case 'h':
            printf("%s%s", USAGE, EXAMPLES);
            return 0;
        default:
            if (!take_selection(option, optarg, r.where, &r.grouping, &r.format))
                return EXIT_FAILED;
        }
    }
    if (optind == argc || !r.output)
        return cli_fail(EXIT_FAILED, "plot takes one recording or more, and -o FILE.svg or .pdf");
    jf_error err;
    char *charts = NULL;
    jf_status status =
        make_charts((const char *const *)argv + optind, (size_t)(argc - optind), &r, &charts, &err);
    if (status == JF_OK)
        status = become_input(charts, &err);
    jf_text_free(charts);
    if (status == JF_OK)
        draw(&r, &err);
    return cli_fail(EXIT_FAILED, "%s", err.message);
}
