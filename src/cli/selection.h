/* What a report is of, which `report` and `plot` choose by the same options. */
#ifndef JF_CLI_SELECTION_H
#define JF_CLI_SELECTION_H

#include "cli/options.h"
#include "jouleflow/report.h"

/* Start with a zeroed one. */
typedef struct {
    const char *by, *per;
    double from_s, to_s;
    jf_line where;
    int run, most_rows;
} selection;

/* Entries for a table of cli_option. */
// clang-format off
#define SELECTION_OPTIONS(s) \
    {"by", .text = &(s)->by}, \
    {"per", .text = &(s)->per}, \
    {"from", .take = selection_take_from, .context = (s)}, \
    {"to", .take = selection_take_to, .context = (s)}, \
    {"where", .take = selection_take_where, .context = (s)}, \
    {"run", .count = &(s)->run}, \
    {"rows", .count = &(s)->most_rows}
// clang-format on

#define SELECTION_HELP                                                                             \
    "  --per NAME[=N]             joules for each token, request or other thing counted;\n"        \
    "                             with =N, you say that there were N of them in each run\n"        \
    "  --from TIME, --to TIME     only this stretch, from the job's start: 90, 90s, 1.5m or 2h\n"  \
    "  --where NAME=VALUE         only these runs of a sweep, or with label=TEXT; repeatable\n"

bool selection_take_from(const char *value, void *s);
bool selection_take_to(const char *value, void *s);
bool selection_take_where(const char *value, void *s);

/* Analyses the recordings, of which there is at least one. They end with NULL. */
jf_status selection_open(const selection *s, char *const *paths, bool for_charts,
                         jf_report **report, jf_error *err);

/* The options for that format, with the chosen run and rows. */
jf_format_options selection_format(const selection *s, const char *name);

#endif
