/* The manual page, in roff, made from each subcommand's --help. */
#include <stdlib.h>
#include <string.h>

#include "cli/commands.h"
#include "cli/options.h"

// clang-format off
static const char HELP[] =
    "Usage: jouleflow manual\n\n"
    "Writes the manual page, for `man`.\n"
    EXAMPLES_HEADING
    "  jouleflow manual | man -l -\n";
// clang-format on

static const char DESCRIPTION[] =
    ".SH NAME\njouleflow \\- see where the joules go in deep-learning code, then spend fewer\n"
    ".SH SYNOPSIS\n.B jouleflow\n.I COMMAND\n.RI [ OPTIONS ]\n"
    ".SH DESCRIPTION\n"
    "Jouleflow gives the joules of each library call of a Python script, or of each operator of "
    "an\n"
    "ONNX model. Net joules are those above the idle machine's, and each has a 95% interval.\n"
    "A row marked ? is unresolved: its interval is too wide to rely on.\n"
    "With no CPU sensor, the CPU's joules are an estimate from CPU time, and are marked so.\n";

static const char ENDING[] =
    ".SH ENVIRONMENT\n"
    ".TP\n.B COLUMNS\nThe width of tables, in place of the terminal's.\n"
    ".TP\n.B NO_COLOR\nUnless it is empty, there is no colour.\n"
    ".TP\n.B JOULEFLOW_PROGRESS\nWith 1, progress goes to a log too, and not only to a terminal.\n"
    ".TP\n.B JOULEFLOW_SYSFS\nReplaces /sys, as in a container.\n"
    ".TP\n.B JOULEFLOW_ISA\nCaps the kernels, as at portable or avx2.\n"
    ".SH EXIT STATUS\n"
    ".B run\nexits as its job did, or with 125 for a failure of its own.\n"
    ".B compare\nexits with 1 on a regression. Other failures give 2.\n";

static void write_line(const char *text, size_t length) {
    fputs("\\&", stdout);
    for (const char *c = text; c < text + length; c++) {
        const char *escape = *c == '\\'   ? "\\e"
                             : *c == '-'  ? "\\-"
                             : *c == '\'' ? "\\(aq"
                             : *c == '`'  ? "\\(ga"
                                          : NULL;
        if (escape)
            fputs(escape, stdout);
        else
            putchar(*c);
    }
    putchar('\n');
}

static const char *after_line(const char *line) {
    line += strcspn(line, "\n");
    return line + (*line == '\n');
}

static void write_rest_of_line(const char *text) {
    text += strspn(text, " ");
    if (*text && *text != '\n')
        write_line(text, strcspn(text, "\n"));
}

/* The first part is bold, and the part after two spaces describes it. */
static void write_entry(const char *line) {
    line += strspn(line, " ");
    const size_t length = strcspn(line, "\n");
    const char *gap = memmem(line, length, "  ", 2);
    fputs(".TP\n.B\n", stdout);
    write_line(line, gap ? (size_t)(gap - line) : length);
    if (gap)
        write_rest_of_line(gap);
}

static void write_examples(const char *text) {
    fputs(".EX\n", stdout);
    for (const char *line = text; *line; line = after_line(line))
        write_rest_of_line(line);
    fputs(".EE\n", stdout);
}

static void write_help(char *help) {
    char *examples = strstr(help, EXAMPLES_HEADING);
    if (examples)
        *examples = '\0';
    const char *line = help;
    for (; *line && *line != '\n'; line = after_line(line))
        write_entry(line + strcspn(line, " "));
    for (bool in_paragraph = false; *line; line = after_line(line)) {
        const bool is_prose = *line != ' ' && *line != '\n';
        if (is_prose && !in_paragraph)
            fputs(".PP\n", stdout);
        in_paragraph = is_prose;
        if (strspn(line, " ") == 2)
            write_entry(line);
        else
            write_rest_of_line(line);
    }
    if (examples) {
        fputs(".PP\nExamples:\n.IP\n", stdout);
        write_examples(examples + strlen(EXAMPLES_HEADING));
    }
}

int cli_manual(int argc, char **argv) {
    const cli_option options[] = {{0}};
    const int parsed = cli_parse_only_options(argc, argv, options, HELP);
    if (parsed != GO_ON)
        return parsed;
    printf(".TH JOULEFLOW 1 \"\" \"jouleflow %s\"\n.nr HY 0\n.nh\n.ad l\n%s.SH EXAMPLES\n",
           jf_version(), DESCRIPTION);
    write_examples(FIRST_EXAMPLES);
    fputs(".SH COMMANDS\n", stdout);
    for (const subcommand *command = SUBCOMMANDS; command->name; command++) {
        char *help = subcommand_help(command);
        if (!help)
            return EXIT_FAILED;
        printf(".SS %s: %s\n", command->name, command->summary);
        write_help(help);
        free(help);
    }
    return cli_print(ENDING);
}
