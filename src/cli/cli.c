#include "cli/cli.h"

#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "base/folders.h"
#include "jouleflow/output.h"
#include "jouleflow/report.h"

void cli_say(const char *format, ...) {
    char text[JF_MESSAGE_BYTES];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    jf_error line;
    jf_error_set(&line, JF_OK, "%s", text);
    fprintf(stderr, "jouleflow: %s\n", line.message);
}

bool cli_succeeded(jf_status status, const jf_error *err) {
    return status == JF_OK || cli_fail(false, "%s", err->message);
}

int cli_exit_status(jf_status status, const jf_error *err) {
    return cli_succeeded(status, err) ? 0 : EXIT_FAILED;
}

int cli_next_option(int argc, char **argv, const char *short_options,
                    const struct option *options) {
    opterr = 0;
    const int option = getopt_long(argc, argv, short_options, options, NULL);
    if (option == ':')
        cli_say("%s needs a value", argv[optind - 1]);
    else if (option == '?' && 0 < optopt && optopt < 128)
        cli_say("unknown option -%c; see `jouleflow %s --help`", optopt, argv[0]);
    else if (option == '?')
        cli_say("unknown option %s; see `jouleflow %s --help`", argv[optind - 1], argv[0]);
    return option == ':' ? '?' : option;
}

bool cli_parse_number(const char *option, const char *text, double least, double most,
                      double *value) {
    char *end;
    *value = strtod(text, &end);
    if (end != text && !*end && least <= *value && *value <= most)
        return true;
    cli_say("%s takes a number from %g to %g, not \"%s\"", option, least, most, text);
    return false;
}

bool cli_parse_duration(const char *option, const char *text, double *seconds) {
    static const double LONGEST_S = 1e9;
    jf_error err;
    return (jf_seconds_parse(text, seconds, &err) == JF_OK && 0 < *seconds &&
            *seconds <= LONGEST_S) ||
           cli_fail(false, "%s takes a time such as 30, 2.5s, 5m or 2h, not \"%s\"", option, text);
}

bool cli_parse_whole(const char *option, const char *text, long least, long most, long *value) {
    char *end;
    *value = strtol(text, &end, 10);
    if (end != text && !*end && least <= *value && *value <= most)
        return true;
    cli_say("%s takes a whole number from %ld to %ld, not \"%s\"", option, least, most, text);
    return false;
}

bool cli_parse_count(const char *option, const char *text, long most, long *value) {
    return cli_parse_whole(option, text, 1, most, value);
}

jf_status cli_make_folders(const char *folder, jf_error *err) {
    char path[PATH_MAX];
    if (!*folder || snprintf(path, sizeof path, "%s/", folder) >= (int)sizeof path)
        return jf_fail(err, JF_BAD_ARGUMENT, "the folder for outputs is empty or too long");
    return jf_make_parents(path, 0777, err);
}

bool cli_is_same_file(const char *a, const char *b) {
    struct stat first, second;
    return stat(a, &first) == 0 && stat(b, &second) == 0 && first.st_dev == second.st_dev &&
           first.st_ino == second.st_ino;
}

bool cli_add_condition(jf_line where, const char *text) {
    if (!strchr(text, '='))
        return cli_fail(false, "--where takes NAME=VALUE, not \"%s\"", text);
    if (strlen(where) + strlen(text) + 2 > sizeof(jf_line))
        return cli_fail(false, "the conditions of --where can have %zu bytes in all",
                        sizeof(jf_line) - 2);
    jf_line_append(where, "%s%s", *where ? "\n" : "", text);
    return true;
}

jf_status cli_check_output(const char *path, jf_error *err) {
    return path ? jf_output_check(path, err) : JF_OK;
}

jf_status cli_write_output(const char *path, const char *text, jf_error *err) {
    if (path)
        return jf_output_write(path, text, strlen(text), err);
    return fputs(text, stdout) >= 0 && fflush(stdout) == 0
               ? JF_OK
               : jf_fail_errno(err, "cannot write to standard output");
}

int cli_print(const char *text) {
    jf_error err;
    return cli_exit_status(cli_write_output(NULL, text, &err), &err);
}

int cli_print_summary(jf_status status, char *summary, const jf_error *err) {
    const int exit_status = cli_succeeded(status, err) ? cli_print(summary) : EXIT_FAILED;
    jf_text_free(summary);
    return exit_status;
}
