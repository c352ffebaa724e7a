#include "cli/selection.h"

#include "cli/busy.h"

static bool parse_bound(const char *option, const char *text, double *seconds) {
    jf_error err;
    return jf_seconds_parse(text, seconds, &err) == JF_OK ||
           cli_fail(false, "%s: %s", option, err.message);
}

bool selection_take_from(const char *value, void *s) {
    return parse_bound("--from", value, &((selection *)s)->from_s);
}

bool selection_take_to(const char *value, void *s) {
    double *to_s = &((selection *)s)->to_s;
    return parse_bound("--to", value, to_s) &&
           (*to_s > 0 || cli_fail(false, "--to: a stretch that ends at the job's start is empty"));
}

bool selection_take_where(const char *value, void *s) {
    return cli_add_condition(((selection *)s)->where, value);
}

jf_status selection_open(const selection *s, char *const *paths, bool for_charts,
                         jf_report **report, jf_error *err) {
    size_t path_count = 0;
    while (paths[path_count])
        path_count++;
    const jf_report_options options = {.size = sizeof options,
                                       .by = s->by,
                                       .where = s->where,
                                       .per = s->per,
                                       .from_s = s->from_s,
                                       .to_s = s->to_s,
                                       .for_charts = for_charts};
    busy line;
    busy_begin(&line, "analysing %s%s", paths[0], path_count > 1 ? " and the others" : "");
    const jf_status status =
        jf_report_open_all((const char *const *)paths, path_count, &options, report, err);
    busy_end(&line);
    return status;
}

jf_format_options selection_format(const selection *s, const char *name) {
    return (jf_format_options){.size = sizeof(jf_format_options),
                               .format = name,
                               .most_rows = (size_t)s->most_rows,
                               .run = (size_t)s->run};
}
