/* A CSV with one line for each row of the report. docs/formats.md lists the columns. */
#include <math.h>

#include "report/csv_writer.h"
#include "report/formats.h"

/* Scripts count on these, so a new column goes at the end. */
static const char HEADER[] =
    "name,type,site,calls,seconds,own_seconds,"
    "joules,net_joules,net_joules_low,net_joules_high,resolved,estimated,"
    "inclusive_joules,inclusive_net_joules,inclusive_net_joules_low,inclusive_net_joules_high,"
    "cpu_joules,cpu_net_joules,cpu_estimated,ram_joules,ram_net_joules,ram_estimated,"
    "gpu_joules,gpu_net_joules,gpu_estimated,other_joules,other_net_joules,other_estimated,"
    "runs,deviation_joules,unit,joules_per_unit,net_joules_per_unit,"
    "argument_bytes,argument_shapes,depth,id,parent_id";

static void put_energy(jf_csv_writer *csv, const jf_energy *energy) {
    jf_csv_put_number(csv, energy->joules);
    jf_csv_put_number(csv, energy->net_joules);
    jf_csv_put_number(csv, energy->net_joules_low);
    jf_csv_put_number(csv, energy->net_joules_high);
}

static void put_row(jf_csv_writer *csv, const jf_totals *totals, const jf_row *row) {
    jf_csv_put_text(csv, row->name);
    jf_csv_put_text(csv, row->type);
    jf_csv_put_text(csv, row->site);
    jf_csv_put_number(csv, row->calls);
    jf_csv_put_number(csv, row->seconds);
    jf_csv_put_number(csv, row->own_seconds);
    put_energy(csv, &row->own);
    jf_csv_put_flag(csv, row->resolved);
    jf_csv_put_estimated(csv, row->own.joules, totals->estimated);
    put_energy(csv, &row->inclusive);
    for (int kind = 0; kind < JF_KIND_COUNT; kind++) {
        const jf_energy *part = &row->by_kind[kind];
        jf_csv_put_number(csv, part->joules);
        jf_csv_put_number(csv, part->net_joules);
        jf_csv_put_estimated(csv, part->joules, !isnan(totals->parts[kind].estimated_joules));
    }
    jf_csv_put_number(csv, totals->runs);
    jf_csv_put_number(csv, row->deviation_joules);
    jf_csv_put_text(csv, totals->unit);
    jf_csv_put_number(csv, row->own_per_unit.joules);
    jf_csv_put_number(csv, row->own_per_unit.net_joules);
    jf_csv_put_number(csv, row->argument_bytes);
    jf_csv_put_text(csv, row->argument_shapes);
    jf_csv_put_number(csv, row->depth);
    jf_csv_put_number(csv, (double)row->id);
    jf_csv_put_number(csv, row->parent_id ? (double)row->parent_id : NAN);
    jf_csv_end_row(csv);
}

static jf_status write_report(const jf_report *report, const jf_format_options *options, FILE *out,
                              jf_error *err) {
    (void)options;
    jf_csv_writer csv;
    JF_TRY(jf_csv_begin(&csv, err));
    jf_csv_put_plain(&csv, HEADER);
    jf_csv_end_row(&csv);
    for (size_t i = 0; i < report->rows.count; i++)
        put_row(&csv, &report->totals, &report->rows.items[i]);
    return jf_csv_end(&csv, out, err);
}

const jf_format jf_format_csv = {
    .info = {"csv", "a CSV with a line for each row", .suffixes = ".csv", .omits_warnings = true},
    .write = write_report,
};
