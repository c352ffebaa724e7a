#include "cli/commands.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cli/cli.h"

const subcommand *subcommand_named(const char *name) {
    const subcommand *command = SUBCOMMANDS;
    while (command->name && strcmp(command->name, name) != 0)
        command++;
    return command->name ? command : NULL;
}

static _Noreturn void print_help(const subcommand *command, int output) {
    dup2(output, STDOUT_FILENO);
    optind = 0;
    exit(command->run(2, (char *[]){(char *)command->name, "--help", NULL}));
}

/* A child asks as a user would, so each subcommand is free in how it answers. */
char *subcommand_help(const subcommand *command) {
    int ends[2];
    fflush(stdout);
    if (pipe(ends) != 0)
        return cli_fail(NULL, "cannot make a pipe: %s", strerror(errno));
    const pid_t child = fork();
    if (child == 0)
        print_help(command, ends[1]);
    close(ends[1]);
    FILE *input = fdopen(ends[0], "r");
    char *help = NULL;
    const bool has_text = input && getdelim(&help, &(size_t){0}, '\0', input) > 0;
    if (input)
        fclose(input);
    if (child > 0)
        waitpid(child, NULL, 0);
    if (has_text)
        return help;
    free(help);
    return cli_fail(NULL, "cannot get the help of %s", command->name);
}
