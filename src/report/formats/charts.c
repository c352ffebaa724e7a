/* What the page and the plots draw, as JSON of a bounded size. See docs/formats/chart-data.md. */
#include "report/charts/charts.h"

#include <string.h>

#include "analysis/runs/views.h"
#include "base/size.h"
#include "report/formats.h"
#include "report/formats/json.h"
#include "report/open/reopen.h"
#include "report/sections/cluster.h"

enum {
    ROWS_BYTES = 900000,
    TREE_BYTES = 900000,
    SITES_BYTES = 400000,
    PHASES_BYTES = 100000,
    HISTORIES_BYTES = 900000,
    TIMELINES_BYTES = 2000000,
    SOURCES_BYTES = 600000,
    ROOFLINE_BYTES = 150000,
    COMPARISON_BYTES = 100000,
    RUNS_BYTES = 200000, /* For each of the lists of runs. */
    OTHER_LIST_BYTES = 50000
};

enum { MOST_PLACES = 64, MOST_RANK_ROWS = 12 };

static const char *const LISTS_OF_RUNS[] = {"each_run", "variants", "points"};

typedef struct {
    const jf_report *report;
    const jf_report *calls; /* With views: the report itself, or else the reopened one. */
    jf_report *reopened, *by_name, *by_site, *by_line, *tree, *by_phase;
    json_t *warnings;
} charts;

static jf_status find_views(charts *c, jf_error *err) {
    const jf_report *report = c->calls = c->report;
    if (!report->has_views) {
        JF_TRY(jf_report_reopen(report, jf_is_by_mark(report->key) ? JF_BY_NAME : report->key,
                                &c->reopened, err));
        c->calls = c->reopened;
    }
    JF_TRY(jf_report_view(c->calls, JF_BY_NAME, NULL, &c->by_name, err));
    JF_TRY(jf_report_view(c->calls, JF_BY_SITE, NULL, &c->by_site, err));
    JF_TRY(jf_report_view(c->calls, JF_BY_LINE, NULL, &c->by_line, err));
    JF_TRY(jf_report_view(c->calls, JF_BY_TREE, NULL, &c->tree, err));
    if (report->key == JF_BY_PHASE)
        return report->has_phases ? jf_report_view(report, JF_BY_PHASE, NULL, &c->by_phase, err)
                                  : JF_OK;
    return report->has_phases ? jf_report_reopen(report, JF_BY_PHASE, &c->by_phase, err) : JF_OK;
}

static bool is_list_of_runs(const char *key) {
    for (size_t i = 0; i < JF_COUNT_OF(LISTS_OF_RUNS); i++)
        if (strcmp(key, LISTS_OF_RUNS[i]) == 0)
            return true;
    return false;
}

/* The notes of runs mostly repeat the report's own, so they are the first to go. */
static bool trim_list(const char *key, json_t *list, json_t *warnings) {
    const size_t most_bytes = is_list_of_runs(key) ? RUNS_BYTES : OTHER_LIST_BYTES;
    if (is_list_of_runs(key) && jf_json_bytes(list) > most_bytes)
        for (size_t i = 0; i < json_array_size(list); i++)
            json_object_clear(json_object_get(json_array_get(list, i), "notes"));
    const size_t count = jf_json_trim(list, most_bytes);
    const size_t kept = json_array_size(list) + json_object_size(list);
    return kept == count || jf_json_warn(warnings,
                                         "The charts have the first %zu of the %zu entries of "
                                         "\"%s\". `--format json` has them all.",
                                         kept, count, key);
}

static json_t *report_json(const charts *c) {
    jf_report bare = *c->report;
    bare.histories.count = bare.jobs.count = 0;
    json_t *root = jf_report_json(&bare), *member;
    json_array_clear(json_object_get(root, "rows"));
    root = jf_json_shortened(root);
    const char *key;
    bool ok = true;
    json_object_foreach(root, key, member) {
        ok &= trim_list(key, member, c->warnings);
    }
    return jf_json_joined(
        jf_json_if(ok, root),
        json_pack("{so so}", "rows",
                  jf_charts_rows(c->report, "the table", ROWS_BYTES, c->warnings), "histories",
                  jf_charts_histories(c->report, c->by_name, HISTORIES_BYTES, c->warnings)));
}

/* That of the run with this number, or with 0 the first. */
static json_t *job_json(const jf_report *report, size_t run) {
    for (size_t i = 0; i < report->jobs.count; i++)
        if (!run || (size_t)report->jobs.items[i].run == run)
            return jf_json_shortened(
                jf_job_json(&report->jobs.items[i], MOST_PLACES, MOST_RANK_ROWS));
    return json_null();
}

static jf_status fill(const charts *c, const jf_format_options *options, json_t *root,
                      jf_error *err) {
    json_t *comparison;
    JF_TRY(jf_charts_timelines(c->report, options->run, TIMELINES_BYTES,
                               json_object_get(root, "timelines"), c->warnings, err));
    JF_TRY(jf_charts_comparison(jf_is_by_mark(c->report->key) ? c->report : c->calls,
                                COMPARISON_BYTES, &comparison, c->warnings, err));
    const bool ok =
        json_object_set_new(root, "comparison", comparison) == 0 &&
        json_object_set_new(root, "report", report_json(c)) == 0 &&
        json_object_set_new(root, "tree",
                            jf_charts_rows(c->tree, "the tree", TREE_BYTES, c->warnings)) == 0 &&
        json_object_set_new(root, "sites",
                            jf_charts_rows(c->by_site, "call sites", SITES_BYTES, c->warnings)) ==
            0 &&
        json_object_set_new(root, "phases",
                            c->by_phase
                                ? jf_charts_rows(c->by_phase, "phases", PHASES_BYTES, c->warnings)
                                : json_array()) == 0 &&
        json_object_set_new(root, "sources",
                            jf_charts_sources(c->by_line, c->by_site, !options->no_source,
                                              SOURCES_BYTES, c->warnings)) == 0 &&
        json_object_set_new(root, "roofline",
                            jf_charts_roofline(c->by_site, ROOFLINE_BYTES, c->warnings)) == 0 &&
        json_object_set_new(root, "job", job_json(c->calls, options->run)) == 0 &&
        json_object_set_new(root, "trade_off", jf_charts_trade_off(c->report)) == 0 &&
        json_array_extend(json_object_get(json_object_get(root, "report"), "warnings"),
                          c->warnings) == 0;
    return ok ? JF_OK : jf_fail_memory(err);
}

static jf_status write_report(const jf_report *report, const jf_format_options *options, FILE *out,
                              jf_error *err) {
    charts c = {report, .warnings = json_array()};
    json_t *root = json_pack("{si sn s[]}", "schema", JF_JSON_SCHEMA, "report", "timelines");
    jf_status status = root && c.warnings ? find_views(&c, err) : jf_fail_memory(err);
    if (status == JF_OK)
        status = fill(&c, options, root, err);
    if (status == JF_OK && json_dumpf(root, out, JF_JSON_SMALL) != 0)
        status = jf_fail_memory(err);
    fputc('\n', out);
    json_decref(root);
    json_decref(c.warnings);
    jf_report *const made[] = {c.by_phase, c.tree, c.by_line, c.by_site, c.by_name, c.reopened};
    for (size_t i = 0; i < JF_COUNT_OF(made); i++)
        jf_report_free(made[i]);
    return status;
}

const jf_format jf_format_charts = {
    .info = {"charts", "the JSON that the page draws", .reads_recordings = true,
             .is_for_charts = true},
    .write = write_report,
};
