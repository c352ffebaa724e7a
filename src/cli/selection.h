/* The options that choose what a report is of, which `report` and `plot` share. */
#ifndef JF_CLI_SELECTION_H
#define JF_CLI_SELECTION_H

#include <getopt.h>

#include "base/line.h"
#include "jouleflow/report.h"

/* Above every letter, and below the subcommands' own options. */
enum { SELECT_BY = 220, SELECT_PER, SELECT_FROM, SELECT_TO, SELECT_WHERE, SELECT_RUN, SELECT_ROWS };

#define SELECTION_OPTIONS                                                                          \
    {"by", required_argument, NULL, SELECT_BY}, {"per", required_argument, NULL, SELECT_PER},      \
        {"from", required_argument, NULL, SELECT_FROM},                                            \
        {"to", required_argument, NULL, SELECT_TO},                                                \
        {"where", required_argument, NULL, SELECT_WHERE},                                          \
        {"run", required_argument, NULL, SELECT_RUN}, {                                            \
        "rows", required_argument, NULL, SELECT_ROWS                                               \
    }

/* False if the option is none of these, or after printing what is wrong with its value. The
 * conditions are gathered in where. */
bool take_selection(int option, const char *value, jf_line where, jf_report_options *grouping,
                    jf_format_options *format);

#endif
