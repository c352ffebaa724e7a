#include "analysis/runs/variants.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "analysis/metrics.h"
#include "analysis/runs/parameters.h"
#include "analysis/runs/run_means.h"

/* For a variant whose runs differ in what they cover, and which is thus like no other. */
static const unsigned MIXED = ~0U;

/* The place of a variant's first run. */
typedef struct {
    size_t number, file;
    const jf_source *run;
} place;

static int compare_places(const void *left, const void *right) {
    const place *a = left, *b = right;
    if (a->file != b->file)
        return a->file < b->file ? -1 : 1;
    if (a->run->position != b->run->position)
        return a->run->position < b->run->position ? -1 : 1;
    const int order = jf_parameters_compare(a->run->parameters, b->run->parameters);
    return order ? order : (a->number > b->number) - (a->number < b->number);
}

/* Gives each run the index of its variant, and their count. */
static bool number_variants(jf_report *report, jf_arena *scratch, size_t *count) {
    jf_source *runs = report->sources.items;
    jf_text_set keys = {0};
    place *places;
    size_t *indexes;
    bool ok = JF_ARENA_FILL(scratch, places, report->sources.count) &&
              JF_ARENA_FILL(scratch, indexes, report->sources.count);
    *count = 0;
    for (size_t i = 0, file = 0; ok && i < report->sources.count; i++) {
        file += i > 0 && runs[i].path != runs[i - 1].path;
        const char *key = jf_variant_key(runs[i].label, runs[i].parameters, NULL, scratch);
        uint32_t number = 0;
        ok = key && jf_text_set_add(&keys, key, strlen(key), &number);
        runs[i].variant = number;
        if (ok && number == *count)
            places[(*count)++] = (place){number, file, &runs[i]};
    }
    jf_text_set_free(&keys);
    if (!ok)
        return false;
    qsort(places, *count, sizeof *places, compare_places);
    for (size_t i = 0; i < *count; i++)
        indexes[places[i].number] = i;
    for (size_t i = 0; i < report->sources.count; i++)
        runs[i].variant = indexes[runs[i].variant];
    return true;
}

static int compare_variants(const void *left, const void *right) {
    const size_t a = ((const jf_source *)left)->variant, b = ((const jf_source *)right)->variant;
    return (a > b) - (a < b);
}

static bool average_variants(jf_report *report, unsigned *coverages, jf_arena *scratch) {
    const size_t count = report->sources.count;
    jf_source *runs;
    if (!JF_ARENA_FILL(scratch, runs, count))
        return false;
    memcpy(runs, report->sources.items, count * sizeof *runs);
    qsort(runs, count, sizeof *runs, compare_variants);
    for (size_t first = 0, end = 1; first < count; first = end++) {
        unsigned *coverage = &coverages[runs[first].variant];
        *coverage = jf_coverage_bits(runs[first].summary);
        for (; end < count && runs[end].variant == runs[first].variant; end++)
            if (jf_coverage_bits(runs[end].summary) != *coverage)
                *coverage = MIXED;
        jf_run_totals variant;
        if (!jf_mean_of_runs(report, runs + first, end - first, report->whole.unit, &variant) ||
            !jf_array_push(&report->variants, variant))
            return false;
    }
    return true;
}

static double cost_of(const jf_run_totals *variant) {
    return *variant->unit ? variant->joules_per_unit.mean : variant->joules.mean;
}

typedef struct {
    unsigned coverage;
    double cost, shortfall; /* Less is better in both. */
    jf_metric_mean *metric;
} rival;

static int compare_rivals(const void *left, const void *right) {
    const rival *a = left, *b = right;
    if (a->coverage != b->coverage)
        return a->coverage < b->coverage ? -1 : 1;
    if (a->cost != b->cost)
        return a->cost < b->cost ? -1 : 1;
    return (a->shortfall > b->shortfall) - (a->shortfall < b->shortfall);
}

/* In rising order of cost, one is unbeaten if its metric is the best so far, or it ties in both. */
static void mark_unbeaten(rival *rivals, size_t count) {
    qsort(rivals, count, sizeof *rivals, compare_rivals);
    for (size_t first = 0, end = 1; first < count; first = end++) {
        while (end < count && rivals[end].coverage == rivals[first].coverage)
            end++;
        const rival *best = &rivals[first];
        for (const rival *r = best; end - first > 1 && r < rivals + end; r++) {
            best = r->shortfall < best->shortfall ? r : best;
            r->metric->ranked = true;
            r->metric->unbeaten = compare_rivals(r, best) == 0;
        }
    }
}

static void rank_by(const jf_report *report, const jf_metric_mean *overall,
                    const unsigned *coverages, rival *rivals) {
    size_t count = 0;
    for (size_t i = 0; i < report->variants.count; i++) {
        const jf_run_totals *variant = &report->variants.items[i];
        const jf_metric_mean *found =
            jf_find_metric(variant->metrics, variant->metric_count, overall->name,
                           (size_t)(overall - report->whole.metrics));
        if (!found)
            continue;
        jf_metric_mean *metric = variant->metrics + (found - variant->metrics);
        metric->better = overall->better;
        const double shortfall = metric->better == JF_BETTER_LOWER ? metric->mean : -metric->mean;
        if (metric->better != JF_BETTER_UNKNOWN && coverages[i] != MIXED && isfinite(shortfall) &&
            isfinite(cost_of(variant)))
            rivals[count++] = (rival){coverages[i], cost_of(variant), shortfall, metric};
    }
    mark_unbeaten(rivals, count);
}

static void set_against_first(jf_report *report, const unsigned *coverages) {
    jf_run_totals *variants = report->variants.items;
    bool are_alike = true, labels_differ = false;
    for (size_t i = 1; i < report->variants.count; i++) {
        const bool is_alike = coverages[i] == *coverages && *coverages != MIXED;
        if (is_alike && cost_of(variants) > 0)
            variants[i].change = cost_of(&variants[i]) / cost_of(variants) - 1;
        are_alike &= is_alike;
        labels_differ |= strcmp(variants[i].label, variants->label) != 0;
    }
    if (labels_differ)
        jf_report_warn(report,
                       "The totals and the rows are means over %zu variants; --where label=NAME "
                       "gives those of one label.",
                       report->variants.count);
    if (!are_alike)
        jf_report_warn(report, "The variants differ in what is measured, estimated or not covered. "
                               "Only those that are alike in this are set against each other.");
}

static bool list_runs(jf_report *report) {
    const jf_source *runs = report->sources.items;
    const char *unit = jf_unit_of_runs(report);
    for (size_t i = 0; i < report->sources.count; i++) {
        jf_run_totals run;
        if (!jf_mean_of_runs(report, &runs[i], 1, unit, &run) || !jf_array_push(&report->runs, run))
            return false;
    }
    if (!jf_mean_of_runs(report, runs, report->sources.count, unit, &report->whole))
        return false;
    for (size_t i = 0; i < report->sources.count; i++) {
        if (strcmp(runs[i].label, runs->label) != 0)
            report->whole.label = "";
        if (runs[i].variant != runs->variant)
            report->whole.parameters = "";
    }
    return true;
}

static int compare_points(const void *left, const void *right) {
    const jf_run_totals *a = left, *b = right;
    const int order = jf_parameters_compare(a->parameters, b->parameters);
    return order ? order : strcmp(a->label, b->label);
}

static bool list_points(jf_report *report) {
    for (size_t i = 0; i < report->variants.count; i++)
        if (*report->variants.items[i].parameters &&
            !jf_array_push(&report->points, report->variants.items[i]))
            return false;
    if (report->points.count > 0)
        qsort(report->points.items, report->points.count, sizeof(jf_run_totals), compare_points);
    return true;
}

bool jf_list_variants(jf_report *report) {
    jf_arena scratch = {0};
    size_t count;
    unsigned *coverages;
    rival *rivals;
    const bool ok = number_variants(report, &scratch, &count) && list_runs(report) &&
                    JF_ARENA_FILL(&scratch, coverages, count) &&
                    JF_ARENA_FILL(&scratch, rivals, count) &&
                    average_variants(report, coverages, &scratch);
    if (ok)
        set_against_first(report, coverages);
    for (size_t i = 0; ok && i < report->whole.metric_count; i++)
        rank_by(report, &report->whole.metrics[i], coverages, rivals);
    jf_arena_free(&scratch);
    return ok && list_points(report);
}
