#include "analysis/findings/findings.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "analysis/findings/rules.h"
#include "base/size.h"

static const struct {
    bool (*in_run)(jf_inspection *run, jf_report *summary);
    bool (*across_runs)(const jf_report *by_name, jf_report *report);
} rules[] = {
    {.in_run = jf_find_idle_gpus},
    {.in_run = jf_find_spinning},
    {.in_run = jf_find_throttling},
    {.across_runs = jf_find_steep_growth},
};

/* What shows in fewer of a variant's runs is an accident of those runs. */
static const double LEAST_SHARE_OF_RUNS = 1.0 / 3;

bool jf_add_finding(jf_report *report, jf_finding finding) {
    return finding.title && finding.evidence && finding.advice && finding.row &&
           jf_array_push(&report->findings, finding);
}

bool jf_inspect_run(const jf_recording *recording, double from_s, double to_s, jf_report *summary) {
    summary->is_direct = recording->run.direct;
    for (size_t i = 0; i < recording->arguments.count; i++)
        summary->largest_argument_bytes =
            fmax(summary->largest_argument_bytes,
                 recording->arguments.items[i].bytes / recording->arguments.items[i].calls);
    jf_inspection run = jf_inspection_of(recording, from_s, to_s);
    bool ok = true;
    for (size_t i = 0; ok && run.seconds > 0 && i < JF_COUNT_OF(rules); i++)
        ok = !rules[i].in_run || rules[i].in_run(&run, summary);
    jf_inspection_free(&run);
    return ok;
}

bool jf_findings_need_names(const jf_report *report) {
    const jf_source *runs = report->sources.items;
    for (size_t i = 0; i < report->sources.count; i++)
        if (runs[i].summary->is_direct ||
            runs[i].summary->largest_argument_bytes != runs[0].summary->largest_argument_bytes)
            return true;
    return report->points.count > 1;
}

/* A title names a finding's kind and subject, and holds no figure. */
static const jf_finding *find_titled(const jf_report *report, const char *title) {
    for (size_t i = 0; i < report->findings.count; i++)
        if (strcmp(report->findings.items[i].title, title) == 0)
            return &report->findings.items[i];
    return NULL;
}

static bool recurs_in_variant(const jf_report *report, size_t variant, const char *title) {
    double runs = 0;
    for (size_t i = 0; i < report->sources.count; i++)
        runs += report->sources.items[i].variant == variant &&
                find_titled(report->sources.items[i].summary, title);
    return runs >= LEAST_SHARE_OF_RUNS * report->variants.items[variant].runs;
}

static const char *name_of_run(jf_report *report, const jf_source *run) {
    char *name = jf_arena_printf(&report->arena, "run %zu%s%s%s%s",
                                 (size_t)(run - report->sources.items) + 1, *run->label ? ", " : "",
                                 run->label, *run->parameters ? ", " : "", run->parameters);
    for (char *line_end = name; line_end && (line_end = strchr(line_end, '\n'));)
        *line_end = line_end[1] ? ' ' : '\0';
    return name;
}

static bool merge_runs(jf_report *report, const jf_source *first_run, jf_finding worst) {
    const jf_source *worst_run = first_run;
    const size_t run_count = report->sources.count;
    size_t found_count = 0;
    double joules = 0;
    bool estimated = false;
    for (const jf_source *run = report->sources.items; run < report->sources.items + run_count;
         run++) {
        const jf_finding *found = find_titled(run->summary, worst.title);
        if (!found)
            continue;
        found_count++;
        joules += found->joules / (double)run_count;
        estimated |= found->estimated;
        if (found->joules > worst.joules) {
            worst = *found;
            worst_run = run;
        }
    }
    if (run_count > 1) {
        const char *name = name_of_run(report, worst_run);
        worst.evidence = name
                             ? jf_arena_printf(&report->arena, "In %zu of %zu runs, most in %s. %s",
                                               found_count, run_count, name, worst.evidence)
                             : NULL;
    }
    worst.joules = joules;
    worst.estimated = estimated;
    return jf_add_finding(report, worst);
}

static int compare_findings(const void *left, const void *right) {
    const jf_finding *a = left, *b = right;
    return a->joules > b->joules ? -1 : a->joules < b->joules ? 1 : strcmp(a->title, b->title);
}

bool jf_gather_findings(jf_report *report, const jf_report *by_name) {
    for (size_t i = 0; i < report->sources.count; i++) {
        const jf_source *run = &report->sources.items[i];
        for (size_t f = 0; f < run->summary->findings.count; f++) {
            const jf_finding finding = run->summary->findings.items[f];
            if (!find_titled(report, finding.title) &&
                recurs_in_variant(report, run->variant, finding.title) &&
                !merge_runs(report, run, finding))
                return false;
        }
    }
    for (size_t i = 0; by_name && i < JF_COUNT_OF(rules); i++)
        if (rules[i].across_runs && !rules[i].across_runs(by_name, report))
            return false;
    if (report->findings.count > 0)
        qsort(report->findings.items, report->findings.count, sizeof(jf_finding), compare_findings);
    return true;
}

const jf_finding *jf_report_finding(const jf_report *report, size_t index) {
    return index < report->findings.count ? &report->findings.items[index] : NULL;
}
