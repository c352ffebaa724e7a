#include "analysis/runs/run_means.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "analysis/job_figures.h"
#include "analysis/metrics.h"
#include "analysis/run_notes.h"
#include "analysis/runs/energy_mean.h"

static const char INFERENCES[] = "inferences";

const char *jf_unit_of_runs(const jf_report *report) {
    return *report->totals.unit            ? report->totals.unit
           : jf_runs_are_of_models(report) ? INFERENCES
                                           : "";
}

static double amount_of(const jf_report *run, const char *unit) {
    return !*unit ? 1 : unit == INFERENCES ? jf_inferences_of(run) : run->totals.unit_amount;
}

unsigned jf_coverage_bits(const jf_report *run) {
    unsigned bits = 0;
    for (size_t i = 0; i < run->sensors.count; i++) {
        const jf_sensor_info *info = run->sensors.items[i].info;
        bits |= (unsigned)info->in_total << (2 * info->kind + info->estimated);
    }
    return bits;
}

/* The joules have the margins of the net joules, and that of an idle power which was never read. */
static jf_interval joules_of(const jf_report *run) {
    const jf_energy *energy = &run->totals.energy;
    const double assumed_j = run->assumed_idle_joules;
    return (jf_interval){energy->joules,
                         energy->joules - (energy->net_joules - energy->net_joules_low) -
                             assumed_j * (1 - 1 / JF_ESTIMATE_FACTOR),
                         energy->joules + (energy->net_joules_high - energy->net_joules) +
                             assumed_j * (JF_ESTIMATE_FACTOR - 1)};
}

/* All the runs' joules over all their units. Their spread is that about this ratio. */
static jf_interval joules_per(const jf_source *runs, size_t count, const char *unit,
                              bool estimated) {
    jf_moments joules = {0}, amounts = {0};
    for (const jf_source *run = runs; run < runs + count; run++) {
        if (isnan(run->summary->totals.energy.joules))
            continue;
        jf_moments_add(&joules, run->summary->totals.energy.joules);
        jf_moments_add(&amounts, amount_of(run->summary, unit));
    }
    jf_energy_mean sum = {0};
    for (const jf_source *run = runs; run < runs + count; run++) {
        const double excess_j = joules.mean * (amount_of(run->summary, unit) / amounts.mean - 1);
        const jf_interval j = joules_of(run->summary);
        jf_energy_mean_add(&sum, (jf_energy){j.mean, j.mean - excess_j, fmax(j.low - excess_j, 0),
                                             j.high - excess_j});
    }
    const jf_energy mean = jf_energy_mean_of(&sum, estimated);
    return (jf_interval){mean.joules / amounts.mean, mean.net_joules_low / amounts.mean,
                         mean.net_joules_high / amounts.mean};
}

static bool gather_notes(const jf_source *runs, size_t count, jf_arena *arena,
                         jf_run_totals *mean) {
    jf_notes notes = {0};
    bool ok = true;
    for (size_t i = 0; ok && i < count; i++)
        ok = jf_merge_notes(&notes, &runs[i].summary->notes, arena);
    jf_noted *kept = NULL;
    ok = ok && JF_ARENA_FILL(arena, kept, notes.count);
    for (; ok && mean->note_count < notes.count; mean->note_count++)
        kept[mean->note_count] = notes.items[mean->note_count];
    mean->notes = kept;
    free(notes.items);
    return ok;
}

bool jf_mean_of_runs(jf_report *report, const jf_source *runs, size_t count, const char *unit,
                     jf_run_totals *mean) {
    *mean = (jf_run_totals){.parameters = runs->parameters,
                            .runs = (int)count,
                            .label = runs->label,
                            .unit = unit,
                            .joules_per_unit = {NAN, NAN, NAN},
                            .change = NAN};
    jf_energy_mean energy = {0};
    for (size_t i = 0; i < count; i++) {
        const jf_totals *run = &runs[i].summary->totals;
        mean->seconds += run->seconds / (double)count;
        mean->estimated |= run->estimated;
        jf_energy_mean_add(&energy, run->energy);
    }
    mean->energy = jf_energy_mean_of(&energy, mean->estimated);
    mean->joules = joules_per(runs, count, "", mean->estimated);
    if (*unit)
        mean->joules_per_unit = joules_per(runs, count, unit, mean->estimated);
    return jf_average_metrics(runs, count, &report->arena, &mean->metrics, &mean->metric_count) &&
           gather_notes(runs, count, &report->arena, mean);
}
