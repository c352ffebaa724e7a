/* The subcommands. Their --help is the one source of the manual page and of completion. */
#ifndef JF_CLI_COMMANDS_H
#define JF_CLI_COMMANDS_H

typedef struct {
    const char *name, *summary;
    int (*run)(int argc, char **argv);
} subcommand;

/* The last has no name. */
extern const subcommand SUBCOMMANDS[];

extern const char FIRST_EXAMPLES[];

/* NULL if there is none. */
const subcommand *subcommand_named(const char *name);

/* What its --help prints, for free(); or NULL, after saying why. */
char *subcommand_help(const subcommand *command);

#endif
