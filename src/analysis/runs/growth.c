#include "analysis/runs/growth.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "analysis/job_figures.h"
#include "analysis/runs/parameters.h"
#include "analysis/runs/run_means.h"
#include "analysis/statistics.h"

/* Argument sizes that differ by less than this factor say nothing of growth. */
static const double LEAST_BYTES_RANGE = 1.5;

/* Samples of one subject make one fit. Those of each group have a level of their own, and all
 * share the slope, so the other parameters of a sweep do not blur it. */
typedef struct {
    uint32_t subject, group;
    const char *name, *site;
    double x, joules, run_joules;
} sample;

typedef struct {
    jf_report *report;
    JF_ARRAY(sample) samples;
    jf_text_set keys;
    jf_arena scratch;
} fitter;

typedef struct {
    double count, groups, x_sum, y_sum, xx, xy, yy;
} line_sums;

static bool place_of(const sample *s, bool in_logs, double *x, double *y) {
    *x = in_logs ? log(s->x) : s->x;
    *y = in_logs ? log(s->joules) : s->joules;
    return isfinite(*x) && isfinite(*y);
}

static void add_group(line_sums *sums, const sample *samples, size_t count, bool in_logs) {
    jf_moments xs = {0}, ys = {0};
    double x, y;
    for (size_t i = 0; i < count; i++) {
        if (!place_of(&samples[i], in_logs, &x, &y))
            continue;
        const double x_step = x - xs.mean;
        jf_moments_add(&xs, x);
        jf_moments_add(&ys, y);
        sums->xy += x_step * (y - ys.mean);
    }
    sums->count += xs.count;
    sums->groups += xs.count > 0;
    sums->x_sum += xs.count * xs.mean;
    sums->y_sum += ys.count * ys.mean;
    sums->xx += xs.squares;
    sums->yy += ys.squares;
}

static line_sums sum_groups(const sample *samples, size_t count, bool in_logs) {
    line_sums sums = {0};
    for (size_t first = 0, end = 1; first < count; first = end++) {
        while (end < count && samples[end].group == samples[first].group)
            end++;
        add_group(&sums, samples + first, end - first, in_logs);
    }
    return sums;
}

static bool fit_subject(fitter *f, const sample *samples, size_t count, const char *parameter) {
    double least = INFINITY, most = -INFINITY, joules = 0;
    for (size_t i = 0; i < count; i++) {
        least = fmin(least, samples[i].x);
        most = fmax(most, samples[i].x);
        joules += samples[i].run_joules / f->report->totals.runs;
    }
    const line_sums line = sum_groups(samples, count, false),
                    logs = sum_groups(samples, count, true);
    if (!(line.xx > 0) || (!parameter && most < LEAST_BYTES_RANGE * least))
        return true;
    const double exponent = logs.xx > 0 ? logs.xy / logs.xx : NAN, slope = line.xy / line.xx;
    const double freedom = logs.count - logs.groups - 1;
    const double residual = fmax(logs.yy - exponent * logs.xy, 0);
    const double margin =
        freedom >= 1 ? jf_student_95(freedom) * sqrt(residual / freedom / logs.xx) : NAN;
    const jf_growth growth = {samples->name,
                              samples->site,
                              parameter,
                              (int)line.count,
                              joules,
                              exponent,
                              exponent - margin,
                              exponent + margin,
                              freedom >= 1 && !isnan(exponent) ? 1 - residual / logs.yy : NAN,
                              slope,
                              (line.y_sum - slope * line.x_sum) / line.count};
    return jf_array_push(&f->report->growth, growth);
}

static int compare_samples(const void *left, const void *right) {
    const sample *a = left, *b = right;
    if (a->subject != b->subject)
        return a->subject < b->subject ? -1 : 1;
    return (a->group > b->group) - (a->group < b->group);
}

static int compare_growth(const void *left, const void *right) {
    const jf_growth *a = left, *b = right;
    if (!*a->name != !*b->name)
        return *a->name ? 1 : -1;
    return a->joules > b->joules ? -1 : a->joules < b->joules ? 1 : strcmp(a->name, b->name);
}

static bool fit_samples(fitter *f, const char *parameter) {
    sample *samples = f->samples.items;
    const size_t count = f->samples.count, earlier_count = f->report->growth.count;
    f->samples.count = 0;
    if (count > 0)
        qsort(samples, count, sizeof *samples, compare_samples);
    for (size_t first = 0, end = 1; first < count; first = end++) {
        while (end < count && samples[end].subject == samples[first].subject)
            end++;
        if (!fit_subject(f, samples + first, end - first, parameter))
            return false;
    }
    if (f->report->growth.count > earlier_count)
        qsort(f->report->growth.items + earlier_count, f->report->growth.count - earlier_count,
              sizeof(jf_growth), compare_growth);
    return true;
}

static bool add_run(fitter *f, const jf_source *run, const char *name) {
    jf_parameter found;
    if (!jf_parameter_find(run->parameters, &(jf_parameter){name, "", strlen(name), 0}, &found))
        return true;
    const double total_j = jf_job_energy(run->summary).joules;
    sample s = {.name = "",
                .site = "",
                .x = jf_parameter_number(&found),
                .joules = total_j,
                .run_joules = total_j};
    if (isnan(s.x) || isnan(total_j))
        return true;
    const char *key = jf_variant_key(run->label, run->parameters, name, &f->scratch);
    const char *others =
        key ? jf_arena_printf(&f->scratch, "%u %s", jf_coverage_bits(run->summary), key) : NULL;
    if (!others || !jf_text_set_add(&f->keys, others, strlen(others), &s.group) ||
        !jf_array_push(&f->samples, s))
        return false;
    for (size_t i = 0; i < run->summary->rows.count; i++) {
        const jf_row *row = &run->summary->rows.items[i];
        s = (sample){
            (uint32_t)row->id,    s.group, row->name, row->site, s.x, row->inclusive.joules,
            row->inclusive.joules};
        if (row->calls > 0 && jf_names_a_call(row->name) && !jf_array_push(&f->samples, s))
            return false;
    }
    return true;
}

static bool fit_parameters(fitter *f) {
    jf_report *report = f->report;
    jf_text_set names = {0};
    bool ok = true;
    for (size_t i = 0; ok && i < report->points.count; i++)
        ok = jf_add_parameter_names(report->points.items[i].parameters, &names);
    for (size_t n = 0; ok && n < names.texts.count; n++) {
        const char *name = jf_arena_printf(&report->arena, "%s", names.texts.items[n].bytes);
        ok = name != NULL;
        for (size_t i = 0; ok && i < report->sources.count; i++)
            ok = add_run(f, &report->sources.items[i], name);
        ok = ok && fit_samples(f, name);
    }
    jf_text_set_free(&names);
    return ok;
}

const char *jf_family_of(const jf_row *row) {
    const size_t length = strlen(row->type);
    const bool is_step =
        length > 0 && strncmp(row->name, row->type, length) == 0 && row->name[length] == '_';
    return is_step ? row->type : row->name;
}

static bool fit_arguments(fitter *f) {
    for (size_t i = 0; i < f->report->sources.count; i++) {
        const jf_report *run = f->report->sources.items[i].summary;
        for (size_t r = 0; r < run->rows.count; r++) {
            const jf_row *row = &run->rows.items[r];
            sample s = {.name = jf_family_of(row),
                        .site = row->site,
                        .x = row->argument_bytes,
                        .joules = row->inclusive.joules / row->calls,
                        .run_joules = row->inclusive.joules};
            if (s.x > 0 && isfinite(s.joules) &&
                !(jf_row_number(&f->keys, row->parent_id, s.name, s.site, &s.subject) &&
                  jf_array_push(&f->samples, s)))
                return false;
        }
    }
    return fit_samples(f, NULL);
}

bool jf_fit_growth(jf_report *report) {
    fitter f = {.report = report};
    const bool ok = fit_parameters(&f) && fit_arguments(&f);
    free(f.samples.items);
    jf_text_set_free(&f.keys);
    jf_arena_free(&f.scratch);
    return ok;
}
