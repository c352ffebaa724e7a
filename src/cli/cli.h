/* What the subcommands share. Each takes the arguments from its own name on, and returns the exit
 * status. */
#ifndef JF_CLI_CLI_H
#define JF_CLI_CLI_H

#include <getopt.h>
#include <stdbool.h>

#include "base/line.h"

/* GO_ON stands in for an exit status where there is none yet. */
enum { GO_ON = -1, EXIT_FAILED = 2, EXIT_RUN_FAILED = 125 };

int cli_run(int argc, char **argv);
int cli_sweep(int argc, char **argv);
int cli_compare(int argc, char **argv);
int cli_tune(int argc, char **argv);
int cli_map(int argc, char **argv);
int cli_report(int argc, char **argv);
int cli_plot(int argc, char **argv);
int cli_import(int argc, char **argv);
int cli_watch(int argc, char **argv);
int cli_sensors(int argc, char **argv);
int cli_calibrate(int argc, char **argv);
int cli_completion(int argc, char **argv);
int cli_manual(int argc, char **argv);

/* A --help has lines of usage, a blank line, and then paragraphs and options. An option is indented
 * by two spaces, and two more set its description apart. The examples come last, after this. */
#define EXAMPLES_HEADING "\nExamples:\n"

/* Prints one line to standard error. */
void cli_say(const char *format, ...) JF_PRINTF(1, 2);

/* The same, and gives the exit status back. */
#define cli_fail(exit_status, ...) (cli_say(__VA_ARGS__), (exit_status))

/* Whether a call of the library went well. If not, it prints the message. */
bool cli_succeeded(jf_status status, const jf_error *err);

/* The same, as 0 or EXIT_FAILED. */
int cli_exit_status(jf_status status, const jf_error *err);

/* getopt_long, which gives '?' after printing one line about a wrong option. The short options
 * must start with ':', after any '+'. */
int cli_next_option(int argc, char **argv, const char *short_options, const struct option *options);

/* Prints the cause and returns false unless the text is a number within the bounds. */
bool cli_parse_number(const char *option, const char *text, double least, double most,
                      double *value);
bool cli_parse_duration(const char *option, const char *text, double *seconds);
bool cli_parse_whole(const char *option, const char *text, long least, long most, long *value);
bool cli_parse_count(const char *option, const char *text, long most, long *value);

/* Creates the folder and those above it, unless they are there. */
jf_status cli_make_folders(const char *folder, jf_error *err);

bool cli_is_same_file(const char *a, const char *b);

/* Adds the value of a --where to the lines for jf_report_options. Prints the cause of a failure. */
bool cli_add_condition(jf_line where, const char *text);

/* As jf_output_check. Standard output, for a path of NULL, always passes. */
jf_status cli_check_output(const char *path, jf_error *err);

/* Replaces the file in one step, or writes to standard output if path is NULL. */
jf_status cli_write_output(const char *path, const char *text, jf_error *err);

/* Writes to standard output. Returns 0 or EXIT_FAILED. */
int cli_print(const char *text);

/* Prints and frees the text that a call of the library gave, or says why it failed. Returns 0 or
 * EXIT_FAILED. */
int cli_print_summary(jf_status status, char *summary, const jf_error *err);

#endif
