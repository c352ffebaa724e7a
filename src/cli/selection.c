#include "cli/selection.h"

#include <limits.h>

#include "cli/cli.h"

static bool parse_bound(bool is_end, const char *text, jf_report_options *options) {
    jf_error err;
    if (jf_seconds_parse(text, is_end ? &options->to_s : &options->from_s, &err) != JF_OK)
        cli_say("%s: %s", is_end ? "--to" : "--from", err.message);
    else if (is_end && options->to_s == 0)
        cli_say("--to: a stretch that ends at the job's start is empty");
    else
        return true;
    return false;
}

static bool parse_size(const char *option, const char *text, size_t *size) {
    long count;
    const bool ok = cli_parse_count(option, text, INT_MAX, &count);
    *size = ok ? (size_t)count : 0;
    return ok;
}

bool take_selection(int option, const char *value, jf_line where, jf_report_options *grouping,
                    jf_format_options *format) {
    switch (option) {
    case SELECT_BY:
        grouping->by = value;
        return true;
    case SELECT_PER:
        grouping->per = value;
        return true;
    case SELECT_FROM:
    case SELECT_TO:
        return parse_bound(option == SELECT_TO, value, grouping);
    case SELECT_WHERE:
        return cli_add_condition(where, value);
    case SELECT_RUN:
        return parse_size("--run", value, &format->run);
    case SELECT_ROWS:
        return parse_size("--rows", value, &format->most_rows);
    default:
        return false;
    }
}
