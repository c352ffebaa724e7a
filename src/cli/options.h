/* A subcommand's options as a table. Those of `run` and `compare` depend on their order, and use
 * cli_next_option themselves. */
#ifndef JF_CLI_OPTIONS_H
#define JF_CLI_OPTIONS_H

#include "cli/cli.h"

/* The values of a repeatable option. */
typedef struct {
    const char **items; /* With room for as many as there are arguments. */
    size_t *count;
} cli_list;

/* Set the name, and the one pointer that says what the option is and where its value goes. */
typedef struct {
    const char *name; /* Without its dashes. "output" is also -o. */
    bool *flag;
    const char **text;
    cli_list list;
    int *count; /* 1 or more. */
    double *duration_s;
    double *number, least, most;
    /* For any other value. It prints the cause of a failure. */
    bool (*take)(const char *value, void *context);
    void *context;
} cli_option;

/* The options end with a nameless one, and --help is among them by itself. Gives GO_ON, with optind
 * at the first of the other arguments; or the exit status, once it has printed the help or what is
 * wrong. */
int cli_parse_options(int argc, char **argv, const cli_option *options, const char *help);

/* The same, for a subcommand that takes no other arguments. */
int cli_parse_only_options(int argc, char **argv, const cli_option *options, const char *help);

#endif
