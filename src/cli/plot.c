/* The library works out the charts, and Python then takes over this process to draw them. */
#include <stdio.h>
#include <unistd.h>

#include "cli/busy.h"
#include "cli/python_environment.h"
#include "cli/selection.h"

// clang-format off
static const char HELP[] =
    "Usage: jouleflow plot FILE.jf... -o OUT.svg|pdf|png [OPTIONS]\n\n"
    "Draws charts for a paper. It needs Matplotlib: pip install matplotlib.\n"
    "With no --chart, the figure has those that suit the recording. It is repeatable.\n\n"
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
    SELECTION_HELP
    "  -o FILE                    the picture; its suffix chooses the format\n"
    EXAMPLES_HEADING
    "  jouleflow plot train.jf -o energy.pdf\n"
    "  jouleflow plot train.jf --chart rows --rows 8 --width 3.3 -o rows.svg\n"
    "  jouleflow plot before.jf after.jf --chart comparison -o change.pdf\n";
// clang-format on

static const double LEAST_WIDTH_IN = 2, MOST_WIDTH_IN = 40;

typedef struct {
    selection selection;
    jf_line charts; /* Their names, with commas between. */
    double width_in;
    const char *output;
} request;

static bool add_chart(const char *name, void *charts) {
    jf_line_append(charts, "%s%s", *(char *)charts ? "," : "", name);
    return true;
}

static jf_status make_charts(const request *r, char *const *paths, char **charts, jf_error *err) {
    JF_TRY(cli_check_output(r->output, err));
    jf_report *report;
    JF_TRY(selection_open(&r->selection, paths, true, &report, err));
    jf_format_options format = selection_format(&r->selection, "charts");
    format.no_source = true;
    busy line;
    busy_begin(&line, "working out the charts");
    const jf_status status = jf_report_format(report, &format, charts, err);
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
    snprintf(rows, sizeof rows, "%d", r->selection.most_rows);
    snprintf(width_in, sizeof width_in, "%g", r->width_in);
    char *python = python_for_own_module();
    execvp(python, (char *[]){python, "-m", "jouleflow._plot", (char *)r->output, r->charts, rows,
                              width_in, NULL});
    return jf_fail_errno(err, "cannot start %s", python);
}

int cli_plot(int argc, char **argv) {
    request r = {0};
    const cli_option options[] = {
        {"chart", .take = add_chart, .context = r.charts},
        {"width", .number = &r.width_in, .least = LEAST_WIDTH_IN, .most = MOST_WIDTH_IN},
        SELECTION_OPTIONS(&r.selection),
        {"output", .text = &r.output},
        {0},
    };
    const int parsed = cli_parse_options(argc, argv, options, HELP);
    if (parsed != GO_ON)
        return parsed;
    if (optind == argc || !r.output)
        return cli_fail(EXIT_FAILED, "plot takes one recording or more, and -o FILE.svg or .pdf");
    jf_error err;
    char *charts = NULL;
    jf_status status = make_charts(&r, argv + optind, &charts, &err);
    if (status == JF_OK)
        status = become_input(charts, &err);
    jf_text_free(charts);
    if (status == JF_OK)
        draw(&r, &err);
    return cli_fail(EXIT_FAILED, "%s", err.message);
}
