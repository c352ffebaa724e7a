#include "report/sections/footprint.h"

#include <math.h>

#include "report/sections/headline.h"
#include "report/terminal.h"

static json_t *amounts_json(const jf_footprint_amounts *amounts) {
    return json_pack("{so so so}", JF_FIELD(amounts, kwh), JF_FIELD(amounts, grams_co2e),
                     JF_FIELD(amounts, cost));
}

json_t *jf_footprint_json(const jf_report *report) {
    const jf_footprint *footprint = report->footprint;
    if (!footprint)
        return json_pack("{sn}", "footprint");
    json_t *rates =
        json_pack("{so so so ss sb so}", JF_FIELD(footprint, pue),
                  JF_FIELD(footprint, grams_per_kwh), JF_FIELD(footprint, price_per_kwh),
                  "currency", footprint->currency, "estimated", footprint->estimated, "per",
                  *report->totals.unit ? amounts_json(&footprint->per_unit) : json_null());
    return json_pack("{so}", "footprint", jf_json_joined(amounts_json(&footprint->total), rates));
}

/* Money has no prefixes, so it gets three digits, or whole units where it has more. */
static void write_money(const jf_footprint *footprint, double amount, FILE *out) {
    fprintf(out, amount >= 999.5 ? "%.0f%s" : "%.3g%s", amount, *footprint->currency ? " " : "");
    jf_write_text(out, footprint->currency);
}

static jf_short_text mass_of(double grams) {
    return grams >= 999.5e3 ? jf_formatted("%.2f t", grams / 1e6) : jf_with_unit(grams, "g");
}

static void write_amounts(const jf_footprint *footprint, const jf_footprint_amounts *amounts,
                          FILE *out) {
    fputs(jf_with_unit(1000 * amounts->kwh, "Wh").text, out);
    if (!isnan(amounts->grams_co2e))
        fprintf(out, ", %s CO2e", mass_of(amounts->grams_co2e).text);
    if (!isnan(amounts->cost)) {
        fputs(", costing ", out);
        write_money(footprint, amounts->cost, out);
    }
    fputc('\n', out);
}

static void write_rates(const jf_footprint *footprint, FILE *out) {
    fprintf(out, "  at a PUE of %g", footprint->pue);
    if (!isnan(footprint->grams_per_kwh))
        fprintf(out, ", %g g CO2e per kWh", footprint->grams_per_kwh);
    if (!isnan(footprint->price_per_kwh)) {
        fprintf(out, ", %g%s", footprint->price_per_kwh, *footprint->currency ? " " : "");
        jf_write_text(out, footprint->currency);
        fputs(" per kWh", out);
    }
    fputc('\n', out);
}

void jf_write_footprint(const jf_report *report, FILE *out) {
    const jf_footprint *footprint = report->footprint;
    if (!footprint)
        return;
    if (isnan(footprint->total.kwh)) {
        fputs("\nFootprint: unknown, since there is no energy reading\n", out);
        return;
    }
    fprintf(out, "\nFootprint%s%s: ", report->totals.runs > 1 ? " of a run" : "",
            footprint->estimated ? ", ESTIMATED" : "");
    write_amounts(footprint, &footprint->total, out);
    if (*report->totals.unit) {
        fprintf(out, "  %s: ", jf_per_unit_title(report->totals.unit).text);
        write_amounts(footprint, &footprint->per_unit, out);
    }
    write_rates(footprint, out);
    fputs("  for what the sensors cover, not the whole machine\n", out);
}
