/* A --help that lists the formats which the library has. */
#ifndef JF_CLI_FORMAT_HELP_H
#define JF_CLI_FORMAT_HELP_H

#include "jouleflow/formats.h"

typedef struct {
    char text[8192];
} format_help;

/* The two texts with a line for each format between them, whose summary starts in that column. */
format_help help_with_formats(const char *before, jf_format_subject subject, int column,
                              const char *after);

#endif
