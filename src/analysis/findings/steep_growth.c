/* A call whose energy grows faster than its input, from the fits of growth.c. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "analysis/findings/rules.h"
#include "analysis/job_figures.h"
#include "analysis/runs/growth.h"
#include "analysis/runs/parameters.h"

/* By how much the exponent must exceed the input's, and its interval too. Sorting's n log n and the
 * step from one cache to the next stay below these. */
static const double LEAST_EXCESS = 0.3, LEAST_SURE_EXCESS = 0.1;

static const double LEAST_R_SQUARED = 0.9, LEAST_RANGE = 2;

/* A call in one run, or one step of an imported series. */
typedef struct {
    double x, own_joules, argument_bytes;
} point;

typedef struct {
    JF_ARRAY(point) points;
    point least, most; /* By x. */
} course;

static bool add_point(course *c, point p) {
    if (!(p.x > 0 && isfinite(p.own_joules)))
        return true;
    if (c->points.count == 0 || p.x < c->least.x)
        c->least = p;
    if (c->points.count == 0 || p.x > c->most.x)
        c->most = p;
    return jf_array_push(&c->points, p);
}

static double parameter_of(const jf_source *run, const char *name) {
    jf_parameter found;
    return jf_parameter_find(run->parameters, &(jf_parameter){name, "", strlen(name), 0}, &found)
               ? jf_parameter_number(&found)
               : NAN;
}

/* Only own joules are at stake, so that a caller does not repeat the finding of its callee. */
static bool add_run(course *c, const jf_growth *fit, const jf_source *run) {
    const double x = fit->parameter ? parameter_of(run, fit->parameter) : NAN;
    if (!*fit->name)
        return add_point(c, (point){x, jf_job_energy(run->summary).joules, NAN});
    for (size_t i = 0; i < run->summary->rows.count; i++) {
        const jf_row *row = &run->summary->rows.items[i];
        if (strcmp(fit->parameter ? row->name : jf_family_of(row), fit->name) == 0 &&
            !add_point(c, (point){fit->parameter ? x : row->argument_bytes, row->own.joules,
                                  row->argument_bytes}))
            return false;
    }
    return true;
}

/* A parameter may be the side of a matrix, whose bytes grow with its square. */
static double input_exponent(const course *c) {
    const double exponent =
        log(c->most.argument_bytes / c->least.argument_bytes) / log(c->most.x / c->least.x);
    return isfinite(exponent) ? fmax(exponent, 1) : 1;
}

static bool is_steeper(const jf_growth *fit, double than_exponent) {
    return fit->exponent >= (1 + LEAST_EXCESS) * than_exponent &&
           fit->exponent_low >= (1 + LEAST_SURE_EXCESS) * than_exponent &&
           fit->r_squared >= LEAST_R_SQUARED;
}

/* The joules beyond what would be spent if they kept in step with the input from its least size. */
static double excess_joules(const course *c, double excess_exponent) {
    double joules = 0;
    for (size_t i = 0; i < c->points.count; i++)
        joules += c->points.items[i].own_joules *
                  (1 - pow(c->points.items[i].x / c->least.x, -excess_exponent));
    return joules;
}

static jf_finding describe(const jf_growth *fit, const course *c, jf_arena *texts) {
    const char *input = fit->parameter ? fit->parameter : "argument bytes";
    const double range = c->most.x / c->least.x;
    return (jf_finding){
        "growth",
        jf_arena_printf(texts, "The energy of %s grows faster than %s",
                        *fit->name ? fit->name : "the job",
                        fit->parameter ? fit->parameter : "its arguments"),
        jf_arena_printf(
            texts,
            "Its joules follow %s to the power %.2f (%.2f to %.2f) over %d points. From "
            "%.10g to %.10g they grow %.1f times, and the input %.1f times.",
            input, fit->exponent, fit->exponent_low, fit->exponent_high, fit->points, c->least.x,
            c->most.x, pow(range, fit->exponent), pow(range, input_exponent(c))),
        "Look for work that is repeated for each item, such as copying a growing array. If the "
        "algorithm is like that, as attention is, try smaller pieces or another algorithm.",
        .estimated = true,
        .row = jf_arena_printf(texts, "%s", fit->name)};
}

static bool is_reported(const jf_report *report, const char *name) {
    for (size_t i = 0; i < report->findings.count; i++)
        if (strcmp(report->findings.items[i].kind, "growth") == 0 &&
            strcmp(report->findings.items[i].row, name) == 0)
            return true;
    return false;
}

static bool judge(const jf_report *by_name, const jf_growth *fit, jf_report *report) {
    course c = {0};
    bool ok = true;
    for (size_t i = 0; ok && i < by_name->sources.count; i++)
        ok = add_run(&c, fit, &by_name->sources.items[i]);
    if (ok && c.points.count > 0 && c.most.x >= LEAST_RANGE * c.least.x &&
        is_steeper(fit, input_exponent(&c))) {
        jf_finding finding = describe(fit, &c, &report->arena);
        finding.joules =
            excess_joules(&c, fit->exponent - input_exponent(&c)) / by_name->totals.runs;
        if (finding.joules > JF_LEAST_STAKE_SHARE * by_name->totals.energy.joules)
            ok = jf_add_finding(report, finding);
    }
    free(c.points.items);
    return ok;
}

/* The whole job is named only where its calls do not account for the most of it. */
static bool calls_explain(const jf_report *by_name, const jf_growth *job) {
    double joules = 0;
    for (size_t i = 0; i < by_name->growth.count; i++) {
        const jf_growth *fit = &by_name->growth.items[i];
        if (*fit->name && fit->parameter && strcmp(fit->parameter, job->parameter) == 0 &&
            fit->exponent > 1 + LEAST_SURE_EXCESS)
            joules += fit->joules;
    }
    return joules > job->joules / 2;
}

bool jf_find_steep_growth(const jf_report *by_name, jf_report *report) {
    const double least_joules = JF_LEAST_STAKE_SHARE * by_name->totals.energy.joules;
    for (size_t i = 0; i < by_name->growth.count; i++) {
        const jf_growth *fit = &by_name->growth.items[i];
        if (fit->joules > least_joules && is_steeper(fit, 1) && !is_reported(report, fit->name) &&
            (*fit->name || !fit->parameter || !calls_explain(by_name, fit)) &&
            !judge(by_name, fit, report))
            return false;
    }
    return true;
}
