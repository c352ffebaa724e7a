#include "analysis/job_figures.h"

#include <math.h>
#include <string.h>

#include "analysis/counts.h"
#include "analysis/isolation.h"

bool jf_row_is_job(const jf_row *row) {
    return strcmp(row->name, JF_SETTLING_NAME) != 0 &&
           strcmp(row->name, "(other processes)") != 0 && strcmp(row->name, "(other ranks)") != 0 &&
           strcmp(row->name, "(between calls)") != 0;
}

jf_energy jf_job_energy(const jf_report *run) {
    jf_energy energy = {run->totals.energy.joules, run->totals.energy.net_joules, NAN, NAN};
    for (size_t i = 0; i < run->rows.count; i++) {
        const jf_row *row = &run->rows.items[i];
        if (!jf_row_is_job(row) && !isnan(row->own.joules)) {
            energy.joules -= row->own.joules;
            energy.net_joules -= row->own.net_joules;
        }
        /* The tail of an isolated call is the job's, but the idle power of its watch is not. */
        if (strcmp(row->name, JF_TAIL_NAME) == 0 && !isnan(row->own.joules))
            energy.joules -= row->own.joules - row->own.net_joules;
    }
    return energy;
}

double jf_inferences_of(const jf_report *run) {
    return fmax(jf_counted_amount(run, "inferences"), 0);
}

bool jf_runs_are_of_models(const jf_report *report) {
    for (size_t i = 0; i < report->sources.count; i++)
        if (jf_inferences_of(report->sources.items[i].summary) == 0)
            return false;
    return true;
}
