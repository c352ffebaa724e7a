#include "analysis/runs/parts.h"

#include <math.h>

static void add_sensors(const jf_report *run, double runs, jf_part *parts) {
    for (size_t i = 0; i < run->sensors.count; i++) {
        const jf_sensor_totals *sensor = &run->sensors.items[i];
        jf_part *part = &parts[sensor->info->kind];
        double *sum_j = sensor->info->estimated ? &part->estimated_joules : &part->measured_joules;
        if (sensor->info->in_total)
            *sum_j = (isnan(*sum_j) ? 0 : *sum_j) + sensor->energy.joules / runs;
    }
}

void jf_find_parts(jf_report *report) {
    for (int kind = 0; kind < JF_KIND_COUNT; kind++)
        report->totals.parts[kind] = (jf_part){NAN, NAN};
    double read_runs = 0;
    for (size_t i = 0; i < report->sources.count; i++)
        read_runs += !isnan(report->sources.items[i].summary->totals.energy.joules);
    for (size_t i = 0; i < report->sources.count; i++)
        add_sensors(report->sources.items[i].summary, read_runs, report->totals.parts);
}
